"""Each running job's memory over time."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from hawkeye_mem.base.work import unsaved_s
from hawkeye_mem.sample import Sample, Slot, Use

_PEAK_FADES_S = 60  # a dip does not count, and a phase that is over soon does not either
_GROWTH_FADES_S = 60
# Libraries lock a few pages for keys and buffers. Swap can still take nearly all of such a job.
_MOST_LOCKED_SHARE = 0.1


class Track(NamedTuple):
    """What is known of one job. A figure keeps its last value while the job cannot be measured."""

    job_id: str | None
    job_start_s: int | None
    cpus: int
    started_steady_s: float
    started_under_mib: int  # the room of its slot then
    outside_at_start_mib: int  # what all but the jobs held then
    begun_steady_s: float | None = None  # when its own program was first seen, after any input transfer
    saved_s: int | None = None  # the Unix time of its last checkpoint
    saved_steady_s: float | None = None
    paused_s: float = 0  # since its start or its last checkpoint
    certain_peak_mib: int = 0
    peak_mib: int = 0  # its recent one, with its swap
    used_mib: int = 0  # over its request only where that is certain
    swapped_mib: int = 0  # what it would bring back from swap
    rss_mib: int | None = None  # without a cgroup, this counts shared pages again
    grown_mib: int = 0  # since the sample before
    shown_mib: int = 0  # the part of rss_mib by which the machine's own figure was seen to rise
    asked_mib: int = 0
    whole_mib: int | None = None  # with its swap
    lately_grown_mib: float = 0  # by that figure, in about the last minute that it ran
    why_not_swapped: str | None = None  # None where we can count on its pages going to swap

    def is_of(self, job_id: str | None, job_start_s: int | None) -> bool:
        """Whether it is this very run. A slot's name is reused at once, and a job's id in each run."""
        return (self.job_id, self.job_start_s) == (job_id, job_start_s)

    def unsaved_s(self, steady_s: float) -> float:
        """The running time that an eviction now would throw away."""
        return max(1, unsaved_s(self.started_steady_s, steady_s, self.saved_steady_s) - self.paused_s)

    def age_s(self, steady_s: float) -> float:
        """For how long we have watched its program."""
        return 0 if self.begun_steady_s is None else steady_s - self.begun_steady_s


class Outside(NamedTuple):
    """The memory that is held outside the jobs: the machine's figure, less the sum of the jobs' figures."""

    mib: int
    before_mib: int | None = None

    @property
    def repeated_mib(self) -> float:
        """The most memory that the jobs' figures can have begun to count twice since the last sample."""
        return math.inf if self.before_mib is None else max(0, self.before_mib - self.mib)


class Jobs(NamedTuple):
    """The tracks of one sample, by slot name."""

    running: Mapping[str, Track]
    ended: Mapping[str, Track]  # since the sample before

    def lost_core_s(self, evicted: Collection[str], steady_s: float) -> float:
        """The work lost by those jobs in the `evicted` slots that have just ended."""
        tracks = (self.ended[name] for name in evicted if name in self.ended)
        return sum(track.cpus * track.unsaved_s(steady_s) for track in tracks)

    @property
    def given_up_mib(self) -> int:
        """What jobs have freed since the sample before."""
        shrunk_mib = sum(max(0, -track.grown_mib) for track in self.running.values())
        return shrunk_mib + sum(track.rss_mib or 0 for track in self.ended.values())


