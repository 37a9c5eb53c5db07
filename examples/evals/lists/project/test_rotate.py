from rotate import rotate

assert rotate([1, 2, 3], 4) == [2, 3, 1]
assert rotate([], 2) == []
