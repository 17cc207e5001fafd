"""All that the sampler carries from one sample to the next."""

from __future__ import annotations

from collections.abc import Mapping

import attr

from hawkeye_mem.decisions.eviction.causes import Evictions
from hawkeye_mem.decisions.eviction.forecast import Level
from hawkeye_mem.decisions.health.limit import Limit
from hawkeye_mem.decisions.health.pressure import History
from hawkeye_mem.decisions.health.verdict import Verdict
from hawkeye_mem.decisions.jobs.lessons import Lessons
from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.decisions.offers.promises import StaticJob


@attr.frozen
class Past:
    history: History = ()
    lows_mib: tuple[tuple[float, int], ...] = ()  # available memory, by steady time
    verdict: Verdict | None = None
    static_jobs: Mapping[str, StaticJob] = attr.Factory(dict)
    shares_mib: Mapping[int, int] = attr.Factory(dict)
    # The larger of the last two shares: a job first seen now may have started under either.
    recent_shares_mib: Mapping[int, int] = attr.Factory(dict)
    # The rest is kept only where we evict.
    tracks: Mapping[str, Track] = attr.Factory(dict)
    given_up_mib: int = 0  # by jobs that have ended or shrunk since the sample before
    lessons: Lessons = Lessons()
    evictions: Evictions = Evictions()
    levels: tuple[Level, ...] = ()

    def seen(self, steady_s: float, room: Limit | None) -> Past:
        return attr.evolve(self, lows_mib=(*self.lows_mib, (steady_s, room.mib))) if room else self
