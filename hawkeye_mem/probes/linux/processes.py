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

# Three lines of /proc/PID/status: `PPid:\t790`, `Uid:\t1000\t1000\t1000\t1000` and `RssAnon:\t  1536 kB`
_STATUS_FIELD = re.compile(
    r"\n(PPid|Uid|Threads|RssAnon|RssShmem|VmSwap|VmHWM|VmLck|VmPin):[ \t]+([0-9]{1,20})(?!\S)"
)
# The fields of /proc/PID/stat that follow the name, as proc_pid_stat(5) calls them.
_STAT_FIELDS = (
    *(
        "state",
        "ppid",
        "pgrp",
        "session",
        "tty_nr",
        "tpgid",
        "flags",
        "minflt",
        "cminflt",
        "majflt",
        "cmajflt",
    ),
    *("utime", "stime", "cutime", "cstime", "priority", "nice", "num_threads", "itrealvalue", "starttime"),
)


class Stat(NamedTuple):
    name: str
    parent: int
    own_ticks: int
    reaped_ticks: int  # of children that have ended
    start_ticks: int  # tells a process from a later one with the same pid
    session: int
    has_own_program: bool  # it has called exec since it was forked


class Status(NamedTuple):
    """The figures of /proc/PID/status. A size that the kernel does not show is 0."""

    name: str
    parent: int
    uid: int | None
    threads: int | None
    anonymous_kib: int
    shared_kib: int
    swap_kib: int
    locked_kib: int
    peak_kib: int | None


Statuses = dict[int, Status]  # by pid


def read_stat(files: Files, pid: int) -> Stat | None:
    """The figures of /proc/PID/stat. None if the process has ended."""
    # 812 (bash) S 790 812 812 0 -1 4194304 1 0 0 0 3 1 ...
    # A name may contain anything, `) (` included, but nothing after it contains a parenthesis.
    head, _, tail = files.read(f"/proc/{pid}/stat").rpartition(")")
    words = dict(zip(_STAT_FIELDS, tail.split(maxsplit=len(_STAT_FIELDS))))
    try:
        return Stat(
            name=head.partition("(")[2],
            parent=_count(words["ppid"]),
            own_ticks=_count(words["utime"]) + _count(words["stime"]),
            reaped_ticks=_count(words["cutime"]) + _count(words["cstime"]),
            start_ticks=_count(words["starttime"]),
            session=number(words["session"]) or 0,
            has_own_program=not (number(words["flags"]) or 0) & _PF_FORKNOEXEC,
        )
    except (KeyError, ValueError):
        return None


def _count(word: str) -> int:
    if (found := number(word)) is None:
        raise ValueError(word)
    return found


def read_status(files: Files, pid: int) -> Status | None:
    """The process's status. None if the process has ended, or is hidden from us."""
    text = files.read(f"/proc/{pid}/status")
    # Once the main thread has exited, only the status of another thread has the process's memory.
    if "\nRssAnon:" not in text and (field(text, "Threads") or 0) > 1:
        threads = numbers_in(files.names(f"/proc/{pid}/task"))
        texts = (files.read(f"/proc/{pid}/task/{thread}/status") for thread in threads)
        text = next((each for each in texts if "\nRssAnon:" in each), text)
    if not text:
        return None
    found = {key: int(value) for key, value in _STATUS_FIELD.findall("\n" + text)}
    return Status(
        name=text.partition("\n")[0].removeprefix("Name:\t"),
        parent=found.get("PPid", 0),
        uid=found.get("Uid"),
        threads=found.get("Threads"),
        anonymous_kib=found.get("RssAnon", 0),
        shared_kib=found.get("RssShmem", 0),
        swap_kib=found.get("VmSwap", 0),
        locked_kib=found.get("VmLck", 0) + found.get("VmPin", 0),
        peak_kib=found.get("VmHWM"),
    )


def numbers_in(words: list[str] | None) -> list[int]:
    return [int(word) for word in words or () if word.isdecimal() and len(word) <= 20]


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
    """Whether the process is root's. A process that is hidden from us counts as root's."""
    return not field(files.read(f"/proc/{pid}/status"), "Uid")


def others_hidden(files: Files) -> bool:
    """Whether `hidepid` hides the processes of other accounts from us."""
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
        texts = [self._files.read(f"/proc/{pid}/task/{thread}/children") for thread in threads]
        return pids_in(texts) if any(texts) else []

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
                waiting += self.children(pid, threaded=status.threads != 1)
        return statuses
