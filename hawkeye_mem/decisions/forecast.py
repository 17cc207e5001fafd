"""Where available memory will be by the time that an eviction could land."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.admission import Demand
from hawkeye_mem.decisions.lessons import SIBLINGS, Lessons
from hawkeye_mem.decisions.tracks import Track, request_mib

# Beyond the startd's polling: a second to notice, one to end the job, and two for a machine under strain.
LANDING_S = 4
_APART_S = 0.5  # closer readings give no rate


class Forecast(NamedTuple):
    available_mib: int
    growth_mib: Mapping[str, int]  # what each job will have added, by slot name


def forecast(
    readings: Sequence[tuple[float, int]],
    fallen_mib: int,
    demands: Sequence[Demand],
    tracks: Mapping[str, Track],
    lessons: Lessons,
    ahead_s: float,
) -> Forecast:
    """`readings` are of available memory by time, the newest last. It has fallen since the last sample."""
    available_mib = readings[-1][1]
    latest, before = _last_two_rates(readings)
    if fallen_mib <= 0 or latest <= 0:
        return Forecast(available_mib, {})

    # Each goes on with its share of the fall.
    grown_mib = {name: track.grown_mib for name, track in tracks.items() if track.grown_mib > 0}
    whole_mib = max(fallen_mib, sum(grown_mib.values()))
    growth_mib = {}
    for demand in demands:
        if (name := demand.slot.name) in grown_mib:
            further_mib = latest * ahead_s * grown_mib[name] / whole_mib
            growth_mib[name] = int(min(further_mib, _may_grow_mib(demand, tracks[name], lessons)))
    # A program that opens takes its memory once. Only a fall that has lasted says that more will follow.
    outside_mib = max(0, min(latest, before)) * ahead_s * (1 - sum(grown_mib.values()) / whole_mib)
    return Forecast(available_mib - sum(growth_mib.values()) - int(outside_mib), growth_mib)


def _may_grow_mib(demand: Demand, track: Track, lessons: Lessons) -> int:
    """A job is taken to stop at its batch's peak, and then at its request, until it has passed each."""
    batch = lessons.batch_of(track)
    if batch.finished >= SIBLINGS and track.used_mib <= batch.peak_mib:
        return batch.peak_mib - track.used_mib
    asked_mib = max(request_mib(demand.slot) or demand.slot.memory_mib, demand.promised_mib)
    return asked_mib - track.used_mib if track.used_mib <= asked_mib else track.used_mib


def _last_two_rates(readings: Sequence[tuple[float, int]]) -> tuple[float, float]:
    """In MB/s, and positive for a fall."""
    rates, (later_s, later_mib) = [], readings[-1]
    for steady_s, mib in reversed(readings):
        if later_s - steady_s >= _APART_S:
            rates.append((mib - later_mib) / (later_s - steady_s))
            later_s, later_mib = steady_s, mib
            if len(rates) == 2:
                break
    rates += [0, 0]
    return rates[0], rates[1]
