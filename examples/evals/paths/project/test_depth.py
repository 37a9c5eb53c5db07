from depth import depth

assert depth("/a//b/") == 2
assert depth("a") == 1
