"""What this node has seen of its jobs lately."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

from hawkeye_mem.decisions.jobs.tracks import Jobs, Track
from hawkeye_mem.sample import Counters, Sample
from hawkeye_mem.settings import Settings

LEAST_AGE_S = 10  # a run that ends sooner has most likely crashed, and shows nothing of its job's size
_KILL_SHOWS_WITHIN_S = 30  # a starter outlives its job by a few seconds
_WORK_HORIZONS = 24  # evictions are rare, so their cost is taken over a longer time: 12 hours


class Kills(NamedTuple):
    """The kernel's kills for lack of memory.

    A job's cgroup ends with the job, so its kill shows only in the machine's count.
    """

    total: int | None = None
    unexplained: int = 0  # for which no job has ended yet
    steady_s: float = 0  # when the last was seen

    def after(self, counters: Counters) -> Kills:
        new = max(0, counters.oom_kills - self.total) if counters.oom_kills and self.total is not None else 0
        earlier = self.unexplained if counters.steady_s - self.steady_s < _KILL_SHOWS_WITHIN_S else 0
        return Kills(counters.oom_kills, earlier + new, counters.steady_s if new else self.steady_s)


class Usage(NamedTuple):
    """How much of their requests the jobs have used. The past fades over Knobs.horizon_s."""

    peaks_mib_s: float = 0
    requests_mib_s: float = 0
    watched_s: float = 0  # time in which some job counted
    kills: Kills = Kills()

    def after(self, sample: Sample, jobs: Jobs, elapsed_s: float, settings: Settings) -> Usage:
        peaks_mib = requests_mib = 0
        for slot in sample.slots or ():
            track, asked_mib = jobs.running.get(slot.name), slot.asked_mib
            # Pilots hold little until their work arrives, which says nothing of other jobs.
            if slot.keeps_request:
                continue
            if track and asked_mib and track.age_s(sample.counters.steady_s) >= LEAST_AGE_S:
                peaks_mib += min(track.peak_mib, asked_mib)
                requests_mib += asked_mib
        kept = math.exp(-elapsed_s / settings.knobs.horizon_s)
        # A job that was killed had reached its request, however little the last sample saw.
        kills = self.kills.after(sample.counters)
        killed = sorted(jobs.ended.values(), key=lambda track: track.asked_mib - track.peak_mib)[
            : kills.unexplained
        ]
        unseen_mib_s = sum(_unseen_mib_s(each, sample.counters.steady_s, settings) for each in killed)
        return Usage(
            peaks_mib_s=kept * self.peaks_mib_s + elapsed_s * peaks_mib + unseen_mib_s,
            requests_mib_s=kept * self.requests_mib_s + elapsed_s * requests_mib,
            watched_s=kept * self.watched_s + (elapsed_s if requests_mib else 0),
            kills=kills._replace(unexplained=kills.unexplained - len(killed)),
        )

    @property
    def ratio(self) -> float:
        """The jobs' recent peaks, over their requests."""
        return min(1, self.peaks_mib_s / self.requests_mib_s) if self.requests_mib_s else 1


def _unseen_mib_s(track: Track, steady_s: float, settings: Settings) -> float:
    """What the job would have added to the peaks, had it been seen at its request all along."""
    horizon_s, counted_s = settings.knobs.horizon_s, max(0, track.age_s(steady_s) - LEAST_AGE_S)
    return max(0, track.asked_mib - track.peak_mib) * horizon_s * (1 - math.exp(-counted_s / horizon_s))


class Work(NamedTuple):
    """The recent work of this node's jobs, and the part of it that evictions threw away."""

    done_core_s: float = 0
    lost_core_s: float = 0

    def after(
        self, jobs: Jobs, evicted: Collection[str], steady_s: float, elapsed_s: float, settings: Settings
    ) -> Work:
        """The work after `elapsed_s` more seconds. `evicted` has the slots of the jobs that were named."""
        kept = math.exp(-elapsed_s / (_WORK_HORIZONS * settings.knobs.horizon_s))
        done_core_s = elapsed_s * sum(track.cpus for track in jobs.running.values())
        lost_core_s = jobs.lost_core_s(evicted, steady_s)
        return Work(kept * self.done_core_s + done_core_s, kept * self.lost_core_s + lost_core_s)

    @property
    def lost_share(self) -> float:
        return self.lost_core_s / max(1, self.done_core_s)
