"""What the rules of eviction are given."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.health.pressure import Pressure, Window
from hawkeye_mem.decisions.health.starvation import Health
from hawkeye_mem.decisions.health.thresholds import Thresholds
from hawkeye_mem.decisions.jobs.tracks import Jobs, Track
from hawkeye_mem.decisions.room.lending import Lending
from hawkeye_mem.decisions.room.set_aside import Demand, not_yet_used_mib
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

    @property
    def available_mib(self) -> int:
        return self.health.limit.mib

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
        return self.available_mib - self.thresholds.reserve_mib - not_yet_used_mib(self.demands)

    def outside_grew_under(self, track: Track) -> bool:
        return self.outside_mib - track.outside_at_start_mib >= self.thresholds.notable_mib

    @property
    def outside_growth_mib(self) -> int:
        """The most that other programs have grown under any one job."""
        return max((self.outside_mib - each.outside_at_start_mib for each in self.tracks.values()), default=0)

    @property
    def outside_grew(self) -> bool:
        return self.outside_growth_mib >= self.thresholds.notable_mib
