from clock import clock

assert clock(3725) == "1:02:05"
assert clock(0) == "0:00:00"
