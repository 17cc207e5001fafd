"""The Linux probes behind the one interface of probes/platform.py."""

from __future__ import annotations

from collections.abc import Collection

import attr

from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.starters import Starter
from hawkeye_mem.probes.linux.cgroups import Cgroups
from hawkeye_mem.probes.linux.counters import read_counters
from hawkeye_mem.probes.linux.desktop import ProcessScan, read_user_slices
from hawkeye_mem.probes.linux.jobs import JobProbe
from hawkeye_mem.probes.linux.logins import read_logins
from hawkeye_mem.probes.linux.memory import Bounds, find_bounds, read_memory
from hawkeye_mem.probes.linux.processes import others_hidden
from hawkeye_mem.probes.programs import Programs
from hawkeye_mem.sample import Counters, Logins, Memory, Use


class LinuxProbes:
    def __init__(self, files: Files, startd_pid: int | None, page_bytes: int) -> None:
        self._files = files
        self._page_bytes = page_bytes
        self._cgroups = Cgroups(files)
        self._jobs = JobProbe(files, self._cgroups, startd_pid) if startd_pid else None
        self._scan = ProcessScan(files, startd_pid)
        self._bounds = Bounds()
        # Under `hidepid` our own cgroup stands in for the startd's: a cron job is born in it.
        own = self._cgroups.of_process("self")
        self._startd_cgroup = (self._cgroups.of_process(startd_pid) or own) if startd_pid else None
        self._limited_cgroup = self._startd_cgroup or own
        self._oom_kills: int | None = None
        self._limit_ooms: int | None = None
        self.scanned_processes = 0

    def limits_passed(self) -> list[str]:
        return [*(self._jobs.limits_passed if self._jobs else ()), *self._scan.limits_passed]

    def memory(self, quick: bool = False) -> Memory:
        if not quick:
            self._bounds = find_bounds(self._files, self._cgroups, self._limited_cgroup)
        return read_memory(self._files, self._cgroups, self._bounds)

    def counters(self, steady_s: float) -> Counters:
        counters = read_counters(self._files, self._page_bytes, steady_s)
        if counters.oom_kills != self._oom_kills:  # it takes a look at each top cgroup
            self._oom_kills, self._limit_ooms = counters.oom_kills, self._cgroups.limit_ooms()
        return attr.evolve(counters, limit_ooms=self._limit_ooms)

    def starters(self) -> frozenset[Starter] | None:
        if self._jobs:
            return self._jobs.starters()
        return None if others_hidden(self._files) else frozenset()

    def jobs(self, starters: Collection[Starter]) -> dict[str, Use | None]:
        return self._jobs.measure(starters) if self._jobs else {}

    def unseen_jobs(self, slot_names: Collection[str]) -> dict[str, Use | None]:
        return self._jobs.measure_unseen(slot_names) if self._jobs else dict.fromkeys(slot_names)

    def programs(self) -> Programs | None:
        self.scanned_processes = 0
        programs = read_user_slices(self._cgroups, self._startd_cgroup)
        if programs is None:
            programs = self._scan.read(self.counters(0).swapped_out_mib or 0)
            self.scanned_processes = self._scan.process_count
        return programs

    def logins(self) -> Logins:
        return read_logins(self._files)
