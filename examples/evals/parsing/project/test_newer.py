from newer import newer

assert newer("1.10", "1.9")
assert not newer("1.2", "1.2")
