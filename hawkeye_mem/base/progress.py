"""One line on a terminal that shows how far a long reading has come."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from hawkeye_mem.base.text import WIDTH, printable

Item = TypeVar("Item")


def show_progress(text: str) -> None:
    """On a terminal only, where the next call replaces it. Empty text clears the line."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{printable(text, WIDTH - 1)}", end="", file=sys.stderr, flush=True)


def with_progress(items: Iterable[Item], what: str) -> Iterator[Item]:
    due_s = time.monotonic() + 0.5
    try:
        for count, item in enumerate(items):
            if time.monotonic() >= due_s:
                show_progress(f"{what}: {count:,}")
                due_s = time.monotonic() + 0.2
            yield item
    finally:
        show_progress("")
