from to_24_hours import to_24_hours

assert to_24_hours(12, "am") == 0
assert to_24_hours(12, "pm") == 12
assert to_24_hours(1, "pm") == 13
