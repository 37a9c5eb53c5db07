from pairs import pairs

assert pairs("a=1;b=x=y") == {"a": "1", "b": "x=y"}
