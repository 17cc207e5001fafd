"""How much of each job's request is offered again. docs/rules.md states the rule for admins."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.decisions.jobs.lessons import SIBLINGS, Batch, Lessons
from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.sample import Sample

# Until a job of its batch has finished, a job is promised this many times its peak on top of it.
# That margin has halved by this age, so the jobs that start on its loan do not all start together.
BLIND_MARGIN, BLIND_HALVED_S = 1.5, 1200
# Jobs that start together peak together. So where a batch peaks this far above its usual size,
# its jobs lend nothing for this share of a usual run.
PEAKY, STAGGER_SHARE = 1.5, 0.08
LEAST_LOAN_SHARE = 0.1  # of the request; an honest job is not put at risk for less
CUSHION_DEVIATIONS = 0.3
# Between these shares of work lost to evictions, promises rise from a batch's usual size to its peak.
CAUTION_FROM, CAUTION_FULL = 0.015, 0.04


class Loans(NamedTuple):
    lent_mib: Mapping[str, int]  # by slot name
    cushion_mib: int  # stays unoffered, for the peaks that the promises leave out


NO_LOANS = Loans({}, 0)


def lend(sample: Sample, tracks: Mapping[str, Track], lessons: Lessons, settle_s: float) -> Loans:
    steady_s = sample.counters.steady_s
    caution, peaks_mib = _caution(lessons, tracks, steady_s), lessons.peaks_mib(tracks)
    lent_mib, variance = {}, 0.0
    for slot in sample.slots or ():
        track, asked_mib = tracks.get(slot.name), slot.asked_mib
        if not track or track.begun_steady_s is None or not asked_mib or not sample.use_of(slot):
            continue
        batch, age_s = lessons.batch_of(track), steady_s - track.begun_steady_s
        feared_mib = min(asked_mib, peaks_mib[slot.name])
        if lessons.times_evicted(track) or age_s < _lends_from_s(track, batch, feared_mib, settle_s):
            continue
        promise_mib = min(asked_mib, _promise_mib(track, batch, feared_mib, age_s, caution))
        if asked_mib - promise_mib < LEAST_LOAN_SHARE * asked_mib:
            continue
        lent_mib[slot.name] = asked_mib - promise_mib
        # That of a job which is either at its own peak or at the feared one, with its promise as the mean.
        variance += max(0, promise_mib - track.peak_mib) * max(0, feared_mib - promise_mib)
    return Loans(lent_mib, int(CUSHION_DEVIATIONS * math.sqrt(variance)))


def _lends_from_s(track: Track, batch: Batch, feared_mib: int, settle_s: float) -> float:
    stagger_s = STAGGER_SHARE * batch.run_s
    if stagger_s > settle_s and feared_mib > PEAKY * max(track.peak_mib, batch.usual_mib):
        return stagger_s
    return 0 if batch.finished >= SIBLINGS else settle_s


def _promise_mib(track: Track, batch: Batch, feared_mib: int, age_s: float, caution: float) -> int:
    if not batch.finished:
        margin = BLIND_MARGIN * BLIND_HALVED_S / (BLIND_HALVED_S + age_s)
        return max(int((1 + margin) * track.peak_mib), feared_mib)
    usual_mib = max(track.peak_mib, batch.usual_mib)
    return usual_mib + int(caution * max(0, feared_mib - usual_mib))


def _caution(lessons: Lessons, tracks: Mapping[str, Track], steady_s: float) -> float:
    """From 0 while evictions cost little, to 1."""
    if not lessons.lost_core_s:
        return 0
    running_core_s = sum(track.work_core_s(steady_s) for track in tracks.values())
    lost_share = lessons.lost_core_s / (lessons.lost_core_s + lessons.done_core_s + running_core_s)
    return min(1, max(0, lost_share - CAUTION_FROM) / (CAUTION_FULL - CAUTION_FROM))
