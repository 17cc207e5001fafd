"""Where the memory is."""

from __future__ import annotations

from hawkeye_mem.sample import Sample

JOBS, DESKTOP, TMPFS, OTHER = "jobs", "desktop", "tmpfs", "other programs"
HUGE_PAGES, KERNEL, ZFS = "huge pages", "kernel", "ZFS"


def holders_mib(sample: Sample) -> dict[str, int]:
    """Memory that cannot simply be dropped, by who holds it. No page is in two of them."""
    memory, desktop = sample.memory, sample.desktop
    uses = [use for use in (sample.jobs or {}).values() if use]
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


def main_holder(sample: Sample) -> str | None:
    """Such as `jobs (900 MB, 600 in slot1_2)`."""
    holder, mib = max(holders_mib(sample).items(), key=lambda item: item[1])
    if mib == 0:
        return None
    if holder != JOBS:
        return f"{holder} ({mib} MB)"
    largest_mib, slot_name = max((use.rss_mib, name) for name, use in (sample.jobs or {}).items() if use)
    return f"{holder} ({mib} MB, {min(mib, largest_mib)} in {slot_name})"
