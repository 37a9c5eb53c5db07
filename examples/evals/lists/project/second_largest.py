def second_largest(values: list[int]) -> int | None:
    return sorted(values)[-2]
