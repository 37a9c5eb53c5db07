def pairs(text: str) -> dict[str, str]:
    return dict(part.split("=") for part in text.split(";"))
