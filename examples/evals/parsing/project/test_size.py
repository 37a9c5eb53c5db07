from size import size

assert size("2k") == 2048
assert size("1M") == 1048576
assert size("7") == 7
