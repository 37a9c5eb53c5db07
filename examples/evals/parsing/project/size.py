def size(text: str) -> int:
    return int(text)
