"""The machine's figure on Linux: /proc/meminfo, and the limits that can be tighter than it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping

import attr

from hawkeye_mem.probes.files import MIB, Files, field, number, whole_lines
from hawkeye_mem.probes.linux import numa
from hawkeye_mem.probes.linux.cgroups import Cgroups
from hawkeye_mem.sample import Memory

_ARCSTATS = "/proc/spl/kstat/zfs/arcstats"
_STRICT_OVERCOMMIT = 2
# /proc/meminfo: `MemAvailable:    1908736 kB`
_MEMINFO_LINE = re.compile(r"^([\w()]+):[ \t]+([0-9]{1,20})(?!\S)", re.MULTILINE)


@attr.frozen
class Bounds:
    """What else there is to read on this machine. It seldom changes, so the look each second reuses it."""

    cgroup_limits_mib: Mapping[str, int] = attr.Factory(dict)
    strict_overcommit: bool = False
    has_zfs: bool = False
    numa_nodes: tuple[int, ...] = ()  # empty where the jobs may use all


def find_bounds(
    files: Files,
    cgroups: Cgroups,
    cgroup: str | None,
    job_parents: Collection[str] = (),
    pid: int | None = None,
) -> Bounds:
    """`cgroup` and `pid` are the startd's. Its jobs can have `job_parents` beside that cgroup."""
    places = [cgroup, *job_parents] if cgroup else []
    limits_mib = {name: mib for place in places for name, mib in cgroups.limits_mib(place).items()}
    if cgroups.has_virtual_meminfo and "/" not in limits_mib and cgroups.use("/"):
        limits_mib["/"] = (field(files.read("/proc/meminfo"), "MemTotal") or 0) // 1024
    return Bounds(
        cgroup_limits_mib=limits_mib,
        strict_overcommit=number(files.read("/proc/sys/vm/overcommit_memory")) == _STRICT_OVERCOMMIT,
        has_zfs=not cgroups.has_virtual_meminfo and files.exists(_ARCSTATS),
        numa_nodes=numa.confining_nodes(files, _allowed_nodes(files, cgroups, places, pid)),
    )


def _allowed_nodes(files: Files, cgroups: Cgroups, places: Collection[str], pid: int | None) -> Iterator[str]:
    yield numa.allowed_list(files.read(f"/proc/{pid}/status")) or numa.allowed_list(
        files.read("/proc/self/status")
    )
    for place in places:
        yield cgroups.read(place, "cpuset.mems.effective")


def read_memory(files: Files, cgroups: Cgroups, bounds: Bounds) -> Memory:
    meminfo = files.read("/proc/meminfo")
    kib = {key: int(value) for key, value in _MEMINFO_LINE.findall(whole_lines(meminfo))}

    def mib(key: str) -> int | None:
        return kib[key] // 1024 if key in kib else None

    def sum_mib(*keys: str) -> int:
        return sum(kib.get(key, 0) for key in keys) // 1024

    def difference_mib(whole: str, part: str) -> int | None:
        return max(0, kib[whole] - kib[part]) // 1024 if whole in kib and part in kib else None

    # Only a MemAvailable that is 0 or missing has to be judged against the kernel's own reserve.
    min_free_kib = 0 if kib.get("MemAvailable") else number(files.read("/proc/sys/vm/min_free_kbytes"))
    file_mib = max(0, sum_mib("Cached", "Buffers") - sum_mib("Shmem"))
    file_lists_mib = sum_mib("Active(file)", "Inactive(file)")
    # MADV_FREE moves pages from the anonymous lists to the file lists, and they stay in AnonPages.
    unlisted_mib = sum_mib("AnonPages", "Shmem") - sum_mib("Active(anon)", "Inactive(anon)")
    memory = Memory(
        total_mib=mib("MemTotal"),
        free_mib=mib("MemFree"),
        reported_available_mib=mib("MemAvailable"),
        min_free_mib=(min_free_kib or 0) // 1024,
        cache_mib=max(0, sum_mib("Cached", "Buffers", "SReclaimable") - sum_mib("Shmem")),
        anonymous_mib=mib("AnonPages"),
        shared_mib=sum_mib("Shmem"),
        huge_pages_mib=mib("Hugetlb") or kib.get("HugePages_Total", 0) * kib.get("Hugepagesize", 0) // 1024,
        kernel_mib=sum_mib("SUnreclaim", "KernelStack", "PageTables", "Percpu"),
        swap_total_mib=mib("SwapTotal"),
        swap_used_mib=difference_mib("SwapTotal", "SwapFree"),
        commit_room_mib=difference_mib("CommitLimit", "Committed_AS") if bounds.strict_overcommit else None,
        cut_short=meminfo != whole_lines(meminfo),
        lazy_mib=max(0, min(file_lists_mib - file_mib, unlisted_mib)),
    )
    if bounds.has_zfs:
        memory = _with_zfs(memory, files.read(_ARCSTATS))
    if bounds.cgroup_limits_mib:
        memory = _with_cgroups(memory, cgroups, bounds.cgroup_limits_mib, sum_mib("SReclaimable"))
    if bounds.numa_nodes:
        memory = _with_numa(memory, numa.read_nodes_mib(files, bounds.numa_nodes))
    return memory


