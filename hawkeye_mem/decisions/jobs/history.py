"""What this node has seen of its jobs lately."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

from hawkeye_mem.decisions.jobs.tracks import Jobs
from hawkeye_mem.sample import Sample
from hawkeye_mem.settings import Settings

LEAST_AGE_S = 10  # a run that ends sooner has most likely crashed, and shows nothing of its job's size
_WORK_HORIZONS = 24  # evictions are rare, so their cost is taken over a longer time: 12 hours


class Usage(NamedTuple):
    """Sums over time, in which the past fades over Knobs.horizon_s."""

    peaks_mib_s: float = 0
    requests_mib_s: float = 0
    watched_s: float = 0  # time in which some job counted

    def after(self, sample: Sample, jobs: Jobs, elapsed_s: float, settings: Settings) -> Usage:
        peaks_mib = requests_mib = 0
        for slot in sample.slots or ():
            track, asked_mib = jobs.running.get(slot.name), slot.asked_mib
            # Pilots hold little until their work arrives, which says nothing of other jobs.
            if slot.runs_once:
                continue
            if track and asked_mib and track.age_s(sample.counters.steady_s) >= LEAST_AGE_S:
                peaks_mib += min(track.peak_mib, asked_mib)
                requests_mib += asked_mib
        kept = math.exp(-elapsed_s / settings.knobs.horizon_s)
        return Usage(
            peaks_mib_s=kept * self.peaks_mib_s + elapsed_s * peaks_mib,
            requests_mib_s=kept * self.requests_mib_s + elapsed_s * requests_mib,
            watched_s=kept * self.watched_s + (elapsed_s if requests_mib else 0),
        )

    @property
    def ratio(self) -> float:
        """The jobs' recent peaks, over their requests."""
        return self.peaks_mib_s / self.requests_mib_s if self.requests_mib_s else 1


class Work(NamedTuple):
    """What evictions have cost."""

    done_core_s: float = 0
    lost_core_s: float = 0

    def after(
        self, jobs: Jobs, evicted: Collection[str], steady_s: float, elapsed_s: float, settings: Settings
    ) -> Work:
        """`evicted` has the slots of the jobs that were named."""
        kept = math.exp(-elapsed_s / (_WORK_HORIZONS * settings.knobs.horizon_s))
        done_core_s = elapsed_s * sum(track.cpus for track in jobs.running.values())
        lost_core_s = sum(jobs.ended[name].work_core_s(steady_s) for name in evicted if name in jobs.ended)
        return Work(kept * self.done_core_s + done_core_s, kept * self.lost_core_s + lost_core_s)

    @property
    def lost_share(self) -> float:
        return self.lost_core_s / max(1, self.done_core_s)
