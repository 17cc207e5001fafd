"""Find the cgroup of a job that runs under a container engine, and so not below its starter."""

from __future__ import annotations

import re
from collections.abc import Mapping

from hawkeye_mem.probes.files import MIB, Files, number
from hawkeye_mem.probes.htcondor.starters import Starter
from hawkeye_mem.probes.linux.cgroups import Cgroups, contains
from hawkeye_mem.probes.linux.processes import MAX_PROCESSES, numbers_in, read_stat

CLIENTS = ("docker", "podman", "nerdctl")
# `/system.slice/docker-3f2a.scope`, or with the cgroupfs driver `/docker/3f2a`
_CONTAINER = re.compile(r".*?/(?:(?:docker|libpod|crio|cri-containerd|nerdctl)-(?!conmon)|docker/)[^/]+")


class Containers:
    def __init__(self, files: Files, cgroups: Cgroups, startd_pid: int) -> None:
        self._files = files
        self._cgroups = cgroups
        self._startd_pid = startd_pid
        self._elsewhere: set[int] = set()  # processes that were seen twice outside any container
        self._seen_once: set[int] = set()
        self._waiting: set[Starter] = set()

    def find(self, sizes_mib: Mapping[Starter, int | None], taken: set[str]) -> dict[Starter, str]:
        """For starters that run an engine's client, each with its slot's Memory."""
        if not set(sizes_mib) <= self._waiting:  # pids may have been reused since the last search
            self._elsewhere, self._seen_once = set(), set()
        self._waiting = set(sizes_mib)
        found, hidden = {}, {}
        for cgroup, pid in self._first_processes(taken).items():
            mounts = self._files.read(f"/proc/{pid}/mountinfo")
            # Each container has its job's scratch folder mounted, which is named after the starter.
            for starter in sizes_mib:
                if re.search(rf"/dir_{starter.pid}[/ ]", mounts):
                    found[starter] = cgroup
            if not mounts and (stat := read_stat(self._files, pid)):
                hidden[cgroup] = stat.start_ticks
        return {**self._by_size(sizes_mib, found, hidden), **found}

    def _first_processes(self, taken: set[str]) -> dict[str, int]:
        """One process of each container that is not known to be a job's."""
        pids = sorted(numbers_in(self._files.names("/proc")))[:MAX_PROCESSES]
        own = self._cgroups.of_process(self._startd_pid) or "/"
        firsts: dict[str, int] = {}
        outside = set()
        for pid in pids:
            match = None if pid in self._elsewhere else _CONTAINER.match(self._cgroups.of_process(pid) or "")
            if not match:
                outside.add(pid)
            elif match[0] not in taken and not contains(match[0], own):
                firsts.setdefault(match[0], pid)
        self._elsewhere, self._seen_once = outside & self._seen_once, outside
        return firsts

    def _by_size(
        self, sizes_mib: Mapping[Starter, int | None], found: Mapping[Starter, str], hidden: Mapping[str, int]
    ) -> dict[Starter, str]:
        """Where mounts cannot be read: the one younger container whose limit is the slot's Memory."""
        name = "memory.limit_in_bytes" if self._cgroups.v1 else "memory.max"
        limits_mib = {cgroup: (number(self._cgroups.read(cgroup, name)) or 0) // MIB for cgroup in hidden}
        pairs = [
            (starter, cgroup)
            for starter, mib in sizes_mib.items()
            for cgroup, start_ticks in hidden.items()
            if starter not in found and limits_mib[cgroup] == mib and start_ticks >= starter.started
        ]
        return {
            starter: cgroup
            for starter, cgroup in pairs
            if sum(other == starter or its == cgroup for other, its in pairs) == 1
        }
