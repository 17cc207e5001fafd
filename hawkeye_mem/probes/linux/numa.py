"""The NUMA nodes to which a cpuset confines the jobs. Memory on the others is out of their reach."""

from __future__ import annotations

import re
from collections.abc import Iterable

from hawkeye_mem.probes.files import Files, field, total

_NODES = "/sys/devices/system/node"
_MOST_NODES = 1024  # the kernel's own limit


def confining_nodes(files: Files, allowed_lists: Iterable[str]) -> tuple[int, ...]:
    """The nodes that every list allows. Empty where those are all that have memory."""
    present = _nodes_in(files.read(f"{_NODES}/has_memory"))
    if len(present) < 2:
        return ()
    allowed = present.intersection(*filter(None, map(_nodes_in, allowed_lists)))
    return () if allowed == present else tuple(sorted(allowed))


def allowed_list(status: str) -> str:
    # /proc/PID/status: `Mems_allowed_list:\t0-1,4`
    match = re.search(r"^Mems_allowed_list:(.*)$", status, re.MULTILINE)
    return match[1] if match else ""


def read_nodes_mib(files: Files, nodes: Iterable[int]) -> tuple[int, int] | None:
    """Their size, and what is free or cache on them."""
    total_kib = room_kib = 0
    for node in nodes:
        # `Node 0 MemFree:  1048576 kB`
        meminfo = files.read(f"{_NODES}/node{node}/meminfo").replace(f"Node {node} ", "")
        size_kib, free_kib = field(meminfo, "MemTotal"), field(meminfo, "MemFree")
        if size_kib is None or free_kib is None:
            return None
        total_kib += size_kib
        room_kib += free_kib + total(meminfo, "Active(file)", "Inactive(file)", "SReclaimable")
    return total_kib // 1024, room_kib // 1024


def _nodes_in(text: str) -> set[int]:
    nodes: set[int] = set()
    for first, last in re.findall(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", text[:8192]):
        nodes.update(range(int(first), min(int(last or first), _MOST_NODES) + 1))
    return nodes
