from split_bill import split_bill

assert split_bill(101, 3) == [34, 34, 33]
assert split_bill(6, 3) == [2, 2, 2]
