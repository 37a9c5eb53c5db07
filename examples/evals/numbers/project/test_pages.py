from pages import pages

assert pages(11, 5) == 3
assert pages(10, 5) == 2
assert pages(0, 5) == 0
