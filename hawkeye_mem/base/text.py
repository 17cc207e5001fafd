"""Make other people's text safe to show."""

WIDTH = 80  # of a line in a terminal


def printable(text: str, limit: int = 2000) -> str:
    """One line of at most `limit` characters, with nothing in it that a terminal would obey."""
    cut = text if len(text) <= limit else text[: limit - 3] + "..."
    if cut.isprintable():
        return cut
    return "".join(character if character.isprintable() else "?" for character in cut)


def counted(number: int, noun: str) -> str:
    """The number with its noun, such as `1 job` or `2,000 jobs`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """The time in the largest unit of which it has at least two, such as `90 s` or `5 min`."""
    for unit, length_s in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length_s:
            return f"{int(seconds // length_s)} {unit}"
    return f"{max(0, int(seconds))} s"
