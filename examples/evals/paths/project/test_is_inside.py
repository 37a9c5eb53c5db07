from is_inside import is_inside

assert not is_inside("/srv/app2", "/srv/app")
assert is_inside("/srv/app", "/srv/app")
assert is_inside("/srv/app/x", "/srv/app")
