"""The steps of a sample that only an evicting node takes: follow its jobs, and name victims."""

from __future__ import annotations

import attr

from hawkeye_mem.decisions import eviction, tracks
from hawkeye_mem.decisions.admission import Demand
from hawkeye_mem.decisions.eviction import Situation
from hawkeye_mem.decisions.forecast import Level, Trend, forecast
from hawkeye_mem.decisions.limit import Limit
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.decisions.pressure import WINDOW_S, Pressure
from hawkeye_mem.decisions.signs import thrashing
from hawkeye_mem.knobs import Settings
from hawkeye_mem.sample import Sample


def with_tracks(past: Past, sample: Sample, room: Limit) -> Past:
    now, lessons = tracks.follow(past.tracks, sample, _outside_mib(sample, room)), past.lessons
    evicted = {victim.slot_name for victim in past.evictions.victims}
    for name, track in tracks.ended(past.tracks, now).items():
        learn = lessons.after_eviction if name in evicted else lessons.after_finish
        lessons = learn(track, sample.counters.steady_s)
    return attr.evolve(past, tracks=now, lessons=lessons)


def with_evictions(
    past: Past, sample: Sample, settings: Settings, room: Limit, rates: Pressure, demands: tuple[Demand, ...]
) -> Past:
    level = Level(sample.counters.steady_s, room.mib, _outside_mib(sample, room))
    recent = (
        tuple(each for each in past.levels if level.steady_s - each.steady_s <= WINDOW_S) or past.levels[-1:]
    )
    reserve_mib = settings.reserve_mib(room.capacity_mib)
    unmeasured = (demand for demand in demands if demand.slot.running and not sample.use_of(demand.slot))
    trend = Trend(past.lows_mib, recent, level, sum(each.promised_mib for each in unmeasured))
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
