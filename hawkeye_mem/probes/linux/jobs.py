"""Find our startd's jobs on Linux, and measure them."""

from __future__ import annotations

from collections.abc import Sequence

import attr

from hawkeye_mem.probes.files import Files, field
from hawkeye_mem.probes.htcondor.starters import Starter, slot_name_in
from hawkeye_mem.probes.linux.cgroups import Cgroups, lineage
from hawkeye_mem.probes.linux.containers import CLIENTS, Containers
from hawkeye_mem.probes.linux.pins import PinProbe
from hawkeye_mem.probes.linux.processes import TICKS_PER_S, Family, others_hidden, pids_in, read_stat
from hawkeye_mem.probes.linux.trees import MAX_JOB_PROCESSES, JobProcesses, measure_trees
from hawkeye_mem.sample import Slot, Use


class JobProbe:
    def __init__(self, files: Files, cgroups: Cgroups, startd_pid: int | None, pins: PinProbe | None) -> None:
        self._files = files
        self._cgroups = cgroups
        self._startd_pid = startd_pid or 0
        self._pins = pins
        self._jobs: dict[int, JobProcesses] = {}  # by the starter's pid
        self._is_hidden = False
        self._boot_s: int | None = None
        self._containers = Containers(files, cgroups)
        self.parents: set[str] = set()  # cgroups that all jobs are under, so that their limits are the node's

    def starters(self) -> frozenset[Starter] | None:
        """The startd's starters. None if the startd's processes cannot be seen."""
        startd = self._startd_pid
        self._is_hidden = read_stat(self._files, startd) is None if startd else others_hidden(self._files)
        if self._is_hidden:
            return None
        pids = Family(self._files, startd).children(startd) if startd else []
        self._jobs = {pid: job for pid in pids if (job := self._job_of(pid))}
        return frozenset(job.starter for job in self._jobs.values())

    def start_and_size(self, starter: Starter) -> tuple[int, int | None]:
        job = self._jobs[starter.pid]
        self._boot_s = self._boot_s or field(self._files.read("/proc/stat"), "btime")
        # A starter works in its job's scratch folder, which we can read where the job runs as our account.
        if not job.size_mib:
            job.size_mib = field(self._files.read(f"/proc/{starter.pid}/cwd/.machine.ad"), "Memory =")
        return (self._boot_s or 0) + int(starter.started) // TICKS_PER_S, job.size_mib

    def measure(self, slots: Sequence[Slot]) -> dict[str, Use | None] | None:
        if self._is_hidden:
            return self._measure_hidden(slots) if slots else None
        jobs = sorted(self._jobs.values(), key=lambda job: job.starter.started)
        uses = {job: self._cgroup_use(job) for job in jobs}
        if rest := [job for job in jobs if uses[job] is None]:
            family = Family(self._files, self._startd_pid)
            for job in rest:
                self._look_for_cgroup(job, family)
            if contained := [job for job in rest if job.in_engine]:
                self._containers.assign(contained, slots, taken={job.cgroup for job in jobs})
            uses |= {job: self._cgroup_use(job) for job in rest}
            if bare := [job for job in rest if uses[job] is None and not job.in_engine]:
                uses |= measure_trees(bare, self._files, self._cgroups, family)
        return {job.starter.slot_name: use for job, use in uses.items()}

    def limits_passed(self) -> list[str]:
        names = (job.starter.slot_name for job in self._jobs.values() if job.has_too_many)
        return [f"{name} has over {MAX_JOB_PROCESSES} processes to sum" for name in names]

    def _measure_hidden(self, slots: Sequence[Slot]) -> dict[str, Use | None]:
        """Each job's use by slot name, where `hidepid` hides the jobs' processes."""
        # HTCondor puts job cgroups beside the daemons' cgroup, or at the top.
        bases = [ancestor.rstrip("/") + "/htcondor" for ancestor in lineage(self._cgroups.of_startd or "/")]
        cgroups = [f"{base}/{name}" for base in bases for name in self._cgroups.children(base) or ()]
        uses: dict[str, Use | None] = {}
        for slot in (slot for slot in slots if slot.running):
            named = [cgroup for cgroup in cgroups if _names_slot(cgroup, slot.name)]
            uses[slot.name] = self._cgroups.use(named[0]) if len(named) == 1 else None
        return self._pins.add_from_machine(uses) if self._pins else uses

    def _job_of(self, pid: int) -> JobProcesses | None:
        job, cpu_ns = self._jobs.get(pid), self._files.cpu_ns(pid)
        # Starters mostly sleep, and a pid that has not run cannot have passed to another process.
        if job and cpu_ns and cpu_ns == job.cpu_ns:
            return job
        stat = read_stat(self._files, pid)
        if stat is None or stat.name != "condor_starter":
            return None
        if job and job.starter.started == stat.start_ticks:
            job.cpu_ns = cpu_ns
            return job
        # The one read here that can block, so it is made once per starter.
        name = slot_name_in(self._files.read(f"/proc/{pid}/cmdline").split("\0"))
        return JobProcesses(Starter(pid, stat.start_ticks, name), cpu_ns) if name else None

    def _cgroup_use(self, job: JobProcesses) -> Use | None:
        if not job.cgroup or not (use := self._cgroups.use(job.cgroup)):
            return None
        if self._pins:
            use = self._pins.add_from_processes(use, job.cgroup)
        return attr.evolve(use, in_engine=True) if job.in_engine else use

    def _look_for_cgroup(self, job: JobProcesses, family: Family) -> None:
        """Find the job's own cgroup, if it has one."""
        # We look twice for each child. The first look may fall between its fork and its move to a cgroup.
        # A starter that has not run since we listed its children has neither started nor reaped one.
        is_listed = job.cpu_ns is not None and job.cpu_ns == job.children_cpu_ns
        children = job.children if is_listed else family.children(job.starter.pid)
        job.looks = job.looks + 1 if children == job.children else 1
        job.children, job.children_cpu_ns = children, job.cpu_ns
        if not children or job.looks > 2:
            return
        if any(stat and stat.name in CLIENTS for stat in (read_stat(self._files, pid) for pid in children)):
            job.in_engine = True
            return
        pid, _, slot_name = job.starter
        places = [self._cgroups.of_process(child) or "/" for child in children]  # once, since they may move
        # A glidein's own daemons live in a cgroup that is named after the outer pool's slot.
        named = [each for place in places for each in lineage(place) if _names_slot(each, slot_name)]
        slots_own = [each for each in named if not self._cgroups.holds(each, self._startd_pid)]
        # The topmost, since the job may have made others. With CGROUP_ALL_DAEMONS, the starter's is above.
        job.cgroup = next((each for each in slots_own if not self._cgroups.holds(each, pid)), None)
        if job.cgroup:
            self.parents.add(slots_own[0].rpartition("/")[0] or "/")
        elif self._is_exclusive(places[0], children, family):
            job.cgroup = places[0]  # its parent may have the job's own limit

    def _is_exclusive(self, cgroup: str, children: list[int], family: Family) -> bool:
        """Whether a cgroup of any name has this job's processes in it, and no others."""
        if "htcondor" not in cgroup.split("/")[:-1] or self._cgroups.holds(cgroup, self._startd_pid):
            return False
        members = pids_in([self._cgroups.read(cgroup, "cgroup.procs")])
        job_pids = family.descendants(children, MAX_JOB_PROCESSES) or ()
        return bool(members) and all(pid in job_pids for pid in members)


def _names_slot(cgroup: str, slot_name: str) -> bool:
    return f"_{slot_name}@" in cgroup.rpartition("/")[2]
