def is_inside(path: str, folder: str) -> bool:
    return path.startswith(folder)
