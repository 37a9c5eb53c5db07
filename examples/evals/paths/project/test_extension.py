from extension import extension

assert extension("a.tar.gz") == "gz"
assert extension(".bashrc") == ""
assert extension("README") == ""
