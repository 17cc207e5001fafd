"""Memory cgroups, v1 and v2."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hawkeye_mem.probes.files import MIB, Files, field, number, total, whole_lines
from hawkeye_mem.sample import Use

_V1_NO_LIMIT_BYTES = 2**62  # v1 spells "max" as the largest multiple of a page


class Cgroups:
    """The hierarchy that has the memory controller. A cgroup is a path as in /proc/PID/cgroup."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.v1 = _v1_path(files.read("/proc/self/cgroup")) is not None
        self._top, self._mount = _find_mount(files.read("/proc/self/mountinfo"), self.v1)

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
        return limits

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
        )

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
        if not contains(self._top, cgroup) or ".." in cgroup.split("/"):
            return None
        return (self._mount + cgroup[len(self._top.rstrip("/")) :]).rstrip("/")


def lineage(cgroup: str) -> Iterator[str]:
    """From the root down to the cgroup itself. Real trees are far less than 32 deep."""
    parts = [part for part in cgroup.split("/") if part][:32]
    return ("/" + "/".join(parts[:depth]) for depth in range(len(parts) + 1))


def contains(outer: str, inner: str) -> bool:
    return (inner + "/").startswith(outer.rstrip("/") + "/")


def _v1_path(text: str) -> str | None:
    match = re.search(r"^[0-9]+:(?:[^:\n]*,)?memory(?:,[^:\n]*)?:(/.*)$", text, re.MULTILINE)
    return match[1] if match else None


def _find_mount(mountinfo: str, v1: bool) -> tuple[str, str]:
    """The topmost visible cgroup, and the folder at which it is mounted."""
    for line in mountinfo.splitlines():
        before, _, after = line.partition(" - ")
        place, kind = before.split(), after.split()
        if len(place) >= 5 and len(kind) >= 3:
            is_v1_memory = kind[0] == "cgroup" and "memory" in kind[2].split(",")
            is_wanted = is_v1_memory if v1 else kind[0] == "cgroup2"
            if is_wanted:
                return place[3], place[4]
    return "/", "/sys/fs/cgroup/memory" if v1 else "/sys/fs/cgroup"
