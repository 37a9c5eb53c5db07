from plural import plural

assert plural("box") == "boxes"
assert plural("dish") == "dishes"
assert plural("month") == "months"
