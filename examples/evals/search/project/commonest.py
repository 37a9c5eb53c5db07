def commonest(words: list[str]) -> str:
    return max(words, key=words.count)
