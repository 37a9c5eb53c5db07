def occurrences(text: str, part: str) -> int:
    return text.count(part)
