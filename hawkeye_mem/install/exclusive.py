"""One change to the configuration at a time, and none that a signal cuts short."""

import contextlib
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from hawkeye_mem.base.errors import Failure

_PATIENCE_S = 120


@contextlib.contextmanager
def alone_with(main_file: Path) -> Iterator[None]:
    """Wait until no other `setup` runs, and keep others out. From here on, a signal raises SystemExit."""
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), _interrupt)
    # We lock HTCondor's main file, so that no lock file is left behind.
    with open(main_file, "rb") as file:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not _lock(file.fileno()):
            if time.monotonic() > deadline_s:
                raise Failure(f"another program has kept {main_file} locked for {_PATIENCE_S} s")
            time.sleep(0.1)
        yield


def _interrupt(number: int, _frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second one must not cut the undoing short
    raise SystemExit(128 + number)


def _lock(descriptor: int) -> bool:
    """Try to lock the file. Windows has no such lock, so there it always succeeds."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
