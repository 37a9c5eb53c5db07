from position import position

assert position([1, 3, 5], 5) == 2
assert position([1, 3, 5], 4) == -1
