from median import median

assert median([4, 1, 3, 2]) == 2.5
assert median([5, 1, 3]) == 3
