"""What the rules of eviction are given."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.health.pressure import Pressure, Window
from hawkeye_mem.decisions.health.starvation import Health
from hawkeye_mem.decisions.health.thresholds import Thresholds
from hawkeye_mem.decisions.jobs.tracks import Jobs, Track
from hawkeye_mem.decisions.room.lending import Lending
from hawkeye_mem.decisions.room.set_aside import Demand, not_yet_used_mib
from hawkeye_mem.decisions.room.swap import Swap
from hawkeye_mem.sample import Sample
from hawkeye_mem.settings import Settings


class Situation(NamedTuple):
    sample: Sample
    settings: Settings
    health: Health
    outside_mib: int  # held by all but the jobs
    window: Window
    pressure: Pressure
    jobs: Jobs
    lending: Lending
    demands: Sequence[Demand]
    swap: Swap
    paused: Collection[str] = ()  # by slot name
    leaving_mib: int = 0  # of paused jobs: still in RAM, and with a place in swap
    returning_mib: int = 0  # of running jobs: in swap

    def with_paused(self, names: Collection[str]) -> Situation:
        returning_mib = sum(self.swapped_mib(name) for name in self.tracks if name not in names)
        resident_mib = sum(self.tracks[name].used_mib for name in names)
        leaving_mib = min(resident_mib, self.swap.room_mib + returning_mib)
        return self._replace(paused=names, leaving_mib=leaving_mib, returning_mib=returning_mib)

    def swapped_mib(self, slot_name: str) -> int:
        """What a job would bring back. Without pauses, what is in swap is taken to be cold."""
        use = (self.sample.jobs or {}).get(slot_name)
        if use is None or not self.settings.pauses:
            return 0
        mib = use.certain_with_swap_mib - use.certain_mib
        return mib if use.limit_mib is None else max(0, min(mib, use.limit_mib - use.certain_mib))

    def size_mib(self, slot_name: str) -> int:
        return self.tracks[slot_name].used_mib + self.swapped_mib(slot_name)

    @property
    def available_mib(self) -> int:
        """Once the running jobs are wholly in RAM, and the paused ones are out of it."""
        return self.health.limit.mib + self.leaving_mib - self.returning_mib

    @property
    def thresholds(self) -> Thresholds:
        return self.health.thresholds

    @property
    def steady_s(self) -> float:
        return self.sample.counters.steady_s

    @property
    def tracks(self) -> Mapping[str, Track]:
        return self.jobs.running

    @property
    def defended_mib(self) -> int:
        """Several lenders can grow at once, so a node that lends defends its whole reserve."""
        return self.thresholds.reserve_mib if self.lending.lent_mib else self.thresholds.floor_mib

    @property
    def spare_mib(self) -> int:
        return self.health.limit.mib - self.thresholds.reserve_mib - not_yet_used_mib(self.demands)

    def outside_grew_under(self, track: Track) -> bool:
        return self.outside_mib - track.outside_at_start_mib >= self.thresholds.notable_mib

    @property
    def outside_growth_mib(self) -> int:
        """The most that other programs have grown under any one job."""
        return max((self.outside_mib - each.outside_at_start_mib for each in self.tracks.values()), default=0)

    @property
    def outside_grew(self) -> bool:
        return self.outside_growth_mib >= self.thresholds.notable_mib
