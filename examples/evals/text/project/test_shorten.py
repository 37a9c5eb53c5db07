from shorten import shorten

assert shorten("abcdefgh", 6) == "abc..."
assert shorten("abc", 3) == "abc"
