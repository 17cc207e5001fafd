"""Paging, reclaim and stall totals on Linux."""

from __future__ import annotations

import re

from hawkeye_mem.probes.files import MIB, Files, field, whole_lines
from hawkeye_mem.sample import Counters

# Kernels before 4.8 count per zone. pgscan_direct_throttle is another thing.
# /proc/vmstat: `pgscan_kswapd 26034`
_SCANNED = re.compile(r"\npgscan_(?:kswapd|direct)(?:_dma|_dma32|_normal|_movable)? ([0-9]{1,20})(?!\S)")
# /proc/vmstat: `allocstall_normal 12`
_ALLOCATION_STALLS = re.compile(r"\nallocstall(?:_[a-z0-9]+)? ([0-9]{1,20})(?!\S)")
# /proc/pressure/memory: `some avg10=0.00 avg60=0.00 avg300=0.00 total=48213`
_STALLED = re.compile(r"some .{0,100}total=([0-9]{1,20})(?!\S)")


def read_counters(files: Files, page_bytes: int, steady_s: float) -> Counters:
    vmstat = whole_lines(files.read("/proc/vmstat"))
    # The total, since the kernel's own averages take 30 s to forget.
    stalled_us = _STALLED.match(files.read("/proc/pressure/memory"))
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
        stalled_s=int(stalled_us[1]) / 1e6 if stalled_us else None,
        oom_kills=field(vmstat, "oom_kill"),
        allocation_stalls=sum(map(int, stalls)) if stalls else None,
    )
