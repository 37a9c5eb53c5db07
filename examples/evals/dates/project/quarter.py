def quarter(month: int) -> int:
    return month // 3 + 1
