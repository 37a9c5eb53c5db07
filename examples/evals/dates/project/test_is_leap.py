from is_leap import is_leap

assert not is_leap(1900)
assert is_leap(2000)
assert is_leap(2024)
