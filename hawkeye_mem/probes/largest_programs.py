"""The programs outside jobs that hold the most memory. Only `status` reads this, never the sampler."""

from __future__ import annotations

import collections
import contextlib
import importlib.util
import os
import sys
from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.probes.files import MIB


class RunningProgram(NamedTuple):
    """All the processes that have one name and one user. Both are other people's text."""

    name: str
    user: str | None  # None where we may not ask
    processes: int
    memory_mib: int


class _Listed(NamedTuple):
    parent_pid: int
    name: str


def largest_programs(count: int) -> list[RunningProgram] | None:
    """The largest first. None without psutil, which a glidein's single file lacks."""
    if importlib.util.find_spec("psutil") is None:
        return None
    processes = _list_processes()
    starters = {pid for pid, process in processes.items() if process.name.startswith("condor_starter")}
    # A glidein runs inside another pool's job. That job's starter does not make a job of everything here.
    starters -= _ancestors(os.getpid(), processes)

    sizes: dict[tuple[str, str | None], list[int]] = collections.defaultdict(list)
    for pid, process in processes.items():
        if not starters & _ancestors(pid, processes):
            user, own_bytes = _user_and_bytes(pid)
            sizes[process.name, user].append(own_bytes)
    programs = [RunningProgram(*names, len(each), sum(each) // MIB) for names, each in sizes.items()]
    programs.sort(key=lambda program: -program.memory_mib)
    return [program for program in programs[:count] if program.memory_mib]


def _list_processes() -> dict[int, _Listed]:
    if sys.platform == "win32":
        # There, psutil would list all processes again for the parent of each.
        from hawkeye_mem.probes.windows.api import WindowsApi

        return {pid: _Listed(parent_pid, name) for pid, parent_pid, name in WindowsApi().processes() or ()}
    else:
        import psutil

        found = psutil.process_iter(["ppid", "name"])
        return {each.pid: _Listed(each.info["ppid"] or 0, each.info["name"] or "?") for each in found}


def _ancestors(pid: int, processes: Mapping[int, _Listed]) -> set[int]:
    found = set()
    # Windows gives the pid of a parent that has ended to a new process, so there can be loops.
    while pid in processes and (pid := processes[pid].parent_pid) not in found:
        found.add(pid)
    return found


def _user_and_bytes(pid: int) -> tuple[str | None, int]:
    """The process's user and its own RAM, as far as we may ask and it still runs."""
    import psutil

    user, own_bytes = None, 0
    with contextlib.suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        memory = process.memory_info()
        # A sum over processes would count files and shared memory many times. On Windows, vms is the
        # private memory, of which a part may be paged out.
        shared = getattr(memory, "shared", None)
        own_bytes = min(memory.rss, memory.vms) if shared is None else memory.rss - shared
        user = process.username()
    return user, own_bytes
