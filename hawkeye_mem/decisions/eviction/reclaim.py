"""The steps of a sample that only an evicting node takes: follow its jobs, and name victims."""

from __future__ import annotations

import attr

from hawkeye_mem.decisions.eviction import causes as eviction
from hawkeye_mem.decisions.eviction.causes import Situation
from hawkeye_mem.decisions.eviction.forecast import Level, Trend, forecast
from hawkeye_mem.decisions.health.limit import Limit
from hawkeye_mem.decisions.health.pressure import WINDOW_S, Pressure
from hawkeye_mem.decisions.health.signs import thrashing
from hawkeye_mem.decisions.jobs import tracks
from hawkeye_mem.decisions.offers.admission import Demand
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.knobs import Settings
from hawkeye_mem.sample import Sample


def with_tracks(past: Past, sample: Sample, room: Limit) -> Past:
    now, lessons = tracks.follow(past.tracks, sample, _outside_mib(sample, room)), past.lessons
    evicted = {victim.slot_name for victim in past.evictions.victims}
    ended = tracks.ended(past.tracks, now)
    for name, track in ended.items():
        learn = lessons.after_eviction if name in evicted else lessons.after_finish
        lessons = learn(track, sample.counters.steady_s)
    shrunk_mib = sum(max(0, -track.grown_mib) for track in now.values())
    given_up_mib = shrunk_mib + sum(track.used_mib for track in ended.values())
    return attr.evolve(past, tracks=now, given_up_mib=given_up_mib, lessons=lessons)


def with_evictions(
    past: Past, sample: Sample, settings: Settings, room: Limit, rates: Pressure, demands: tuple[Demand, ...]
) -> Past:
    level = Level(sample.counters.steady_s, room.mib, _outside_mib(sample, room))
    recent = (
        tuple(each for each in past.levels if level.steady_s - each.steady_s <= WINDOW_S) or past.levels[-1:]
    )
    reserve_mib = settings.reserve_mib(room.capacity_mib)
    unmeasured = (demand for demand in demands if demand.slot.claimed and not sample.use_of(demand.slot))
    # Jobs are read after the machine, so what one has just given up may still be in the machine's figure.
    doubtful_mib = past.given_up_mib + sum(each.promised_mib for each in unmeasured)
    trend = Trend(past.lows_mib, recent, level, doubtful_mib)
    now = Situation(
        sample=sample,
        limit=room,
        reserve_mib=reserve_mib,
        outside_mib=level.outside_mib,
        is_thrashing=thrashing(room, rates) is not None,
        forecast=forecast(trend, demands, past.tracks, past.lessons, settings.polling_s, reserve_mib),
        demands=demands,
        tracks=past.tracks,
        lessons=past.lessons,
        settle_s=settings.settle_s,
    )
    return attr.evolve(past, evictions=eviction.evict(past.evictions, now), levels=(*recent, level))


def _outside_mib(sample: Sample, room: Limit) -> int:
    memory, held_mib = sample.memory, room.capacity_mib - room.mib
    if memory.anonymous_mib is not None and room.bound is None:
        # Available memory also sinks while the cache fills, and that is nobody's growth.
        held_mib = memory.anonymous_mib + memory.shared_mib + memory.kernel_mib
    return held_mib - sum(use.rss_mib for use in (sample.jobs or {}).values() if use)
