"""The machine's figure on Linux: /proc/meminfo, and the limits that can be tighter than it."""

from __future__ import annotations

import re
from collections.abc import Collection

import attr

from hawkeye_mem.probes.files import MIB, Files, field, fields, number, whole_lines
from hawkeye_mem.probes.linux import numa
from hawkeye_mem.probes.linux.cgroups import Cgroups, lineage
from hawkeye_mem.probes.linux.processes import is_root
from hawkeye_mem.sample import Memory

_ARCSTATS = "/proc/spl/kstat/zfs/arcstats"
_STRICT_OVERCOMMIT = 2
SWAPS = "/proc/swaps"
# `/dev/zram0   partition   8388604   1024   100`, with its size and its use in KiB
ZRAM_LINE = r"^(?:/dev)?/zram[0-9]+\s+\w+\s+[0-9]{1,15}\s+[0-9]{1,15}"


class MemoryProbe:
    def __init__(self, files: Files, cgroups: Cgroups, startd_pid: int | None, base_cgroup: str) -> None:
        self._files = files
        self._cgroups = cgroups
        self._startd_pid = startd_pid
        self._cgroup = cgroups.of_startd or cgroups.of_process("self")
        # Where HTCondor may put BASE_CGROUP: without root, only in or beside the daemons' own cgroup.
        parents = list(lineage(cgroups.of_startd)) if cgroups.of_startd and base_cgroup.strip("/") else []
        parents = parents if is_root(files, startd_pid) else parents[1:][-2:]
        self._bases = [f"{parent.rstrip('/')}/{base_cgroup.strip('/')}" for parent in parents]
        self._is_strict = False  # about overcommit
        self._has_zfs = False
        self._avoids_swap = False
        self._numa_nodes: tuple[int, ...] = ()  # empty where the jobs may use all
        self.limits_mib: dict[str, int] = {}  # by cgroup
        self._swap_limits_mib: dict[str, int] = {}

    def find_limits(self, job_parents: Collection[str]) -> None:
        """Read the limits on the jobs again. `job_parents` are the cgroups that hold the jobs' cgroups."""
        # Limits seldom change, so the glance each second reuses what we find here.
        files, cgroups = self._files, self._cgroups
        bases = [base for base in self._bases if not job_parents and cgroups.children(base) is not None]
        places = [self._cgroup, *sorted(job_parents), *bases[-1:]] if self._cgroup else []
        self.limits_mib = {name: mib for place in places for name, mib in cgroups.limits_mib(place).items()}
        if cgroups.has_virtual_meminfo and "/" not in self.limits_mib and cgroups.use("/"):
            self.limits_mib["/"] = (field(files.read("/proc/meminfo"), "MemTotal") or 0) // 1024
        above = (each for place in places for each in lineage(place))
        swap_limits = {each: cgroups.number(each, "memory.swap.max") for each in above if not cgroups.v1}
        self._swap_limits_mib = {
            each: limit // MIB for each, limit in swap_limits.items() if limit is not None
        }
        self._is_strict = number(files.read("/proc/sys/vm/overcommit_memory")) == _STRICT_OVERCOMMIT
        self._avoids_swap = number(files.read("/proc/sys/vm/swappiness")) == 0
        self._has_zfs = not cgroups.has_virtual_meminfo and files.exists(_ARCSTATS)
        cpusets = (cgroups.read(place, "cpuset.mems.effective") for place in places)
        self._numa_nodes = numa.confining_nodes(files, self._startd_pid, cpusets)

    def read(self) -> Memory:
        meminfo = self._files.read("/proc/meminfo")
        kib = fields(meminfo)

        def mib(key: str) -> int | None:
            return kib[key] // 1024 if key in kib else None

        def sum_mib(*keys: str) -> int:
            return sum(kib[key] for key in keys) // 1024

        def difference_mib(whole: str, part: str) -> int | None:
            return max(0, kib[whole] - kib[part]) // 1024 if whole in kib and part in kib else None

        # Only a MemAvailable that is 0 or missing has to be judged against the kernel's own reserve.
        min_free_kib = 0 if kib["MemAvailable"] else number(self._files.read("/proc/sys/vm/min_free_kbytes"))
        file_mib = max(0, sum_mib("Cached", "Buffers") - sum_mib("Shmem"))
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
            huge_pages_mib=mib("Hugetlb") or kib["HugePages_Total"] * kib["Hugepagesize"] // 1024,
            kernel_mib=sum_mib("SUnreclaim", "KernelStack", "PageTables", "Percpu"),
            swap_total_mib=mib("SwapTotal"),
            swap_used_mib=difference_mib("SwapTotal", "SwapFree"),
            commit_room_mib=difference_mib("CommitLimit", "Committed_AS") if self._is_strict else None,
            has_cgroup_v1=self._cgroups.v1,
            cut_short=meminfo != whole_lines(meminfo),
            lazy_mib=max(0, min(sum_mib("Active(file)", "Inactive(file)") - file_mib, unlisted_mib)),
        )
        if memory.swap_total_mib:
            memory = self._with_disk_swap(memory, memory.swap_total_mib)
        if self._has_zfs:
            memory = _with_zfs(memory, self._files.read(_ARCSTATS))
        if self.limits_mib:
            memory = self._with_cgroups(memory, sum_mib("SReclaimable"))
        if self._numa_nodes:
            memory = numa.with_nodes(memory, self._files, self._numa_nodes)
        return memory

    def _with_disk_swap(self, memory: Memory, total_mib: int) -> Memory:
        devices = [line.split() for line in re.findall(ZRAM_LINE, self._files.read(SWAPS), re.MULTILINE)]
        zram_mib = sum(int(device[2]) for device in devices) // 1024
        used_mib = (memory.swap_used_mib or 0) - sum(int(device[3]) for device in devices) // 1024
        size_mib, free_mib = total_mib - zram_mib, total_mib - zram_mib - used_mib
        for cgroup, limit_mib in self._swap_limits_mib.items():
            charged_mib = (self._cgroups.number(cgroup, "memory.swap.current") or 0) // MIB
            size_mib, free_mib = min(size_mib, limit_mib), min(free_mib, limit_mib - charged_mib)
        return attr.evolve(
            memory,
            disk_swap_mib=size_mib,
            disk_swap_free_mib=max(0, free_mib),
            zram_mib=zram_mib,
            avoids_swap=self._avoids_swap,
        )

    def _with_cgroups(self, memory: Memory, slab_mib: int) -> Memory:
        memory = attr.evolve(memory, cgroup_limit_mib=min(self.limits_mib.values()))
        rooms_mib = {}
        for cgroup, limit_mib in self.limits_mib.items():
            kernel = self._cgroups.number(cgroup, "memory.kmem.usage_in_bytes") if self._cgroups.v1 else None
            droppable_mib = _droppable_mib((kernel or 0) // MIB, slab_mib, memory.kernel_mib)
            held_mib = self._cgroups.unreclaimable_mib(cgroup, droppable_mib)
            if held_mib is None:
                return memory
            rooms_mib[cgroup] = max(0, limit_mib - held_mib)
        tightest = min(rooms_mib, key=rooms_mib.__getitem__)
        return attr.evolve(memory, cgroup_room_mib=rooms_mib[tightest], tightest_cgroup=tightest)


def _droppable_mib(charged_mib: int, reclaimable_mib: int, unreclaimable_mib: int) -> int:
    """An estimate of the cache in a v1 cgroup's kernel memory, from the machine's totals."""
    if charged_mib > reclaimable_mib:
        return min(reclaimable_mib, max(0, charged_mib - unreclaimable_mib))
    return charged_mib * reclaimable_mib // max(1, reclaimable_mib + unreclaimable_mib)


def _with_zfs(memory: Memory, arcstats: str) -> Memory:
    # `c_min   4    8589934592`, the size below which the cache will not shrink
    found = dict(re.findall(r"^(size|c_min) +[0-9] +([0-9]{1,20})$", arcstats, re.MULTILINE))
    size_mib = int(found.get("size", 0)) // MIB
    floor_mib = int(found["c_min"]) // MIB if "c_min" in found else size_mib
    # In a container the cache is the host's, and has no place in the RAM that we see. Part of it is slab.
    place_mib = (memory.unaccounted_mib or 0) + memory.kernel_mib + memory.cache_mib
    if size_mib > place_mib + (memory.total_mib or 0) // 20:
        return memory
    return attr.evolve(memory, zfs_mib=size_mib, zfs_reclaimable_mib=max(0, size_mib - floor_mib))
