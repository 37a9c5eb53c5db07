def to_24_hours(hour: int, half: str) -> int:
    return hour + (12 if half == "pm" else 0)
