"""Numbers as they stand in a message."""


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows". The noun's plural must be made by adding an s."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
