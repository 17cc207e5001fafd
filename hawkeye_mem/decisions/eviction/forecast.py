"""Where available memory will be by the time that an eviction could land."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.jobs.lessons import SIBLINGS, Lessons
from hawkeye_mem.decisions.jobs.tracks import Track, request_mib
from hawkeye_mem.decisions.offers.admission import Demand

LANDING_S = 2  # beyond the startd's polling: a second to notice, and one to end the job
STRAIN_S = 3  # a machine that is short of memory can be this much slower
_APART_S = 0.5  # closer readings give no rate


class Level(NamedTuple):
    """At one sample."""

    steady_s: float
    available_mib: int
    outside_mib: int  # held by all but the jobs


class Forecast(NamedTuple):
    available_mib: int
    growth_mib: Mapping[str, int]  # what each job will have added, by slot name


class Trend(NamedTuple):
    readings: Sequence[tuple[float, int]]  # of available memory by time, the newest last
    earlier: Sequence[Level]  # the recent samples, the newest last
    now: Level
    unmeasured_mib: int  # of jobs, that could look like other programs' growth


def forecast(
    trend: Trend,
    demands: Sequence[Demand],
    tracks: Mapping[str, Track],
    lessons: Lessons,
    polling_s: float,
    reserve_mib: int,
) -> Forecast:
    fallen_mib = trend.earlier[-1].available_mib - trend.now.available_mib if trend.earlier else 0
    latest_mib_per_s, earlier_mib_per_s = _last_two_rates(trend.readings)
    if fallen_mib <= 0 or latest_mib_per_s <= 0:
        return Forecast(trend.now.available_mib, {})
    # Looking further is cheap in a slow fall. In a fast one, it would evict for any program that opens.
    ahead_s = polling_s + LANDING_S + min(STRAIN_S, 2 * reserve_mib / latest_mib_per_s)

    # Each job goes on with its share of the fall.
    grown_mib = {name: track.grown_mib for name, track in tracks.items() if track.grown_mib > 0}
    whole_mib = max(fallen_mib, sum(grown_mib.values()))
    growth_mib = {}
    for demand in demands:
        if (name := demand.slot.name) in grown_mib:
            further_mib = latest_mib_per_s * ahead_s * grown_mib[name] / whole_mib
            growth_mib[name] = int(min(further_mib, _may_grow_mib(demand, tracks[name], lessons)))

    # A program that opens takes its memory once. Only a fall that has lasted says that more will follow.
    lasting_mib_per_s = max(0, min(latest_mib_per_s, earlier_mib_per_s))
    outside_mib = lasting_mib_per_s * ahead_s * _outside_share(trend, fallen_mib)
    return Forecast(trend.now.available_mib - sum(growth_mib.values()) - int(outside_mib), growth_mib)


def _outside_share(trend: Trend, fallen_mib: int) -> float:
    """How much of the fall is certainly no job's doing."""
    # Jobs are read after the machine, so one that grows fast makes the rest look small for a sample.
    outside_mib = trend.now.outside_mib - max(level.outside_mib for level in trend.earlier)
    jobs_mib = max(0, fallen_mib - outside_mib)
    return min(1, max(0, outside_mib - jobs_mib / 2 - trend.unmeasured_mib) / fallen_mib)


def _may_grow_mib(demand: Demand, track: Track, lessons: Lessons) -> int:
    """A job is taken to stop at its batch's peak, and then at its request, until it has passed each."""
    batch = lessons.batch_of(track)
    if batch.finished >= SIBLINGS and track.used_mib <= batch.peak_mib:
        return batch.peak_mib - track.used_mib
    asked_mib = max(request_mib(demand.slot) or demand.slot.memory_mib, demand.promised_mib)
    if not asked_mib:  # the startd cannot be asked, so this growth may be all within the request
        return 0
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
