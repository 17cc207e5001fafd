"""Make other people's text safe to show."""

WIDTH = 80  # of a line in a terminal


def printable(text: str, limit: int = 2000) -> str:
    """One line of at most `limit` characters, with nothing in it that a terminal would obey."""
    cut = text if len(text) <= limit else text[: limit - 3] + "..."
    return "".join(character if character.isprintable() else "?" for character in cut)


def counted(number: int, noun: str) -> str:
    """`1 job`, `2,000 jobs`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
