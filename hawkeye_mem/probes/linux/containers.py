"""Find the cgroup of a job that runs under a container engine, and so not below its starter."""

import re
from collections.abc import Collection, Container, Iterable

from hawkeye_mem.probes.files import MIB, Files
from hawkeye_mem.probes.linux.cgroups import Cgroups, contains
from hawkeye_mem.probes.linux.processes import MAX_PROCESSES, all_pids, read_stat
from hawkeye_mem.probes.linux.trees import JobProcesses
from hawkeye_mem.sample import Slot

CLIENTS = ("docker", "podman", "nerdctl")
ENGINES = "docker|libpod|crio|cri-containerd|nerdctl"
# `/system.slice/docker-3f2a.scope`, or with the cgroupfs driver `/docker/3f2a`
_CONTAINER = re.compile(rf".*?/(?:(?:{ENGINES})-(?!conmon)|docker/)[^/]+")


class Containers:
    def __init__(self, files: Files, cgroups: Cgroups) -> None:
        self._files = files
        self._cgroups = cgroups
        self._elsewhere: set[int] = set()  # processes that were seen twice outside any container
        self._seen_once: set[int] = set()
        self._waiting: set[JobProcesses] = set()

    def assign(self, jobs: Collection[JobProcesses], slots: Iterable[Slot], taken: Container[object]) -> None:
        """Find the cgroup of each job that runs an engine's client. `taken` has the cgroups of other jobs."""
        if not set(jobs) <= self._waiting:  # pids may have been reused since the last search
            self._elsewhere, self._seen_once = set(), set()
        self._waiting = set(jobs)
        sizes_mib = {slot.name: slot.memory_mib for slot in slots}
        guesses = []
        for cgroup, pid in self._first_processes(taken).items():
            mounts = self._files.read(f"/proc/{pid}/mountinfo")
            # Each container has its job's scratch folder mounted, which is named after the starter.
            for job in jobs:
                if re.search(rf"/dir_{job.starter.pid}[/ ]", mounts):
                    job.cgroup = cgroup
            # Where mounts cannot be read: the one younger container whose limit is the slot's Memory.
            if not mounts and (stat := read_stat(self._files, pid)):
                limit_mib = (self._cgroups.number(cgroup, "memory.max") or 0) // MIB
                older = (job for job in jobs if job.starter.started <= stat.start_ticks)
                alike = (job for job in older if sizes_mib.get(job.starter.slot_name) == limit_mib)
                guesses += [(job, cgroup) for job in alike]
        guesses = [(job, cgroup) for job, cgroup in guesses if job.cgroup is None]
        for job, cgroup in guesses:
            if sum(other is job or its == cgroup for other, its in guesses) == 1:
                job.cgroup = cgroup

    def _first_processes(self, taken: Container[object]) -> dict[str, int]:
        """One process of each container that is not known to be a job's."""
        firsts: dict[str, int] = {}
        outside = set()
        for pid in all_pids(self._files)[:MAX_PROCESSES]:
            match = None if pid in self._elsewhere else _CONTAINER.match(self._cgroups.of_process(pid) or "")
            if not match:
                outside.add(pid)
            elif match[0] not in taken and not contains(match[0], self._cgroups.of_startd or "/"):
                firsts.setdefault(match[0], pid)
        self._elsewhere, self._seen_once = outside & self._seen_once, outside
        return firsts
