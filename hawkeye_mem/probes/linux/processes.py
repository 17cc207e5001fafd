"""Single processes and their families, from /proc."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterable
from typing import NamedTuple

from hawkeye_mem.probes.files import Files, field, number

# Ten times a large login node. Past it, figures that need a look at each process are undefined.
MAX_PROCESSES = 50_000
TICKS_PER_S = 100  # USER_HZ, the same on every architecture that HTCondor runs on
_PF_FORKNOEXEC = 0x40

_NUMBER = r" ([0-9]{1,20})"
# After `812 (bash)`: ` S 790 812 812 0 -1 4194304 1 0 0 0 3 1 0 0 20 0 1 0 5403 ...`, as in proc_pid_stat(5).
_AFTER_NAME = re.compile(
    rf" \S{_NUMBER} \S+ (\S+) \S+ \S+ (\S+)(?: \S+){{4}}{_NUMBER * 4}(?: \S+){{4}}{_NUMBER}(?!\S)"
)

Statuses = dict[int, str]  # each process's status file


class Stat(NamedTuple):
    name: str
    parent: int
    own_ticks: int
    reaped_ticks: int  # of children that have ended
    start_ticks: int  # tells a process from a later one with the same pid
    session: int
    has_own_program: bool  # it has called exec since it was forked


def read_stat(files: Files, pid: int) -> Stat | None:
    # A name may contain anything, `) (` included, but nothing after it contains a parenthesis.
    head, _, tail = files.read(f"/proc/{pid}/stat").rpartition(")")
    match = _AFTER_NAME.match(tail)
    if not match:
        return None
    parent, session, flags, *times = match.groups()
    user, system, reaped_user, reaped_system, start = map(int, times)
    name = head.partition("(")[2]
    own_ticks, reaped_ticks = user + system, reaped_user + reaped_system
    has_own_program = not (number(flags) or 0) & _PF_FORKNOEXEC
    return Stat(name, int(parent), own_ticks, reaped_ticks, start, number(session) or 0, has_own_program)


def read_status(files: Files, pid: int) -> str:
    """Once the main thread has exited, only the status of another thread has the process's memory."""
    status = files.read(f"/proc/{pid}/status")
    if "\nRssAnon:" not in status and (field(status, "Threads") or 0) > 1:
        for thread in numbers_in(files.names(f"/proc/{pid}/task")):
            if "\nRssAnon:" in (theirs := files.read(f"/proc/{pid}/task/{thread}/status")):
                return theirs
    return status


def numbers_in(words: list[str] | None) -> list[int]:
    return [found for found in map(number, words or ()) if found is not None]


def pids_in(texts: Iterable[str]) -> list[int]:
    """The pids that these files list. It stops once they are past the limit."""
    pids: list[int] = []
    for text in texts:
        pids += numbers_in(text.split(maxsplit=MAX_PROCESSES + 1))
        if len(pids) > MAX_PROCESSES:
            break
    return pids


def all_pids(files: Files) -> list[int]:
    return sorted(numbers_in(files.names("/proc")))


def all_stats(files: Files) -> dict[int, Stat]:
    return {pid: stat for pid in all_pids(files)[:MAX_PROCESSES] if (stat := read_stat(files, pid))}


def find_startds(files: Files) -> dict[int, Stat]:
    return {pid: stat for pid, stat in all_stats(files).items() if stat.name == "condor_startd"}


def is_root(files: Files, pid: int | None) -> bool:
    """A process that is hidden from us is taken for root's."""
    return not field(files.read(f"/proc/{pid}/status"), "Uid")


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
            for pid, stat in all_stats(files).items():
                self._scanned[stat.parent].append(pid)

    def children(self, pid: int, threaded: bool = False) -> list[int]:
        if self._scanned is not None:
            return list(self._scanned[pid])
        threads = numbers_in(self._files.names(f"/proc/{pid}/task")) if threaded else [pid]
        return pids_in(self._files.read(f"/proc/{pid}/task/{thread}/children") for thread in threads)

    def descendants(self, pids: list[int], most: int) -> Statuses | None:
        """These processes and all below them; None if there are more than `most`."""
        statuses: Statuses = {}
        waiting = list(pids)
        while waiting:
            if len(statuses) + len(waiting) > most:
                return None
            pid = waiting.pop()
            if pid not in statuses and (status := read_status(self._files, pid)):
                statuses[pid] = status
                waiting += self.children(pid, threaded=field(status, "Threads") != 1)
        return statuses