def _with_cgroups(memory: Memory, cgroups: Cgroups, limits_mib: Mapping[str, int], slab_mib: int) -> Memory:
    memory = attr.evolve(memory, cgroup_limit_mib=min(limits_mib.values()))
    rooms_mib = {}
    for cgroup, limit_mib in limits_mib.items():
        held_mib = cgroups.unreclaimable_mib(cgroup)
        if held_mib is None:
            return memory
        if cgroups.v1:
            kernel_mib = (number(cgroups.read(cgroup, "memory.kmem.usage_in_bytes")) or 0) // MIB
            droppable_mib = _droppable_mib(kernel_mib, slab_mib, memory.kernel_mib)
            use = cgroups.use(cgroup) if droppable_mib else None
            held_mib = max(held_mib - droppable_mib, use.rss_mib if use else 0)
        rooms_mib[cgroup] = max(0, limit_mib - held_mib)
    tightest = min(rooms_mib, key=rooms_mib.__getitem__)
    return attr.evolve(memory, cgroup_room_mib=rooms_mib[tightest], tightest_cgroup=tightest)


def _droppable_mib(charged_mib: int, reclaimable_mib: int, unreclaimable_mib: int) -> int:
    """V1 does not say how much of a cgroup's kernel memory is cache, so the machine's totals decide."""
    if charged_mib > reclaimable_mib:
        return min(reclaimable_mib, max(0, charged_mib - unreclaimable_mib))
    return charged_mib * reclaimable_mib // max(1, reclaimable_mib + unreclaimable_mib)


def _with_numa(memory: Memory, nodes_mib: tuple[int, int] | None) -> Memory:
    if nodes_mib is None or not memory.total_mib:
        return memory
    total_mib, room_mib = nodes_mib
    # Each node has its share of the watermarks that MemAvailable leaves out.
    unused_mib = (memory.free_mib or 0) + memory.cache_mib
    kept_mib = max(0, unused_mib - (memory.reported_available_mib or unused_mib))
    room_mib = max(0, room_mib - kept_mib * total_mib // memory.total_mib)
    return attr.evolve(memory, numa_total_mib=total_mib, numa_room_mib=room_mib)


def _with_zfs(memory: Memory, arcstats: str) -> Memory:
    # `c_min   4    8589934592`, the size below which the cache will not shrink
    found = dict(re.findall(r"^(size|c_min) +[0-9] +([0-9]{1,20})$", arcstats, re.MULTILINE))
    size_mib = int(found.get("size", 0)) // MIB
    floor_mib = int(found["c_min"]) // MIB if "c_min" in found else size_mib
    # In a container the cache is the host's, and has no place in the RAM that we see. Part of it is slab.
    if (
        size_mib
        > (memory.unaccounted_mib or 0) + memory.kernel_mib + memory.cache_mib + (memory.total_mib or 0) // 20
    ):
        return memory
    return attr.evolve(memory, zfs_mib=size_mib, zfs_reclaimable_mib=max(0, size_mib - floor_mib))
