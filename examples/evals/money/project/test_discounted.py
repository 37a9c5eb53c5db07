from discounted import discounted

assert discounted(105, 50) == 53
assert discounted(199, 10) == 179
