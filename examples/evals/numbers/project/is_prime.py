def is_prime(number: int) -> bool:
    return all(number % d for d in range(2, int(abs(number) ** 0.5)))
