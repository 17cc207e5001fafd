"""How much a new process can get without swapping."""

from __future__ import annotations

import attr

from hawkeye_mem.sample import Memory


@attr.frozen
class Available:
    mib: int
    capacity_mib: int  # RAM, or the cgroup limit above the jobs where that is less
    bound: str | None = None  # the limit that is tighter than RAM, if one is

    @property
    def notable_change_mib(self) -> int:
        """The least change worth an early sample. An idle 2 GB node drifts by under 20 MB."""
        return max(32, self.capacity_mib // 200)


def available(memory: Memory) -> Available | None:
    ram_mib = _ram_mib(memory)
    if ram_mib is None or not memory.total_mib:
        return None
    rooms = (
        (min(ram_mib + memory.zfs_reclaimable_mib, memory.total_mib), None),
        (memory.cgroup_room_mib, "the cgroup limit"),
        (memory.commit_room_mib, "the commit limit"),
    )
    mib, bound = min(((mib, bound) for mib, bound in rooms if mib is not None), key=lambda room: room[0])
    return Available(mib, min(memory.total_mib, memory.cgroup_limit_mib or memory.total_mib), bound)


def _ram_mib(memory: Memory) -> int | None:
    """MemAvailable, except where it cannot be true. Huge pages are already out of it, and swap is not RAM."""
    reported_mib, total_mib = memory.reported_available_mib, memory.total_mib or 0
    if reported_mib and reported_mib > total_mib:
        return memory.free_mib  # a container showing the host's figure; its cache may be the host's too
    if reported_mib or memory.free_mib is None:
        return reported_mib
    estimate_mib = memory.free_mib + memory.cache_mib
    # The kernel says 0 while it still has its watermarks: about 1.5 min_free plus 0.6% of RAM.
    kernel_keeps_mib = max(256, 3 * memory.min_free_mib + total_mib // 100)
    return 0 if reported_mib == 0 and estimate_mib <= kernel_keeps_mib else estimate_mib
