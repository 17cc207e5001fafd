"""Memory cgroups, v1 and v2."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hawkeye_mem.probes.files import MIB, Files, field, number, total, whole_lines
from hawkeye_mem.probes.linux.processes import MAX_PROCESSES, numbers_in
from hawkeye_mem.sample import Use

_V1_NO_LIMIT_BYTES = 2**62  # v1 spells "max" as the largest multiple of a page
_USUAL_MOUNT = "/sys/fs/cgroup"
_KERNEL_FILE = re.compile(
    r"(cgroup|memory|cpu|cpuset|io|irq|pids|hugetlb|rdma|misc|dmem)\.|(tasks|notify_on_release)$"
)


class Cgroups:
    """The hierarchy that has the memory controller. A cgroup is a path as in /proc/PID/cgroup."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.v1 = _v1_path(files.read("/proc/self/cgroup")) is not None
        mountinfo = files.read("/proc/self/mountinfo")
        self._mounts = _find_mounts(mountinfo, self.v1)
        self._top = min((top for top, _ in self._mounts), key=len)
        # LXC shows a container's limit only there.
        self.has_virtual_meminfo = bool(re.search(r" /proc/meminfo .* - fuse\.lxcfs ", mountinfo))

    def of_process(self, pid: int | str) -> str | None:
        text = self._files.read(f"/proc/{pid}/cgroup")
        if self.v1:
            return _v1_path(text)
        match = re.search(r"^0::(/.*)$", text, re.MULTILINE)
        return match[1] if match else None

    def read(self, cgroup: str, name: str) -> str:
        folder = self._folder(cgroup)
        return self._files.read(f"{folder}/{name}") if folder else ""

    def children(self, cgroup: str) -> list[str] | None:
        folder = self._folder(cgroup)
        return self._files.names(folder) if folder else None

    def has_memory_controller(self) -> bool:
        return self.v1 or "memory" in self.read(self._top, "cgroup.controllers").split()

    def limits_mib(self, cgroup: str) -> dict[str, int]:
        """The limits on this cgroup and its ancestors, by cgroup."""
        limits = {}
        for ancestor in lineage(cgroup):
            names = ("memory.limit_in_bytes",) if self.v1 else ("memory.max", "memory.high")
            found = (number(self.read(ancestor, name)) for name in names)
            real = [limit for limit in found if limit is not None and limit < _V1_NO_LIMIT_BYTES]
            if real:
                limits[ancestor] = min(real) // MIB
        return limits | self._hidden_limit_mib(cgroup, limits) if self.v1 else limits

    def _hidden_limit_mib(self, cgroup: str, seen_mib: dict[str, int]) -> dict[str, int]:
        """A v1 limit above the mounted part. All that can be charged to it is our topmost cgroup."""
        visible = [ancestor for ancestor in lineage(cgroup) if self._folder(ancestor)]
        stats = (self.read(ancestor, "memory.stat") for ancestor in reversed(visible))
        limit = field(next(filter(None, stats), ""), "hierarchical_memory_limit")
        if (
            limit is None
            or limit >= _V1_NO_LIMIT_BYTES
            or any(mib <= limit // MIB for mib in seen_mib.values())
        ):
            return {}
        return {visible[0]: limit // MIB}

    def members(self, cgroup: str) -> list[int]:
        """The processes in a cgroup and below it."""
        pids, waiting = [], [cgroup]
        while waiting:
            parent = waiting.pop()
            pids += numbers_in(self.read(parent, "cgroup.procs").split())
            names = (name for name in self.children(parent) or () if not _KERNEL_FILE.match(name))
            waiting += (f"{parent.rstrip('/')}/{name}" for name in names)
        if pids:
            return pids
        everyone = numbers_in(self._files.names("/proc"))[:MAX_PROCESSES]
        return [pid for pid in everyone if contains(cgroup, self.of_process(pid) or "")]

    def unreclaimable_mib(self, cgroup: str) -> int | None:
        """What counts against the cgroup's limit and cannot simply be dropped."""
        stat = whole_lines(self.read(cgroup, "memory.stat"))
        held = self._anonymous_and_shared(stat)
        if held is None:
            return None
        if self.v1:
            charged = number(self.read(cgroup, "memory.usage_in_bytes"))
            cache = total(stat, "total_active_file", "total_inactive_file")
        else:
            charged = number(self.read(cgroup, "memory.current"))
            cache = total(stat, "active_file", "inactive_file", "slab_reclaimable")
        return max(sum(held), (charged or 0) - cache) // MIB

    def use(self, cgroup: str) -> Use | None:
        """The memory of a cgroup with all below it."""
        stat = whole_lines(self.read(cgroup, "memory.stat"))
        held = self._anonymous_and_shared(stat)
        if held is None:
            return None
        if self.v1:
            swap = field(stat, "total_swap")
        else:
            swap = number(self.read(cgroup, "memory.swap.current"))
            if swap is not None:
                swap = max(0, swap - total(stat, "swapcached"))  # those pages are in RAM as well
        return Use(
            rss_mib=sum(held) // MIB,
            shared_mib=held[1] // MIB,
            swap_mib=None if swap is None else swap // MIB,
            certain_mib=sum(held) // MIB,
            certain_with_swap_mib=(sum(held) + (swap or 0)) // MIB,
            exact=True,
            lazy_mib=min(held[0], self._lazy_bytes(stat, held[1])) // MIB,
        )

    def _lazy_bytes(self, stat: str, shared: int) -> int:
        """MADV_FREE moves pages to the lists of file pages, where they show as a surplus."""
        names = ("total_cache", "total_active_file", "total_inactive_file")
        files, *lists = names if self.v1 else ("file", "active_file", "inactive_file")
        file_bytes = field(stat, files)
        return 0 if file_bytes is None else max(0, total(stat, *lists) - max(0, file_bytes - shared))

    def limit_ooms(self) -> int | None:
        """How often a cgroup has run out at its own limit. Each counts for all below it, but the root."""
        names = () if self.v1 else self.children(self._top) or ()
        events = (self.read(f"{self._top.rstrip('/')}/{name}", "memory.events") for name in names)
        counts = [count for text in events if (count := field(text, "oom")) is not None]
        return sum(counts) if counts else None

    def _anonymous_and_shared(self, stat: str) -> tuple[int, int] | None:
        anonymous = field(stat, "total_rss" if self.v1 else "anon")
        return None if anonymous is None else (anonymous, total(stat, "total_shmem" if self.v1 else "shmem"))

    def _folder(self, cgroup: str) -> str | None:
        """None for a cgroup outside the mounted part, as seen from a container."""
        if ".." not in cgroup.split("/"):
            for top, place in self._mounts:
                if contains(top, cgroup):
                    return (place + cgroup[len(top.rstrip("/")) :]).rstrip("/")
        return None


def lineage(cgroup: str) -> Iterator[str]:
    """From the root down to the cgroup itself. Real trees are far less than 32 deep."""
    parts = [part for part in cgroup.split("/") if part][:32]
    return ("/" + "/".join(parts[:depth]) for depth in range(len(parts) + 1))


def contains(outer: str, inner: str) -> bool:
    return (inner + "/").startswith(outer.rstrip("/") + "/")


def _v1_path(text: str) -> str | None:
    match = re.search(r"^[0-9]+:(?:[^:\n]*,)?memory(?:,[^:\n]*)?:(/.*)$", text, re.MULTILINE)
    return match[1] if match else None


def _find_mounts(mountinfo: str, v1: bool) -> list[tuple[str, str]]:
    """Each mount's topmost cgroup and its folder, the usual folder first."""
    tops = {}
    # /proc/self/mountinfo: `30 25 0:25 / /sys/fs/cgroup rw,relatime shared:4 - cgroup2 cgroup2 rw`
    for line in mountinfo.splitlines():
        before, _, after = line.partition(" - ")
        place, kind = before.split(), after.split()
        if len(place) >= 5 and len(kind) >= 3:
            is_v1_memory = kind[0] == "cgroup" and "memory" in kind[2].split(",")
            is_wanted = is_v1_memory if v1 else kind[0] == "cgroup2"
            if is_wanted:
                tops[_unescaped(place[4])] = _unescaped(place[3])  # a later mount hides an earlier one
    folders = sorted(tops, key=lambda folder: not folder.startswith(_USUAL_MOUNT))
    # A top outside our cgroup namespace, such as /../.., gives no way to our own cgroups.
    mounts = [(tops[folder], folder) for folder in folders]
    return (
        [mount for mount in mounts if "/.." not in mount[0]]
        or mounts
        or [("/", _USUAL_MOUNT + "/memory" * v1)]
    )


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-3][0-7]{2})", lambda match: chr(int(match[1], 8)), path)
