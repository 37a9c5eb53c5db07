from join import join

assert join("a/", "/b") == "a/b"
assert join("a", "b") == "a/b"
