"""Paging, reclaim and stall totals on Linux."""

from __future__ import annotations

import re

import attr

from hawkeye_mem.probes.files import MIB, Files, field, number, total, whole_lines
from hawkeye_mem.probes.linux.cgroups import Cgroups
from hawkeye_mem.sample import Counters

# Kernels before 4.8 count per zone. pgscan_direct_throttle is another thing.
# /proc/vmstat: `pgscan_kswapd 26034`
_SCANNED = re.compile(r"\npgscan_(?:kswapd|direct)(?:_dma|_dma32|_normal|_movable)? ([0-9]{1,20})(?!\S)")
# /proc/vmstat: `allocstall_normal 12`
_ALLOCATION_STALLS = re.compile(r"\nallocstall(?:_[a-z0-9]+)? ([0-9]{1,20})(?!\S)")
# /proc/pressure/memory: `some avg10=0.00 avg60=0.00 avg300=0.00 total=48213`
_STALLED = re.compile(r"^(some|full) .{0,100}total=([0-9]{1,20})(?!\S)", re.MULTILINE)
_V1_PAGES_PER_HIT = 32  # the least that the kernel sets out to reclaim each time


def read_counters(files: Files, page_bytes: int, steady_s: float) -> Counters:
    vmstat = whole_lines(files.read("/proc/vmstat"))
    stalled_s = _stalled_s(files.read("/proc/pressure/memory"))
    stalls = _ALLOCATION_STALLS.findall("\n" + vmstat)

    def mib(*pages: int | None) -> float | None:
        known = [count for count in pages if count is not None]
        return sum(known) * page_bytes / MIB if known else None

    return Counters(
        steady_s=steady_s,
        swapped_in_mib=mib(field(vmstat, "pswpin"), field(vmstat, "zswpin")),
        swapped_out_mib=mib(field(vmstat, "pswpout"), field(vmstat, "zswpout")),
        reread_mib=mib(field(vmstat, "workingset_refault_file"), field(vmstat, "workingset_refault")),
        scanned_mib=mib(*map(int, _SCANNED.findall("\n" + vmstat))),
        stalled_s=stalled_s.get("some"),
        oom_kills=field(vmstat, "oom_kill"),
        allocation_stalls=sum(map(int, stalls)) if stalls else None,
        all_stalled_s=stalled_s.get("full"),
    )


def read_cgroup_counters(cgroups: Cgroups, cgroup: str, page_bytes: int, steady_s: float) -> Counters:
    """The totals of a cgroup with all below it."""
    stat = whole_lines(cgroups.read(cgroup, "memory.stat"))

    def mib(*keys: str) -> float | None:
        """The first of them that this kernel has."""
        counts = (field(stat, f"total_{key}" if cgroups.v1 else key) for key in keys)
        return next((count * page_bytes / MIB for count in counts if count is not None), None)

    counters = Counters(
        steady_s=steady_s,
        # Before Linux 6.13 only the pages that come back are counted. Those have also gone out.
        swapped_in_mib=mib("pswpin", "workingset_refault_anon"),
        swapped_out_mib=mib("pswpout", "workingset_refault_anon"),
        reread_mib=mib("workingset_refault_file", "workingset_refault", "pgmajfault"),
        cgroup=cgroup,
    )
    if cgroups.v1:
        hits = [number(cgroups.read(cgroup, name)) for name in ("memory.failcnt", "memory.memsw.failcnt")]
        scanned_mib = sum(filter(None, hits)) * _V1_PAGES_PER_HIT * page_bytes / MIB
        return attr.evolve(
            counters,
            scanned_mib=None if hits[0] is None else scanned_mib,
            oom_kills=field(cgroups.read(cgroup, "memory.oom_control"), "oom_kill"),
        )

    # Unlike the others, this file leaves out what happens at the limits of the jobs below.
    own_events, events = cgroups.read(cgroup, "memory.events.local"), cgroups.read(cgroup, "memory.events")
    stalled_s = _stalled_s(cgroups.read(cgroup, "memory.pressure"))
    return attr.evolve(
        counters,
        scanned_mib=mib("pgscan", "pgscan_direct"),
        stalled_s=stalled_s.get("some"),
        all_stalled_s=stalled_s.get("full"),
        oom_kills=field(events, "oom_kill"),
        limit_ooms=total(events, "oom") - total(own_events, "oom") if own_events else None,
        limit_hits=total(own_events, "max", "high") + total(stat, "pgscan_kswapd") if own_events else None,
    )


def _stalled_s(pressure: str) -> dict[str, float]:
    """The totals, since the kernel's own averages take 30 s to forget."""
    return {kind: int(total_us) / 1e6 for kind, total_us in _STALLED.findall(pressure)}
