"""What limits the jobs: RAM, a cgroup, NUMA nodes or the commit limit, whichever leaves the least."""

from __future__ import annotations

import enum

import attr

from hawkeye_mem.sample import Counters, Memory


class Bound(str, enum.Enum):
    """A limit that can be tighter than RAM."""

    CGROUP = "the cgroup limit"
    COMMIT = "the commit limit"
    NUMA = "the cpuset's NUMA nodes"

    def __str__(self) -> str:
        return self.value


@attr.frozen
class Limit:
    """The tightest limit on the jobs' memory, and what is available under it."""

    mib: int  # what a new process can get without swapping
    capacity_mib: int  # RAM, or the jobs' cgroup limit or NUMA nodes where that is less
    bound: Bound | None = None  # None where RAM is the tightest
    counters: Counters | None = None  # paging and stalls under this limit; a glance has none


def available(memory: Memory, counters: Counters | None = None) -> Limit | None:
    """The tightest limit. None if one of the limits could not be measured."""
    ram_mib = _ram_mib(memory)
    if ram_mib is None or not memory.total_mib:
        return None
    if memory.cgroup_limit_mib is not None and memory.cgroup_room_mib is None:
        return None
    room_mib, bound = min(ram_mib + memory.zfs_reclaimable_mib, memory.total_mib), None
    if memory.numa_room_mib is not None and memory.numa_room_mib < room_mib:
        room_mib, bound = memory.numa_room_mib, Bound.NUMA
    # With a virtual meminfo both figures are the container's, and only its cgroup has the counters.
    is_container = memory.cgroup_limit_mib == memory.total_mib
    if memory.cgroup_room_mib is not None and (memory.cgroup_room_mib < room_mib or is_container):
        room_mib, bound = min(room_mib, memory.cgroup_room_mib), Bound.CGROUP
    if memory.commit_room_mib is not None and memory.commit_room_mib < room_mib:
        room_mib, bound = memory.commit_room_mib, Bound.COMMIT
    if bound is Bound.CGROUP and counters and counters.inside and counters.inside.scanned_mib is not None:
        counters = counters.inside
    return Limit(room_mib, memory.capacity_mib or memory.total_mib, bound, counters)


def _ram_mib(memory: Memory) -> int | None:
    """The available RAM. This is MemAvailable, or an estimate where MemAvailable cannot be true."""
    # MemAvailable already leaves out huge pages and swap.
    reported_mib, total_mib = memory.reported_available_mib, memory.total_mib or 0
    if (
        reported_mib
        and memory.free_mib is not None
        and reported_mib > memory.free_mib
        and _has_leaked(memory, reported_mib)
    ):
        return memory.free_mib + memory.cache_mib
    if reported_mib and reported_mib > total_mib:
        return memory.free_mib  # a container showing the host's figure; its cache may be the host's too
    if reported_mib or memory.free_mib is None:
        return reported_mib
    if memory.cut_short:
        return None
    estimate_mib = memory.free_mib + memory.cache_mib
    # The kernel says 0 while it still has its watermarks: about 1.5 min_free plus 0.6% of RAM.
    kernel_keeps_mib = max(256, 3 * memory.min_free_mib + total_mib // 100)
    return 0 if reported_mib == 0 and estimate_mib <= kernel_keeps_mib else estimate_mib


def _has_leaked(memory: Memory, reported_mib: int) -> bool:
    """Whether the other fields add up to RAM, and still leave no room for this much available memory."""
    # Some kernels lose count of a list of pages.
    total_mib, unaccounted_mib = memory.total_mib or 0, memory.unaccounted_mib
    if unaccounted_mib is None or abs(unaccounted_mib) > total_mib // 10:
        return False
    most_mib = (memory.free_mib or 0) + memory.cache_mib + memory.lazy_mib + max(0, unaccounted_mib)
    return reported_mib > min(total_mib, most_mib + total_mib // 50)
