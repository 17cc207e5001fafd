"""Colour, bars and tables for the commands that people read."""

from __future__ import annotations

import os
import re
import sys
import textwrap
from collections.abc import Sequence

from hawkeye_mem.base.text import WIDTH, printable

COLOURS = {"red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36, "dim": 2, "bold": 1}


def paint(text: str, colour: str | None) -> str:
    wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{COLOURS[colour]}m{text}\x1b[0m" if wanted and colour and text else text


def wrapped(text: str, first: str = "", rest: str = "") -> str:
    """What stands between backticks is for pasting, and stays on one line."""
    glued = re.sub("`[^`]*`", lambda span: span[0].replace(" ", "\0"), printable(text))
    wrapper = textwrap.TextWrapper(WIDTH, first, rest, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(glued).replace("\0", " ")


def bar_cells(amounts: Sequence[int], width: int) -> list[int]:
    """Cells for each amount. They add up to the width, since the boundaries are what is rounded."""
    whole = max(1, sum(amounts))
    ends = [round(width * sum(amounts[:count]) / whole) for count in range(len(amounts) + 1)]
    return [end - start for start, end in zip(ends, ends[1:])]


def table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """`alignments` has a `<` or a `>` for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, alignments, widths)).rstrip()
        for row in cells
    ]


def figure(value: float | None, unit: str = "") -> str:
    return "?" if value is None else f"{value:,}{unit}"
