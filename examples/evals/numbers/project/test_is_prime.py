from is_prime import is_prime

assert not is_prime(25)
assert not is_prime(1)
assert is_prime(13)
