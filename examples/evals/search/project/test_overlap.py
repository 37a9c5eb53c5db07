from overlap import overlap

assert not overlap(range(3), range(3, 5))
assert overlap(range(4), range(3, 5))
