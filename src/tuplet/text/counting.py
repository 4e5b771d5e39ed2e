"""Counts, for a reader."""


def counted(number: int, noun: str) -> str:
    """As in "1 photo" and "1,200 photos"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
