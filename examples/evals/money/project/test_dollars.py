from dollars import dollars

assert dollars(-125) == "-$1.25"
assert dollars(5) == "$0.05"
