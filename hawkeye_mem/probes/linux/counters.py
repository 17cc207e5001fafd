"""Paging, reclaim and stall totals on Linux."""

from __future__ import annotations

import re
from collections.abc import Mapping

import attr

from hawkeye_mem.probes.files import MIB, Files, field, fields
from hawkeye_mem.probes.linux.cgroups import Cgroups
from hawkeye_mem.sample import Counters

# Kernels before 4.8 count per zone, in /proc/vmstat. pgscan_direct_throttle is another thing.
_ZONES = ("", "_dma", "_dma32", "_normal", "_movable")
# Pages that go to disk, into zswap, or nowhere since they hold only zeros.
_SWAPPED_IN = ("pswpin", "zswpin", "swpin_zero")
_SWAPPED_OUT = ("pswpout", "zswpout", "swpout_zero")
# /proc/pressure/memory: `some avg10=0.00 avg60=0.00 avg300=0.00 total=48213`
_STALLED = re.compile(r"^(some|full) .{0,100}total=([0-9]{1,20})(?!\S)", re.MULTILINE)
_V1_PAGES_PER_HIT = 32  # the least that the kernel sets out to reclaim each time


class CounterProbe:
    def __init__(self, files: Files, cgroups: Cgroups, page_bytes: int) -> None:
        self._files = files
        self._cgroups = cgroups
        self._page_bytes = page_bytes
        self.last = Counters(0)

    def read(self, steady_s: float, tightest_cgroup: str | None) -> Counters:
        vmstat = fields(self._files.read("/proc/vmstat"))
        stalled_s = _stalled_s(self._files.read("/proc/pressure/memory"))
        stalls = [count for key, count in vmstat.items() if key.startswith("allocstall")]
        scanned = (f"pgscan_{by}{zone}" for by in ("kswapd", "direct") for zone in _ZONES)
        limit_ooms = self.last.limit_ooms
        if vmstat.get("oom_kill") != self.last.oom_kills:  # it takes a look at each top cgroup
            limit_ooms = self._cgroups.limit_ooms()
        self.last = Counters(
            steady_s=steady_s,
            swapped_in_mib=self._mib(vmstat, *_SWAPPED_IN),
            swapped_out_mib=self._mib(vmstat, *_SWAPPED_OUT),
            reread_mib=self._mib(vmstat, "workingset_refault_file", "workingset_refault"),
            scanned_mib=self._mib(vmstat, *scanned),
            stalled_s=stalled_s.get("some"),
            all_stalled_s=stalled_s.get("full"),
            oom_kills=vmstat.get("oom_kill"),
            limit_ooms=limit_ooms,
            allocation_stalls=sum(stalls) if stalls else None,
            inside=self._inside(tightest_cgroup, steady_s) if tightest_cgroup else None,
        )
        return self.last

    def _inside(self, cgroup: str, steady_s: float) -> Counters:
        """The totals of a cgroup with all below it."""
        cgroups, stat = self._cgroups, self._cgroups.stat(cgroup)

        def first_mib(*keys: str) -> float | None:
            return next((self._mib(stat, key) for key in keys if key in stat), None)

        # Before Linux 6.13 only the pages that come back are all counted. Those have also gone out.
        refaults = () if "pswpin" in stat else ("workingset_refault_anon",)
        counters = Counters(
            steady_s=steady_s,
            swapped_in_mib=self._mib(stat, *(refaults or _SWAPPED_IN)),
            swapped_out_mib=self._mib(stat, *(refaults or _SWAPPED_OUT)),
            reread_mib=first_mib("workingset_refault_file", "workingset_refault", "pgmajfault"),
            cgroup=cgroup,
        )
        if cgroups.v1:
            hits = cgroups.number(cgroup, "memory.failcnt")
            swap_hits = cgroups.number(cgroup, "memory.memsw.failcnt") or 0
            mib_per_hit = _V1_PAGES_PER_HIT * self._page_bytes / MIB
            return attr.evolve(
                counters,
                scanned_mib=None if hits is None else (hits + swap_hits) * mib_per_hit,
                oom_kills=field(cgroups.read(cgroup, "memory.oom_control"), "oom_kill"),
            )

        events = fields(cgroups.read(cgroup, "memory.events"))
        own = fields(cgroups.read(cgroup, "memory.events.local"))  # without those at the jobs' own limits
        stalled_s = _stalled_s(cgroups.read(cgroup, "memory.pressure"))
        return attr.evolve(
            counters,
            scanned_mib=first_mib("pgscan", "pgscan_direct"),
            stalled_s=stalled_s.get("some"),
            all_stalled_s=stalled_s.get("full"),
            oom_kills=events.get("oom_kill"),
            limit_ooms=events["oom"] - own["oom"] if own else None,
            limit_hits=own["max"] + own["high"] + stat["pgscan_kswapd"] if own else None,
        )

    def _mib(self, pages: Mapping[str, int], *keys: str) -> float | None:
        """The sum of these counters of pages, as far as this kernel has them. None if it has none."""
        known = [pages[key] for key in keys if key in pages]
        return sum(known) * self._page_bytes / MIB if known else None


def _stalled_s(pressure: str) -> dict[str, float]:
    """The total time of each kind of stall, from the text of a pressure file."""
    # The kernel's own averages take 30 s to forget a stall.
    return {kind: int(total_us) / 1e6 for kind, total_us in _STALLED.findall(pressure)}
