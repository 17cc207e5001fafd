"""Find the pages of a job that a driver has pinned in RAM. The job's cgroup shows only those of mlock."""

from __future__ import annotations

from collections.abc import Mapping

import attr

from hawkeye_mem.probes.files import MIB, Files, fields
from hawkeye_mem.probes.linux.cgroups import Cgroups
from hawkeye_mem.probes.linux.processes import read_status
from hawkeye_mem.probes.linux.trees import MAX_JOB_PROCESSES
from hawkeye_mem.sample import Use


class PinProbe:
    def __init__(self, files: Files, cgroups: Cgroups, page_bytes: int) -> None:
        self._files = files
        self._cgroups = cgroups
        self._page_bytes = page_bytes

    def add_from_processes(self, use: Use, cgroup: str) -> Use:
        """A cgroup's use, with what its processes have locked or pinned."""
        pids = self._cgroups.members(cgroup)[:MAX_JOB_PROCESSES] if use.rss_mib else []
        statuses = (read_status(self._files, pid) for pid in pids)
        return _with_locked(use, sum(status.locked_kib for status in statuses if status) // 1024)

    def add_from_machine(self, uses: Mapping[str, Use | None]) -> dict[str, Use | None]:
        """The uses of jobs whose processes are hidden, each with its share of the machine's pinned pages."""
        vmstat = fields(self._files.read("/proc/vmstat"))
        pinned_pages = vmstat["nr_foll_pin_acquired"] - vmstat["nr_foll_pin_released"]  # from Linux 5.7
        jobs_mib = sum(use.rss_mib for use in uses.values() if use)
        share = pinned_pages * self._page_bytes / MIB / max(1, jobs_mib)
        return {name: use and _with_locked(use, int(share * use.rss_mib)) for name, use in uses.items()}


def _with_locked(use: Use, locked_mib: int) -> Use:
    # A process can lock addresses that have no page yet.
    return attr.evolve(use, locked_mib=min(use.rss_mib, max(use.locked_mib, locked_mib)))
