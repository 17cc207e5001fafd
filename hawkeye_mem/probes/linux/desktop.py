"""People's own programs on Linux: from their slices where logind has them, and else from each process."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Hashable
from typing import NamedTuple

from hawkeye_mem.probes.files import Files, field
from hawkeye_mem.probes.linux.cgroups import Cgroups, contains
from hawkeye_mem.probes.linux.logins import People
from hawkeye_mem.probes.linux.processes import (
    MAX_PROCESSES,
    TICKS_PER_S,
    all_pids,
    others_hidden,
    read_stat,
    read_status,
)
from hawkeye_mem.probes.programs import Program, Programs, Scan

_USERS = "/user.slice"
_USER_SLICE = re.compile(r"user-([0-9]{1,10})\.slice")
_JOB_CGROUP = re.compile(r"/(htcondor|docker)[/-]|/machine\.slice/libpod-")
_SWAP_ERROR_MIB = 16  # the most by which the sum of sleeping processes may be out of date
_READINGS_PER_SCAN = 6  # while the users' slices have had all that there is


class _Process(NamedTuple):
    identity: tuple[int, int]  # its pid and its start
    cpu_ns: int | None
    parent: int
    master_uid: int | None  # None unless it is a condor_master
    program: Program | None  # None unless it runs as a person, outside the jobs' cgroups


_IN_USER_SLICE = _Process((0, 0), None, 0, None, None)  # it is never looked at again


class _Scope(NamedTuple):
    """What a scan leaves out."""

    people: People
    user_slices: bool  # they are read whole
    batch_cgroups: list[str]  # the startd's own: all in them is HTCondor's, whoever its parent is


class DesktopProbe:
    def __init__(self, files: Files, cgroups: Cgroups, startd_pid: int | None) -> None:
        self._files = files
        self._cgroups = cgroups
        self._startd_pid = startd_pid
        self._table: dict[int, _Process] = {}
        self._swapped_out_mib = 0.0  # when every process was last read
        self._scope = _Scope(People(), False, [])
        self._readings = 0
        self._has_others = False  # people's programs outside their slices, at the last scan
        self.limits_passed: list[str] = []

    def read(self, people: People, limited: Collection[str], swapped_out_mib: float) -> Scan:
        """One reading of people's programs. `limited` has the cgroups that limit the jobs."""
        slices = self._user_slices(people)
        self._readings += 1
        is_due = self._readings <= 2 or self._readings % _READINGS_PER_SCAN == 0
        if slices is not None and not self._has_others and not is_due:
            return slices, 0
        # A desktop that a system unit starts, as VNC servers do, is in no user's slice.
        scope = _Scope(people, slices is not None, _batch_cgroups(self._cgroups.of_startd, limited))
        if scope != self._scope:
            self._scope, self._table = scope, {}
        pids = all_pids(self._files)
        others = self._scan(pids, swapped_out_mib)
        self._has_others = bool(others)
        if slices is None:
            return others, len(pids)
        return ({**slices, **others}, len(pids)) if others else (slices, 0)

    def _user_slices(self, people: People) -> Programs | None:
        """One program for each person's slice.

        None if logind's cgroups are absent, or have the jobs inside.
        """
        cgroups = self._cgroups
        names = None if cgroups.v1 or contains(_USERS, cgroups.of_startd or "/") else cgroups.children(_USERS)
        if names is None:
            return None
        programs: dict[Hashable, Program] = {}
        for name in names:
            match = _USER_SLICE.fullmatch(name)
            if match and people.include(int(match[1])):
                stat = cgroups.stat(f"{_USERS}/{name}")
                cpu_us = field(cgroups.read(f"{_USERS}/{name}", "cpu.stat"), "usage_usec")
                if "anon" not in stat or cpu_us is None:
                    return None
                # A file that was left in /dev/shm, and that no program has mapped, is tmpfs.
                shared = min(stat["shmem"], stat["file_mapped"])
                programs[name] = Program(stat["anon"] // 1024, shared // 1024, cpu_us / 1e6)
        return programs

    def _scan(self, pids: list[int], swapped_out_mib: float) -> Programs | None:
        """People's programs among these processes. None if there are too many, or they are hidden."""
        # We read a process again only if it has run. Only swap changes the size of the others.
        self.limits_passed = []
        if len(pids) > MAX_PROCESSES:
            self.limits_passed = [f"the desktop is not measured among over {MAX_PROCESSES} processes"]
        if self.limits_passed or others_hidden(self._files):
            self._table = {}
            return None
        if swapped_out_mib - self._swapped_out_mib > _SWAP_ERROR_MIB:
            self._table = {pid: each for pid, each in self._table.items() if each is _IN_USER_SLICE}
            self._swapped_out_mib = swapped_out_mib
        self._table = {pid: process for pid in pids if (process := self._look_at(pid))}
        left_out = self._htcondor_pids()
        if not self._files.root:
            left_out.add(os.getpid())  # a person who asks is not counted for asking
        counted = (process for pid, process in self._table.items() if pid not in left_out)
        return {process.identity: process.program for process in counted if process.program}

    def _look_at(self, pid: int) -> _Process | None:
        known, user_slices = self._table.get(pid), self._scope.user_slices
        if known is _IN_USER_SLICE or (known is None and user_slices and self._cgroups.holds(_USERS, pid)):
            return _IN_USER_SLICE
        cpu_ns = self._files.cpu_ns(pid)
        if known and cpu_ns is not None and known.cpu_ns == cpu_ns:
            return known
        stat, status = read_stat(self._files, pid), read_status(self._files, pid)
        if stat is None:
            return None
        identity, uid, program = (pid, stat.start_ticks), status.uid if status else None, None
        seen_as_program = known and known.program and known.identity == identity and not user_slices
        is_person = self._scope.people.include(uid)
        cgroup = (self._cgroups.of_process(pid) or "/") if is_person and not seen_as_program else None
        # Under systemd, the root cgroup has only the kernel's threads.
        if cgroup and user_slices and (cgroup == "/" or contains(_USERS, cgroup)):
            return _IN_USER_SLICE
        if status and is_person and not (cgroup and self._is_for_jobs(cgroup)):
            program = Program(
                anonymous_kib=status.anonymous_kib,
                shared_kib=status.shared_kib,
                own_cpu_s=stat.own_ticks / TICKS_PER_S,
                reaped_cpu_s=stat.reaped_ticks / TICKS_PER_S,
            )
        return _Process(identity, cpu_ns, stat.parent, uid if stat.name == "condor_master" else None, program)

    def _is_for_jobs(self, cgroup: str) -> bool:
        """Whether the processes in this cgroup belong to HTCondor."""
        # Docker jobs, and processes that a job has orphaned, do not descend from a starter.
        own = self._scope.batch_cgroups
        is_own = cgroup in own or any(contains(each, cgroup) for each in own if each != "/")
        return is_own or bool(_JOB_CGROUP.search(cgroup))

    def _htcondor_pids(self) -> set[int]:
        """Our startd and its master, any master that root started, and all that descends from them."""
        startd = self._table.get(self._startd_pid or 0)
        children: dict[int, list[int]] = {}
        waiting = [self._startd_pid] if self._startd_pid else []
        for pid, process in self._table.items():
            children.setdefault(process.parent, []).append(pid)
            if process.master_uid == 0 or (process.master_uid and startd and pid == startd.parent):
                waiting.append(pid)
        found = set()
        while waiting:
            found.add(pid := waiting.pop())
            waiting += children.pop(pid, ())
        return found


def _batch_cgroups(startd_cgroup: str | None, limited: Collection[str]) -> list[str]:
    """The cgroup of the service, batch job or container in which the startd runs."""
    # A login's cgroup does not count, since the person's own programs are in it too.
    if startd_cgroup is None or contains(_USERS, startd_cgroup):
        return []
    around = [each for each in limited if contains(each, startd_cgroup) and not each.endswith(".slice")]
    innermost = sorted(around, key=len)[-1:]
    return innermost if startd_cgroup == "/" else [startd_cgroup, *innermost]
