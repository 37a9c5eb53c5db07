from commonest import commonest

assert commonest(["b", "a", "b", "a"]) == "a"
assert commonest(["c", "d", "d"]) == "d"
