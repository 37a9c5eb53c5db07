def depth(path: str) -> int:
    return path.count("/")
