"""Memory cgroups, v1 and v2."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from hawkeye_mem.probes.files import MIB, Files, field, fields, number
from hawkeye_mem.probes.linux.processes import MAX_PROCESSES, all_pids, pids_in
from hawkeye_mem.sample import Use

_V1_NO_LIMIT_BYTES = 2**62  # v1 spells "max" as the largest multiple of a page
_V1_FILES = {"memory.max": "memory.limit_in_bytes", "memory.current": "memory.usage_in_bytes"}
_V2_FIELDS = {"total_rss": "anon", "total_cache": "file"}  # the others only lose their prefix
USUAL_MOUNT = "/sys/fs/cgroup"
# /proc/self/mountinfo: `30 25 0:25 / /sys/fs/cgroup rw,relatime shared:4 - cgroup2 cgroup2 rw`
MOUNT = re.compile(r"^\S+ \S+ \S+ (/\S*) (/\S*) .*- (cgroup2?) \S+ (\S+)$", re.MULTILINE)
LXCFS_MEMINFO = re.compile(r" /proc/meminfo .* - fuse\.lxcfs ")
# /proc/PID/cgroup: `4:memory:/job_7`, or `0::/job_7`
_V1_PATH = re.compile(r"^[0-9]+:(?:[^:\n]*,)?memory(?:,[^:\n]*)?:(/.*)$", re.MULTILINE)
_V2_PATH = re.compile(r"^0::(/.*)$", re.MULTILINE)
_KERNEL_FILE = re.compile(
    r"(cgroup|memory|cpu|cpuset|io|irq|pids|hugetlb|rdma|misc|dmem)\.|(tasks|notify_on_release)$"
)


class Cgroups:
    """The hierarchy that has the memory controller. A cgroup is a path as in /proc/PID/cgroup."""

    def __init__(self, files: Files, startd_pid: int | None = None) -> None:
        self._files = files
        self.v1 = bool(_V1_PATH.search(files.read("/proc/self/cgroup")))
        mountinfo = files.read("/proc/self/mountinfo")
        self._mounts = _find_mounts(mountinfo, self.v1)
        self._top = min((top for top, _ in self._mounts), key=len)
        self.has_virtual_meminfo = bool(LXCFS_MEMINFO.search(mountinfo))  # LXC shows its limit only there
        # Under `hidepid` our own cgroup stands in for the startd's: a cron job is born in it.
        self.of_startd = (self.of_process(startd_pid) or self.of_process("self")) if startd_pid else None

    def of_process(self, pid: int | str) -> str | None:
        match = (_V1_PATH if self.v1 else _V2_PATH).search(self._files.read(f"/proc/{pid}/cgroup"))
        return match[1] if match else None

    def holds(self, cgroup: str, pid: int) -> bool:
        return contains(cgroup, self.of_process(pid) or "/")

    def read(self, cgroup: str, name: str) -> str:
        folder = self._folder(cgroup)
        return self._files.read(f"{folder}/{name}") if folder else ""

    def number(self, cgroup: str, name: str) -> int | None:
        """The number in one of the cgroup's files.

        Give the file's name in v2, where both versions have it.
        """
        return number(self.read(cgroup, _V1_FILES.get(name, name) if self.v1 else name))

    def stat(self, cgroup: str) -> Counter[str]:
        """The figures of memory.stat for a cgroup with all below it, by their names in v2."""
        stat = fields(self.read(cgroup, "memory.stat"))
        if not self.v1:
            return stat
        totals = (name for name in stat if name.startswith("total_"))
        return Counter({_V2_FIELDS.get(name, name.removeprefix("total_")): stat[name] for name in totals})

    def children(self, cgroup: str) -> list[str] | None:
        folder = self._folder(cgroup)
        return self._files.names(folder) if folder else None

    def has_memory_controller(self) -> bool:
        return self.v1 or "memory" in self.read(self._top, "cgroup.controllers").split()

    def limits_mib(self, cgroup: str) -> dict[str, int]:
        """The limits on this cgroup and its ancestors, by cgroup."""
        limits = {}
        for ancestor in lineage(cgroup):
            found = (self.number(ancestor, name) for name in ("memory.max", "memory.high"))
            real = [limit for limit in found if limit is not None and limit < _V1_NO_LIMIT_BYTES]
            if real:
                limits[ancestor] = min(real) // MIB
        if self.v1:
            # A limit may lie above the mounted part. All that can be charged to it is our topmost cgroup.
            visible = [ancestor for ancestor in lineage(cgroup) if self._folder(ancestor)]
            stats = (self.read(ancestor, "memory.stat") for ancestor in reversed(visible))
            limit = field(next(filter(None, stats), ""), "hierarchical_memory_limit")
            if limit is not None and limit // MIB < min(limits.values(), default=_V1_NO_LIMIT_BYTES // MIB):
                limits[visible[0]] = limit // MIB
        return limits

    def members(self, cgroup: str) -> list[int]:
        """The processes in a cgroup and below it."""
        pids = pids_in(self.read(each, "cgroup.procs") for each in self._subtree(cgroup))
        return pids or [pid for pid in all_pids(self._files)[:MAX_PROCESSES] if self.holds(cgroup, pid)]

    def _subtree(self, cgroup: str) -> Iterator[str]:
        waiting = [cgroup]
        while waiting:
            yield (parent := waiting.pop())
            names = (name for name in self.children(parent) or () if not _KERNEL_FILE.match(name))
            waiting += (f"{parent.rstrip('/')}/{name}" for name in names)

    def unreclaimable_mib(self, cgroup: str, kernel_cache_mib: int) -> int | None:
        """What counts against the cgroup's limit and cannot simply be dropped."""
        stat = self.stat(cgroup)
        if "anon" not in stat:
            return None
        cache = stat["active_file"] + stat["inactive_file"] + stat["slab_reclaimable"]
        charged = (self.number(cgroup, "memory.current") or 0) - cache - kernel_cache_mib * MIB
        return max(stat["anon"] + stat["shmem"], charged) // MIB

    def use(self, cgroup: str) -> Use | None:
        """The memory of a cgroup with all below it."""
        stat = self.stat(cgroup)
        if "anon" not in stat:
            return None
        swap = stat.get("swap") if self.v1 else self.number(cgroup, "memory.swap.current")
        if swap and not self.v1:
            swap = max(0, swap - stat["swapcached"])  # those pages are in RAM as well
        held = stat["anon"] + stat["shmem"]
        # MADV_FREE moves pages to the lists of file pages, where they show as a surplus.
        surplus = stat["active_file"] + stat["inactive_file"] - max(0, stat["file"] - stat["shmem"])
        limit = self.number(cgroup, "memory.max")
        limit = limit if limit is not None and limit < _V1_NO_LIMIT_BYTES else None
        return Use(
            rss_mib=held // MIB,
            shared_mib=stat["shmem"] // MIB,
            swap_mib=None if swap is None else swap // MIB,
            certain_mib=held // MIB,
            certain_with_swap_mib=(held + (swap or 0)) // MIB,
            exact=True,
            lazy_mib=min(stat["anon"], max(0, surplus)) // MIB if "file" in stat else 0,
            locked_mib=stat["unevictable"] // MIB,
            limit_mib=limit and limit // MIB,
            # V1 limits only RAM and swap together, which lets a job be paged out.
            may_swap=self.v1 or self.number(cgroup, "memory.swap.max") != 0,
        )

    def limit_ooms(self) -> int | None:
        """How often a cgroup has run out at its own limit. Each counts for all below it, but the root."""
        names = () if self.v1 else self.children(self._top) or ()
        events = (self.read(f"{self._top.rstrip('/')}/{name}", "memory.events") for name in names)
        counts = [count for text in events if (count := field(text, "oom")) is not None]
        return sum(counts) if counts else None

    def _folder(self, cgroup: str) -> str | None:
        """The cgroup's folder.

        None if the cgroup is outside the mounted part, as it can be in a container.
        """
        if ".." not in cgroup.split("/"):
            for top, place in self._mounts:
                if contains(top, cgroup):
                    return (place + cgroup[len(top.rstrip("/")) :]).rstrip("/")
        return None


