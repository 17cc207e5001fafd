"""The machine's figure on Linux: /proc/meminfo, and the limits that can be tighter than it."""

from __future__ import annotations

import re
from collections.abc import Mapping

import attr

from hawkeye_mem.probes.files import MIB, Files, number, whole_lines
from hawkeye_mem.probes.linux.cgroups import Cgroups
from hawkeye_mem.sample import Memory

_ARCSTATS = "/proc/spl/kstat/zfs/arcstats"
_STRICT_OVERCOMMIT = 2
# /proc/meminfo: `MemAvailable:    1908736 kB`
_MEMINFO_LINE = re.compile(r"^(\w+):[ \t]+([0-9]{1,20})(?!\S)", re.MULTILINE)


@attr.frozen
class Bounds:
    """What else there is to read on this machine. It seldom changes, so the look each second reuses it."""

    cgroup_limits_mib: Mapping[str, int] = attr.Factory(dict)
    strict_overcommit: bool = False
    has_zfs: bool = False


def find_bounds(files: Files, cgroups: Cgroups, cgroup: str | None) -> Bounds:
    return Bounds(
        cgroup_limits_mib=cgroups.limits_mib(cgroup) if cgroup else {},
        strict_overcommit=number(files.read("/proc/sys/vm/overcommit_memory")) == _STRICT_OVERCOMMIT,
        has_zfs=files.exists(_ARCSTATS),
    )


def read_memory(files: Files, cgroups: Cgroups, bounds: Bounds) -> Memory:
    meminfo = files.read("/proc/meminfo")
    kib = {key: int(value) for key, value in _MEMINFO_LINE.findall(whole_lines(meminfo))}

    def mib(key: str) -> int | None:
        return kib[key] // 1024 if key in kib else None

    def sum_mib(*keys: str) -> int:
        return sum(kib.get(key, 0) for key in keys) // 1024

    def difference_mib(whole: str, part: str) -> int | None:
        return max(0, kib[whole] - kib[part]) // 1024 if whole in kib and part in kib else None

    zfs_mib, zfs_floor_mib = _zfs_mib(files.read(_ARCSTATS)) if bounds.has_zfs else (0, 0)
    # Only a MemAvailable that is 0 or missing has to be judged against the kernel's own reserve.
    min_free_kib = 0 if kib.get("MemAvailable") else number(files.read("/proc/sys/vm/min_free_kbytes"))
    return Memory(
        total_mib=mib("MemTotal"),
        free_mib=mib("MemFree"),
        reported_available_mib=mib("MemAvailable"),
        min_free_mib=(min_free_kib or 0) // 1024,
        cache_mib=max(0, sum_mib("Cached", "Buffers", "SReclaimable") - sum_mib("Shmem")),
        anonymous_mib=mib("AnonPages"),
        shared_mib=sum_mib("Shmem"),
        huge_pages_mib=mib("Hugetlb") or kib.get("HugePages_Total", 0) * kib.get("Hugepagesize", 0) // 1024,
        kernel_mib=sum_mib("SUnreclaim", "KernelStack", "PageTables", "Percpu"),
        zfs_mib=zfs_mib,
        zfs_reclaimable_mib=max(0, zfs_mib - zfs_floor_mib),
        swap_total_mib=mib("SwapTotal"),
        swap_used_mib=difference_mib("SwapTotal", "SwapFree"),
        commit_room_mib=difference_mib("CommitLimit", "Committed_AS") if bounds.strict_overcommit else None,
        cgroup_limit_mib=min(bounds.cgroup_limits_mib.values(), default=None),
        cgroup_room_mib=_cgroup_room_mib(cgroups, bounds),
        cut_short=meminfo != whole_lines(meminfo),
    )


def _cgroup_room_mib(cgroups: Cgroups, bounds: Bounds) -> int | None:
    rooms_mib = []
    for cgroup, limit_mib in bounds.cgroup_limits_mib.items():
        held_mib = cgroups.unreclaimable_mib(cgroup)
        if held_mib is None:
            return None
        rooms_mib.append(max(0, limit_mib - held_mib))
    return min(rooms_mib, default=None)


def _zfs_mib(arcstats: str) -> tuple[int, int]:
    """The size of ZFS's cache, and the size below which it will not shrink."""
    found = dict(re.findall(r"^(size|c_min) +[0-9] +([0-9]{1,20})$", arcstats, re.MULTILINE))
    size = int(found.get("size", 0))
    return size // MIB, int(found.get("c_min", size)) // MIB
