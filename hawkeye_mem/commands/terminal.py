"""Colour, bars and tables for the commands that people read."""

from __future__ import annotations

import itertools
import os
import re
import sys
import textwrap
from collections.abc import Sequence

from hawkeye_mem.base.text import WIDTH, printable

COLOURS = {"red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36, "dim": 2, "bold": 1}


def paint(text: str, colour: str | None) -> str:
    """The text in that colour, if standard output is a terminal that wants colour."""
    if not colour or not text or not sys.stdout.isatty():
        return text
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{COLOURS[colour]}m{text}\x1b[0m"


def wrapped(text: str, first: str = "", rest: str = "") -> str:
    """The text in lines that fit a terminal. `first` and `rest` go before the first line and the others."""
    # What stands between backticks is for pasting, and stays on one line.
    glued = re.sub("`[^`]*`", lambda span: span[0].replace(" ", "\0"), printable(text))
    wrapper = textwrap.TextWrapper(WIDTH, first, rest, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(glued).replace("\0", " ")


def bar_cells(amounts: Sequence[int], width: int) -> list[int]:
    """The number of cells for each amount, in a bar of this width."""
    whole = max(1, sum(amounts))
    # The boundaries are rounded, and not the lengths, so that the cells add up to the width.
    ends = [round(width * end / whole) for end in itertools.accumulate(amounts, initial=0)]
    return [end - start for start, end in zip(ends, ends[1:])]


def table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """One line for each row, in columns. `alignments` has a `<` or a `>` for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(alignments, widths))
    return [layout.format(*row).rstrip() for row in cells]


def figure(value: float | None, unit: str = "") -> str:
    """The number with commas, or `?` if it is unknown."""
    return "?" if value is None else f"{value:,}{unit}"
