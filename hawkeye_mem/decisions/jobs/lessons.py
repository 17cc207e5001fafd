"""What this node has learnt from the jobs that ran on it. Its keys name nobody, and its size is bounded."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeVar

import attr

from hawkeye_mem.decisions.jobs.tracks import Jobs, Track

SIBLINGS = 3  # finished jobs of a batch, before its peak speaks for its young jobs
MAX_BATCHES, MAX_EVICTED_JOBS = 256, 256
# A batch's peak fades by this much with each job that stays below it, so one outlier is forgotten.
_PEAK_KEPT = 0.98
# The tally of work is cut by this much with each job that ends.
_WORK_KEPT = 0.998
_RECENT_JOBS = 10  # a mean follows about this many

Entry = TypeVar("Entry")


class Batch(NamedTuple):
    finished: int = 0
    peak_mib: int = 0
    usual_mib: int = 0  # the mean, over their runs, of its jobs' peaks so far
    run_s: int = 0


@attr.frozen
class Lessons:
    batches: Mapping[str, Batch] = attr.Factory(dict)  # by JobFacts.batch_key, the newest last
    evictions: Mapping[str, int] = attr.Factory(dict)  # by JobFacts.key
    done_core_s: float = 0
    lost_core_s: float = 0

    def times_evicted(self, track: Track) -> int:
        return self.evictions.get(track.job.key, 0) if track.job else 0

    def batch_of(self, track: Track) -> Batch:
        return self.batches.get(track.job.batch_key, Batch()) if track.job else Batch()

    def peaks_mib(self, tracks: Mapping[str, Track]) -> dict[str, int]:
        """For each running job, the most that it or any of its batch has used, finished or not."""
        keys = {name: track.job.batch_key if track.job else name for name, track in tracks.items()}
        peaks_mib: dict[str, int] = {}
        for name, track in tracks.items():
            known_mib = peaks_mib.get(keys[name]) or self.batch_of(track).peak_mib
            peaks_mib[keys[name]] = max(known_mib, track.peak_mib)
        return {name: peaks_mib[key] for name, key in keys.items()}

    def after(self, jobs: Jobs, evicted: Collection[str], steady_s: float) -> Lessons:
        lessons = self
        for name, track in jobs.ended.items():
            learn = lessons.after_eviction if name in evicted else lessons.after_finish
            lessons = learn(track, steady_s)
        return lessons

    def after_finish(self, track: Track, steady_s: float) -> Lessons:
        if track.job is None or track.begun_steady_s is None:  # it was never measured
            return self
        known = self.batch_of(track)
        weight = 1 / min(known.finished + 1, _RECENT_JOBS)
        batch = Batch(
            finished=known.finished + 1,
            peak_mib=max(track.peak_mib, int(known.peak_mib * _PEAK_KEPT)),
            usual_mib=round(known.usual_mib + weight * (track.usual_mib - known.usual_mib)),
            run_s=round(known.run_s + weight * (steady_s - track.begun_steady_s - known.run_s)),
        )
        return attr.evolve(
            self,
            batches=_with_newest(self.batches, track.job.batch_key, batch, MAX_BATCHES),
            done_core_s=self.done_core_s * _WORK_KEPT + track.work_core_s(steady_s),
            lost_core_s=self.lost_core_s * _WORK_KEPT,
        )

    def after_eviction(self, track: Track, steady_s: float) -> Lessons:
        lessons = attr.evolve(self, lost_core_s=self.lost_core_s + track.work_core_s(steady_s))
        if track.job is None:
            return lessons
        times = self.times_evicted(track) + 1
        return attr.evolve(
            lessons, evictions=_with_newest(self.evictions, track.job.key, times, MAX_EVICTED_JOBS)
        )


def _with_newest(entries: Mapping[str, Entry], key: str, entry: Entry, most: int) -> dict[str, Entry]:
    others = [item for item in entries.items() if item[0] != key]
    return dict([*others, (key, entry)][-most:])
