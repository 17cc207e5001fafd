"""How much of each job's request is offered again. docs/rules.md states the rule for admins."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.decisions.lessons import Lessons
from hawkeye_mem.decisions.tracks import Track, request_mib
from hawkeye_mem.sample import Sample

MARGIN = 1.25  # over the peak that a promise rests on
SIBLINGS = 3  # finished jobs of a batch, before they speak for its young ones
CUSHION_SHARE = 0.25
LOSS_FOR_FULL_CAUTION = 0.01
KNOWN_SHARE = 0.5


class Loans(NamedTuple):
    lent_mib: Mapping[str, int]  # by slot name
    cushion_mib: int  # stays unoffered, for the jobs that take their loans back


NO_LOANS = Loans({}, 0)


def lend(sample: Sample, tracks: Mapping[str, Track], lessons: Lessons, settle_s: float) -> Loans:
    steady_s = sample.counters.steady_s
    running_peaks_mib: dict[str, int] = {}
    for track in tracks.values():
        if track.job:
            key = track.job.batch_key
            running_peaks_mib[key] = max(running_peaks_mib.get(key, 0), track.peak_mib)
    caution = _caution(lessons, tracks, steady_s)

    lent_mib, cushion_mib = {}, 0.0
    for slot in sample.slots or ():
        running, asked_mib = tracks.get(slot.name), request_mib(slot)
        if running is None or running.begun_steady_s is None or not asked_mib or not sample.use_of(slot):
            continue
        if lessons.times_evicted(running):
            continue
        batch = lessons.batch_of(running)
        siblings_mib = max(batch.peak_mib, running_peaks_mib[running.job.batch_key] if running.job else 0)
        feared_mib = max(siblings_mib, running.peak_mib)
        if steady_s - running.begun_steady_s >= settle_s:
            expected_mib = running.peak_mib + caution * (feared_mib - running.peak_mib)
        elif batch.finished >= SIBLINGS:
            expected_mib = feared_mib
        else:
            continue
        promise_mib = min(asked_mib, int(MARGIN * expected_mib))
        lent_mib[slot.name] = asked_mib - promise_mib
        regrowth_mib = min(asked_mib, feared_mib) - promise_mib
        cushion_mib = max(cushion_mib, CUSHION_SHARE * lent_mib[slot.name], KNOWN_SHARE * regrowth_mib)
    return Loans(lent_mib, int(cushion_mib))


def _caution(lessons: Lessons, tracks: Mapping[str, Track], steady_s: float) -> float:
    """From 0 while evictions cost nothing, to 1."""
    if not lessons.lost_core_s:
        return 0
    work_core_s = lessons.done_core_s + sum(track.work_core_s(steady_s) for track in tracks.values())
    return min(1, lessons.lost_core_s / (LOSS_FOR_FULL_CAUTION * (work_core_s + lessons.lost_core_s)))