def follow(
    known: Mapping[str, Track],
    sample: Sample,
    rooms_mib: Mapping[int, int],
    outside: Outside,
    step_s: float,
    paused: Collection[str],
) -> Jobs:
    """The tracks after this sample. `rooms_mib` is what a new job may have started under, by SlotID."""
    running, ended = {}, dict(known)
    for slot in sample.slots or ():
        if not slot.running:
            continue
        use, track = sample.use_of(slot), known.get(slot.name)
        if track and track.is_of(slot.job_id, slot.job_start_s):
            del ended[slot.name]
        else:
            track = _new_track(slot, sample, rooms_mib, outside.mib)
        ran_s = step_s
        if slot.name in paused:
            ran_s, track = 0, track._replace(paused_s=track.paused_s + step_s)
        if use:
            track = _after_look(track, slot, use, outside, sample.counters.steady_s, ran_s)
        if (saved_s := slot.job_facts.checkpoint_s) and saved_s != track.saved_s:
            track = track._replace(saved_s=saved_s, saved_steady_s=_steady_s(saved_s, sample), paused_s=0)
        running[slot.name] = track
    return Jobs(running, ended)


def _steady_s(time_s: int | None, sample: Sample) -> float:
    """A past Unix time, converted to the steady clock. An unknown time counts as now."""
    age_s = max(0, sample.time_s - time_s) if sample.time_s and time_s else 0
    return sample.counters.steady_s - age_s


def _new_track(slot: Slot, sample: Sample, rooms_mib: Mapping[int, int], outside_mib: int) -> Track:
    return Track(
        job_id=slot.job_id,
        job_start_s=slot.job_start_s,
        cpus=slot.cpus or 1,
        started_steady_s=_steady_s(slot.job_start_s, sample),
        started_under_mib=rooms_mib.get(slot.slot_id, slot.memory_mib),
        outside_at_start_mib=outside_mib,
    )


def _after_look(track: Track, slot: Slot, use: Use, outside: Outside, steady_s: float, ran_s: float) -> Track:
    begun_s = steady_s if track.begun_steady_s is None and use.begun else track.begun_steady_s
    faded_mib = int(track.peak_mib * math.exp(-ran_s / _PEAK_FADES_S))
    rss_mib = use.rss_mib - use.lazy_mib

    # A forked worker adds to the job's sum, but not to the machine's figure. One that grows adds to both.
    grown_mib = rss_mib - (track.rss_mib or 0)
    shown_mib = min(rss_mib, track.shown_mib + int(max(0, grown_mib - outside.repeated_mib)))
    certain_mib = max(use.taken_mib, shown_mib)
    # RSS may count shared pages twice, so we trust it only up to the request.
    request_mib = slot.asked_mib or slot.memory_mib
    trusted_mib = min(rss_mib, request_mib) if request_mib else rss_mib

    lately_grown_mib = track.lately_grown_mib * math.exp(-ran_s / _GROWTH_FADES_S)
    if track.whole_mib is not None:
        lately_grown_mib += use.whole_mib - track.whole_mib
    return track._replace(
        begun_steady_s=begun_s,
        certain_peak_mib=0 if begun_s is None else max(track.certain_peak_mib, use.certain_mib),
        peak_mib=max(faded_mib, use.rss_mib + (use.swap_mib or 0)),
        used_mib=max(certain_mib, trusted_mib),
        swapped_mib=_swapped_mib(use),
        rss_mib=rss_mib,
        grown_mib=0 if track.rss_mib is None else grown_mib,
        shown_mib=shown_mib,
        asked_mib=slot.asked_mib or 0,
        whole_mib=use.whole_mib,
        lately_grown_mib=lately_grown_mib,
        why_not_swapped=_why_not_swapped(slot, use),
    )


def _swapped_mib(use: Use) -> int:
    """What the job has in swap, as far as its limit lets it bring that back."""
    mib = use.certain_with_swap_mib - use.certain_mib
    return mib if use.limit_mib is None else max(0, min(mib, use.limit_mib - use.certain_mib))


def _why_not_swapped(slot: Slot, use: Use) -> str | None:
    if not use.may_swap:
        return "it may not swap"
    if use.locked_mib > _MOST_LOCKED_SHARE * use.rss_mib:
        return "its memory is locked in RAM"
    return "a job with a GPU may have memory that is pinned in RAM" if slot.job_facts.gpus else None
