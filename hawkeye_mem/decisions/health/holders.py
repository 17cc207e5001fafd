"""Where the memory is."""

from __future__ import annotations

from typing import NamedTuple

from hawkeye_mem.decisions.health.limit import Bound, Limit
from hawkeye_mem.sample import Sample

JOBS, DESKTOP, TMPFS, OTHER = "jobs", "desktop", "tmpfs", "other programs"
HUGE_PAGES, KERNEL, ZFS = "huge pages", "kernel", "ZFS"


class Holding(NamedTuple):
    holder: str
    mib: int
    largest_slot: str | None = None  # where the holder is the jobs
    largest_mib: int = 0


def holders_mib(sample: Sample) -> dict[str, int]:
    """The memory that the kernel cannot simply drop, by holder. No page is counted for two holders."""
    memory, desktop, uses = sample.memory, sample.desktop, sample.uses
    # Sums over processes repeat shared pages, so each is cut to what the machine has of that kind.
    anonymous_mib = memory.anonymous_mib or 0
    jobs_anonymous = min(sum(use.rss_mib - use.shared_mib for use in uses), anonymous_mib)
    jobs_shared = min(sum(use.shared_mib for use in uses), memory.shared_mib)
    desktop_anonymous = desktop_shared = 0
    if desktop:
        desktop_anonymous = min(desktop.memory_mib - desktop.shared_mib, anonymous_mib - jobs_anonymous)
        desktop_shared = min(desktop.shared_mib, memory.shared_mib - jobs_shared)
    return {
        JOBS: jobs_anonymous + jobs_shared,
        DESKTOP: desktop_anonymous + desktop_shared,
        TMPFS: memory.shared_mib - jobs_shared - desktop_shared,
        OTHER: anonymous_mib - jobs_anonymous - desktop_anonymous,
        HUGE_PAGES: memory.huge_pages_mib,
        KERNEL: memory.kernel_mib,
        ZFS: memory.zfs_mib - memory.zfs_reclaimable_mib,
    }


def outside_jobs_mib(sample: Sample, limit: Limit) -> int:
    """The memory that is held outside the jobs. Use only the changes of this figure."""
    memory, held_mib = sample.memory, limit.capacity_mib - limit.mib
    if memory.anonymous_mib is not None and limit.bound is None:
        # Available memory also sinks while the cache fills, and that is nobody's growth.
        held_mib = memory.anonymous_mib + memory.shared_mib + memory.kernel_mib
    return held_mib - sum(use.rss_mib for use in sample.uses)


def unaccounted_mib(sample: Sample, limit: Limit, holding: Holding | None) -> int:
    """The RAM that no field of /proc/meminfo shows, if that is more than any holder has. Otherwise 0."""
    # Drivers always hide a little.
    mib = sample.memory.unaccounted_mib or 0
    least_mib = max(limit.capacity_mib // 10, holding.mib if holding else 0)
    return mib if mib > least_mib and limit.bound in (None, Bound.COMMIT) else 0


def largest_holding(sample: Sample, limit: Limit) -> Holding | None:
    """The holder that has the most memory under this limit, and how much it has."""
    held_mib = holders_mib(sample)
    if limit.bound in (Bound.CGROUP, Bound.NUMA):
        # What the rest of the machine holds takes nothing from this limit.
        charged_mib = limit.capacity_mib - limit.mib
        held_mib = {JOBS: held_mib[JOBS], OTHER: max(0, charged_mib - held_mib[JOBS])}
    holder, mib = max(held_mib.items(), key=lambda item: item[1])
    if mib == 0:
        return None
    if holder != JOBS:
        return Holding(holder, mib)
    job_mib, slot_name = max((use.rss_mib, name) for name, use in (sample.jobs or {}).items() if use)
    return Holding(holder, mib, slot_name, min(mib, job_mib))
