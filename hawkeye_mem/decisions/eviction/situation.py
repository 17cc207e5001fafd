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
from hawkeye_mem.sample import Sample, Slot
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
    halted: Collection[str] = ()  # the slots whose jobs are suspended, by us or by anyone else
    leaving_mib: int = 0  # of those jobs: still in RAM, and with a place in swap
    returning_mib: int = 0  # of the running jobs: in swap

    def with_halted(self, names: Collection[str]) -> Situation:
        returning_mib = sum(self.swapped_mib(name) for name in self.tracks if name not in names)
        swappable = (self.tracks[name] for name in names if not self.tracks[name].why_not_swapped)
        leaving_mib = min(sum(track.used_mib for track in swappable), self.swap.room_mib + returning_mib)
        return self._replace(halted=names, leaving_mib=leaving_mib, returning_mib=returning_mib)

    def swapped_mib(self, slot_name: str) -> int:
        """What a job would bring back from swap. On a node that cannot pause, those pages count as cold."""
        return self.tracks[slot_name].swapped_mib if self.swap.is_usable else 0

    def size_mib(self, slot_name: str) -> int:
        return self.tracks[slot_name].used_mib + self.swapped_mib(slot_name)

    @property
    def available_mib(self) -> int:
        """What is available once the running jobs are wholly in RAM, and the halted ones are out of it."""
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
    def job_slots(self) -> list[Slot]:
        """The slots that run a job. A data slot only holds other jobs' input files."""
        return [slot for slot in self.sample.slots or () if slot.name in self.tracks and not slot.holds_data]

    @property
    def defended_mib(self) -> int:
        """What must stay available. Several lenders can grow at once, so a node that lends keeps more."""
        return self.thresholds.reserve_mib if self.lending.lent_mib else self.thresholds.floor_mib

    @property
    def spare_mib(self) -> int:
        return self.health.limit.mib - self.thresholds.reserve_mib - not_yet_used_mib(self.demands)

    @property
    def outside_growth_mib(self) -> int:
        """The most that other programs have grown since the start of any one job."""
        return max((self.outside_mib - each.outside_at_start_mib for each in self.tracks.values()), default=0)

    @property
    def outside_grew(self) -> bool:
        return self.outside_growth_mib >= self.thresholds.notable_mib
