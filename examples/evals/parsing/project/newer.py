def newer(first: str, second: str) -> bool:
    return first > second
