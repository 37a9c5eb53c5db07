def unique(items: list[int]) -> list[int]:
    return sorted(set(items))
