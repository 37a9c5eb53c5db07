def join(base: str, rest: str) -> str:
    return base + "/" + rest
