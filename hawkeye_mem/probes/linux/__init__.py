"""The Linux probes behind the one interface of probes/platform.py."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import attr

from hawkeye_mem.probes.files import Files, field
from hawkeye_mem.probes.htcondor.starters import Starter
from hawkeye_mem.probes.linux.cgroups import Cgroups, lineage
from hawkeye_mem.probes.linux.counters import read_cgroup_counters, read_counters
from hawkeye_mem.probes.linux.desktop import ProcessScan, Scope, batch_cgroups, read_user_slices
from hawkeye_mem.probes.linux.jobs import JobProbe
from hawkeye_mem.probes.linux.logins import read_logins, read_people
from hawkeye_mem.probes.linux.memory import Bounds, find_bounds, read_memory
from hawkeye_mem.probes.linux.processes import TICKS_PER_S, others_hidden
from hawkeye_mem.probes.programs import Programs
from hawkeye_mem.sample import Counters, Logins, Memory, Use

_READINGS_PER_SEARCH = 6  # while the users' slices have had all that there is


class LinuxProbes:
    def __init__(
        self, files: Files, startd_pid: int | None, page_bytes: int, base_cgroup: str = "htcondor"
    ) -> None:
        self._startd_pid = startd_pid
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
        self._bases = self._places_for_jobs(base_cgroup.strip("/"))
        self._tightest_cgroup: str | None = None
        self._boot_s: int | None = None
        self._readings = 0
        self._has_others = False  # people's programs outside their slices, at the last search
        self._oom_kills: int | None = None
        self._limit_ooms: int | None = None
        self.scanned_processes = 0

    def _places_for_jobs(self, base: str) -> list[str]:
        """Where HTCondor may put BASE_CGROUP: without root, only in or beside the daemons' own cgroup."""
        if not base or self._startd_cgroup is None:
            return []
        parents = list(lineage(self._startd_cgroup))
        is_root = not field(self._files.read(f"/proc/{self._startd_pid}/status"), "Uid")
        return [f"{parent.rstrip('/')}/{base}" for parent in (parents if is_root else parents[1:][-2:])]

    def limits_passed(self) -> list[str]:
        return [*(self._jobs.limits_passed if self._jobs else ()), *self._scan.limits_passed]

    def memory(self, quick: bool = False) -> Memory:
        if not quick:
            self._bounds = find_bounds(
                self._files, self._cgroups, self._limited_cgroup, self._job_parents(), self._startd_pid
            )
        memory = read_memory(self._files, self._cgroups, self._bounds)
        self._tightest_cgroup = memory.tightest_cgroup
        return memory

    def _job_parents(self) -> Collection[str]:
        if self._jobs and self._jobs.parents:
            return sorted(self._jobs.parents.copy())
        return [base for base in self._bases if self._cgroups.children(base) is not None][-1:]

    def counters(self, steady_s: float) -> Counters:
        counters = read_counters(self._files, self._page_bytes, steady_s)
        if counters.oom_kills != self._oom_kills:  # it takes a look at each top cgroup
            self._oom_kills, self._limit_ooms = counters.oom_kills, self._cgroups.limit_ooms()
        inside = None
        if self._tightest_cgroup:
            inside = read_cgroup_counters(self._cgroups, self._tightest_cgroup, self._page_bytes, steady_s)
        return attr.evolve(counters, limit_ooms=self._limit_ooms, inside=inside)

    def starters(self) -> frozenset[Starter] | None:
        if self._jobs:
            return self._jobs.starters()
        return None if others_hidden(self._files) else frozenset()

    def jobs(
        self, starters: Collection[Starter], sizes_mib: Mapping[str, int] | None = None
    ) -> dict[str, Use | None]:
        return self._jobs.measure(starters, sizes_mib) if self._jobs else {}

    def start_and_size(self, starter: Starter) -> tuple[int, int | None]:
        self._boot_s = self._boot_s or field(self._files.read("/proc/stat"), "btime")
        # A starter works in its job's scratch folder, which we can read where the job runs as our account.
        machine_ad = self._files.read(f"/proc/{starter.pid}/cwd/.machine.ad")
        return (self._boot_s or 0) + int(starter.started) // TICKS_PER_S, field(machine_ad, "Memory =")

    def unseen_jobs(self, slot_names: Collection[str]) -> dict[str, Use | None]:
        return self._jobs.measure_unseen(slot_names) if self._jobs else dict.fromkeys(slot_names)

    def programs(self) -> Programs | None:
        people = read_people(self._files)
        slices = read_user_slices(self._cgroups, self._startd_cgroup, people)
        self._readings += 1
        is_due = self._readings <= 2 or self._readings % _READINGS_PER_SEARCH == 0
        if slices is not None and not self._has_others and not is_due:
            self.scanned_processes = 0
            return slices
        # A desktop that a system unit starts, as VNC servers do, is in no user's slice.
        scope = Scope(
            people, slices is not None, batch_cgroups(self._startd_cgroup, self._bounds.cgroup_limits_mib)
        )
        swapped_out_mib = read_counters(self._files, self._page_bytes, 0).swapped_out_mib or 0
        others = self._scan.read(swapped_out_mib, scope)
        self._has_others = bool(others)
        self.scanned_processes = self._scan.process_count if slices is None or others else 0
        return others if slices is None else {**slices, **(others or {})}

    def logins(self) -> Logins:
        return read_logins(self._files)
