"""The one file that the sampler writes: a line for each change of verdict."""

from __future__ import annotations

import contextlib
import os
import time

from hawkeye_mem.decisions.verdict import Verdict
from hawkeye_mem.text import printable

FILE_NAME = "HawkeyeMemLog"
MAX_BYTES = 256 * 1024  # about 2,000 changes


class StateLog:
    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, FILE_NAME)

    def write(self, verdict: Verdict) -> None:
        when = time.strftime("%Y-%m-%d %H:%M:%S%z", time.localtime(verdict.since_s))
        line = f"{when} {'starved' if verdict.starved else 'open'}: {printable(verdict.reason)}\n".encode()
        # A full disk must not stop the figures.
        with contextlib.suppress(OSError), open(self._path, "a+b") as log:
            if log.tell() + len(line) > MAX_BYTES:
                log.seek(-MAX_BYTES // 2, os.SEEK_END)
                newer_half = log.read().partition(b"\n")[2]
                log.truncate(0)
                log.write(newer_half)
            log.write(line)
