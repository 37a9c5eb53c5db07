from coins import coins

assert coins(41) == 4
assert coins(0) == 0