def lineage(cgroup: str) -> Iterator[str]:
    """The root, each ancestor and the cgroup itself, in that order. It stops at a depth of 32."""
    parts = [part for part in cgroup.split("/") if part][:32]
    return ("/" + "/".join(parts[:depth]) for depth in range(len(parts) + 1))


def contains(outer: str, inner: str) -> bool:
    return (inner + "/").startswith(outer.rstrip("/") + "/")


def _find_mounts(mountinfo: str, v1: bool) -> list[tuple[str, str]]:
    """Each mount's topmost cgroup and its folder, the usual folder first."""
    tops = {}
    for top, folder, kind, options in MOUNT.findall(mountinfo):
        is_v1_memory = kind == "cgroup" and "memory" in options.split(",")
        if is_v1_memory if v1 else kind == "cgroup2":
            tops[_unescaped(folder)] = _unescaped(top)  # a later mount hides an earlier one
    folders = sorted(tops, key=lambda folder: not folder.startswith(USUAL_MOUNT))
    mounts = [(tops[folder], folder) for folder in folders]
    # A top outside our cgroup namespace, such as /../.., gives no way to our own cgroups.
    usable = [(top, folder) for top, folder in mounts if "/.." not in top]
    return usable or mounts or [("/", f"{USUAL_MOUNT}/memory" if v1 else USUAL_MOUNT)]


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-3][0-7]{2})", lambda match: chr(int(match[1], 8)), path)
