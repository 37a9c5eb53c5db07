from balanced import balanced

assert not balanced(")(")
assert balanced("(a(b))")
assert not balanced("((")
