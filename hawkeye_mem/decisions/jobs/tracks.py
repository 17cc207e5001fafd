"""Each running job's memory over time, for lending and eviction."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.sample import JobFacts, Kind, Sample, Slot, Use


class Track(NamedTuple):
    identity: tuple[str | None, int | None]  # JobId and JobStart
    job: JobFacts | None
    cpus: int
    started_steady_s: float
    begun_steady_s: float | None  # when its own program started, after any input transfer
    outside_at_start_mib: int  # what all but the jobs held then
    peak_mib: int = 0  # with its swap
    used_mib: int = 0
    grown_mib: int = 0  # since the sample before
    usual_mib: float = 0  # the mean of peak_mib over its run so far
    seen_steady_s: float = 0

    def work_core_s(self, steady_s: float) -> float:
        return self.cpus * max(1, steady_s - self.started_steady_s)


def request_mib(slot: Slot) -> int | None:
    """What the slot's job asked for, as far as the slot holds it."""
    if slot.kind is Kind.DYNAMIC:
        return slot.memory_mib
    asked_mib = slot.job.request_mib if slot.job and slot.request_mib is None else slot.request_mib
    return None if asked_mib is None else min(asked_mib, slot.memory_mib)


def follow(known: Mapping[str, Track], sample: Sample, outside_mib: int) -> dict[str, Track]:
    """By slot name."""
    tracks, steady_s = {}, sample.counters.steady_s
    for slot in sample.slots or ():
        if not slot.running:
            continue
        use, track = sample.use_of(slot), known.get(slot.name)
        if track is None or track.identity != (slot.job_id, slot.job_start_s):
            track = _new_track(slot, sample, outside_mib)
        tracks[slot.name] = track if use is None else _after_look(track, slot, use, steady_s)
    return tracks


def _after_look(track: Track, slot: Slot, use: Use, steady_s: float) -> Track:
    begun_s = steady_s if track.begun_steady_s is None and use.begun else track.begun_steady_s
    peak_mib = max(track.peak_mib, use.rss_mib + (use.swap_mib or 0))
    run_s = 0 if begun_s is None else steady_s - begun_s
    # Since the last look the peak was the old one, which matters after a long gap.
    share = (steady_s - track.seen_steady_s) / run_s if run_s > 0 else 1
    usual_mib = track.usual_mib + min(1, share) * ((track.peak_mib or peak_mib) - track.usual_mib)
    return Track(
        *(track.identity, track.job or slot.job, track.cpus, track.started_steady_s, begun_s),
        track.outside_at_start_mib,
        peak_mib=peak_mib,
        used_mib=use.rss_mib - use.lazy_mib,
        grown_mib=use.rss_mib - use.lazy_mib - track.used_mib,
        usual_mib=usual_mib,
        seen_steady_s=steady_s,
    )


def ended(known: Mapping[str, Track], tracks: Mapping[str, Track]) -> dict[str, Track]:
    return {
        name: track
        for name, track in known.items()
        if name not in tracks or tracks[name].identity != track.identity
    }


def _new_track(slot: Slot, sample: Sample, outside_mib: int) -> Track:
    """An old job that is new to us settles from now, since its peak is unknown."""
    age_s = max(0, sample.time_s - slot.job_start_s) if sample.time_s and slot.job_start_s else 0
    use = sample.use_of(slot)
    return Track(
        identity=(slot.job_id, slot.job_start_s),
        job=slot.job,
        cpus=slot.cpus or 1,
        started_steady_s=sample.counters.steady_s - age_s,
        begun_steady_s=None,
        outside_at_start_mib=outside_mib,
        used_mib=use.rss_mib - use.lazy_mib if use else 0,
    )
