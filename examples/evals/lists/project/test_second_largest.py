from second_largest import second_largest

assert second_largest([5, 5, 3]) == 3
assert second_largest([7, 7]) is None
