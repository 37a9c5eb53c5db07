from temperature import to_fahrenheit

for celsius, expected in [(0, 32), (100, 212), (-40, -40)]:
    actual = to_fahrenheit(celsius)
    if actual != expected:
        raise SystemExit(f"to_fahrenheit({celsius}) gave {actual}, expected {expected}")
print("All 3 conversions are right.")
