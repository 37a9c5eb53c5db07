def coins(cents: int) -> int:
    count = 0
    for coin in (1, 5, 10, 25):
        count, cents = count + cents // coin, cents % coin
    return count
