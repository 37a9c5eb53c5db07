from quarter import quarter

assert quarter(3) == 1
assert quarter(4) == 2
assert quarter(12) == 4
