def extension(name: str) -> str:
    return name.split(".")[1]
