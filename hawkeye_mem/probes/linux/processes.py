"""Single processes and their families, from /proc."""

from __future__ import annotations

import collections
import re
from typing import NamedTuple

from hawkeye_mem.probes.files import Files, number

# Ten times a large login node. Past it, figures that need a look at each process are undefined.
MAX_PROCESSES = 50_000
TICKS_PER_S = 100  # USER_HZ, the same on every architecture that HTCondor runs on

_NUMBER = r" ([0-9]{1,20})"
# After `812 (bash)`: ` S 790 812 812 0 -1 4194304 1 0 0 0 3 1 0 0 20 0 1 0 5403 ...`, as in proc_pid_stat(5).
_AFTER_NAME = re.compile(rf" \S{_NUMBER} \S+ (\S+)(?: \S+){{7}}{_NUMBER * 4}(?: \S+){{4}}{_NUMBER}(?!\S)")


class Stat(NamedTuple):
    name: str
    parent: int
    own_ticks: int
    reaped_ticks: int  # of children that have ended
    start_ticks: int  # tells a process from a later one with the same pid
    session: int | None = None


def read_stat(files: Files, pid: int) -> Stat | None:
    # A name may contain anything, `) (` included, but nothing after it contains a parenthesis.
    head, _, tail = files.read(f"/proc/{pid}/stat").rpartition(")")
    match = _AFTER_NAME.match(tail)
    if not match:
        return None
    parent, session, *times = match.groups()
    user, system, reaped_user, reaped_system, start = map(int, times)
    name = head.partition("(")[2]
    return Stat(name, int(parent), user + system, reaped_user + reaped_system, start, number(session))


def numbers_in(words: list[str] | None) -> list[int]:
    return [found for found in map(number, words or ()) if found is not None]


def others_hidden(files: Files) -> bool:
    """True under `hidepid`, where an ordinary account sees only its own processes."""
    return read_stat(files, 1) is None


class Family:
    """Who is whose child, at one instant."""

    def __init__(self, files: Files, known_pid: int) -> None:
        self._files = files
        self._scanned: dict[int, list[int]] | None = None
        # Without CONFIG_PROC_CHILDREN, the only way is to ask every process for its parent.
        if not files.exists(f"/proc/{known_pid}/task/{known_pid}/children"):
            self._scanned = collections.defaultdict(list)
            for pid in sorted(numbers_in(files.names("/proc")))[:MAX_PROCESSES]:
                if stat := read_stat(files, pid):
                    self._scanned[stat.parent].append(pid)

    def children(self, pid: int, threaded: bool = False) -> list[int]:
        if self._scanned is not None:
            return list(self._scanned[pid])
        threads = numbers_in(self._files.names(f"/proc/{pid}/task")) if threaded else [pid]
        return [
            child
            for thread in threads
            for child in numbers_in(self._files.read(f"/proc/{pid}/task/{thread}/children").split())
        ]
