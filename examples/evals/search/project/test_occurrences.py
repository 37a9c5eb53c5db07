from occurrences import occurrences

assert occurrences("aaaa", "aa") == 3
assert occurrences("abc", "x") == 0
