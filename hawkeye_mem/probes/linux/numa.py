"""The NUMA nodes to which a cpuset confines the jobs. Memory on the others is out of their reach."""

from __future__ import annotations

import re
from collections.abc import Iterable

import attr

from hawkeye_mem.probes.files import Files, fields
from hawkeye_mem.sample import Memory

_NODES = "/sys/devices/system/node"
_MOST_NODES = 1024  # the kernel's own limit
# /proc/PID/status: `Mems_allowed_list:\t0-1,4`
_ALLOWED = re.compile(r"^Mems_allowed_list:(.*)$", re.MULTILINE)


def confining_nodes(files: Files, startd_pid: int | None, cpusets: Iterable[str]) -> tuple[int, ...]:
    """The nodes that the startd and every cpuset allow. Empty where those are all that have memory."""
    present = _nodes_in(files.read(f"{_NODES}/has_memory"))
    if len(present) < 2:
        return ()
    own = _ALLOWED.findall(files.read(f"/proc/{startd_pid}/status") or files.read("/proc/self/status"))
    allowed = present.intersection(*filter(None, map(_nodes_in, (*own, *cpusets))))
    return () if allowed == present else tuple(sorted(allowed))


def with_nodes(memory: Memory, files: Files, nodes: Iterable[int]) -> Memory:
    """The memory, with the size of these NUMA nodes and with what is free or cache on them."""
    total_kib = room_kib = 0
    for node in nodes:
        # `Node 0 MemFree:  1048576 kB`
        kib = fields(files.read(f"{_NODES}/node{node}/meminfo").replace(f"Node {node} ", ""))
        if "MemTotal" not in kib or "MemFree" not in kib or not memory.total_mib:
            return memory
        total_kib += kib["MemTotal"]
        room_kib += kib["MemFree"] + kib["Active(file)"] + kib["Inactive(file)"] + kib["SReclaimable"]
    # Each node has its share of the watermarks that MemAvailable leaves out.
    unused_mib = (memory.free_mib or 0) + memory.cache_mib
    kept_mib = max(0, unused_mib - (memory.reported_available_mib or unused_mib))
    room_mib = room_kib // 1024 - kept_mib * (total_kib // 1024) // (memory.total_mib or 1)
    return attr.evolve(memory, numa_total_mib=total_kib // 1024, numa_room_mib=max(0, room_mib))


def _nodes_in(text: str) -> set[int]:
    nodes: set[int] = set()
    for first, last in re.findall(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", text[:8192]):
        nodes.update(range(int(first), min(int(last or first), _MOST_NODES) + 1))
    return nodes
