from scores import average

assert average([2, 4]) == 3
assert average([]) == 0
print("Both averages are right.")
