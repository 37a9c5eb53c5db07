def clamp(value: int, low: int, high: int) -> int:
    return min(low, max(value, high))
