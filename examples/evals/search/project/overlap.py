def overlap(first: range, second: range) -> bool:
    return first.start <= second.stop and second.start <= first.stop
