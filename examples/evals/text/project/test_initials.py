from initials import initials

assert initials("ada  b c") == "ABC"
assert initials("") == ""
