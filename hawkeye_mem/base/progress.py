"""One line on a terminal that shows what a command is waiting for."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import TypeVar

from hawkeye_mem.base.text import WIDTH, printable

Item = TypeVar("Item")
_REDRAW_S = 0.5


def show_progress(text: str) -> None:
    """Replace the line, if standard error is a terminal. Empty text clears the line."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{printable(text, WIDTH - 1)}", end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def waiting(what: str, count: Callable[[], int] = lambda: 0) -> Iterator[None]:
    """While the block runs, show `what`, the seconds so far, and the count if there is one."""
    if not sys.stderr.isatty():
        yield
        return
    began_s, has_ended = time.monotonic(), threading.Event()

    def redraw() -> None:
        while not has_ended.wait(_REDRAW_S):
            so_far = f": {count():,}" if count() else ""
            show_progress(f"{what}{so_far} ({time.monotonic() - began_s:.0f} s)")

    # At once, because no other thread runs during a call into HTCondor's bindings.
    show_progress(what)
    thread = threading.Thread(target=redraw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
        show_progress("")


def with_progress(items: Iterable[Item], what: str) -> Generator[Item, None, None]:
    """Give each item, and show how many there have been."""
    given = 0
    with waiting(what, lambda: given):
        for item in items:
            given += 1
            yield item
