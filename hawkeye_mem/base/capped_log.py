"""A log file that never passes a fixed size."""

from __future__ import annotations

import contextlib
import os
import time

from hawkeye_mem.base.text import printable

MAX_BYTES = 256 * 1024  # about 2,000 lines


def append_line(path: str, time_s: float | None, text: str) -> None:
    """Add the text after its time, which is now if None. A full file loses its older half."""
    when = time.strftime("%Y-%m-%d %H:%M:%S%z", time.localtime(time_s))
    line = f"{when} {printable(text)}\n".encode()
    # A full disk must not stop the work that the log is about.
    with contextlib.suppress(OSError), open(path, "a+b") as log:
        if log.tell() + len(line) > MAX_BYTES:
            log.seek(-MAX_BYTES // 2, os.SEEK_END)
            newer_half = log.read().partition(b"\n")[2]
            log.truncate(0)
            log.write(newer_half)
        log.write(line)
