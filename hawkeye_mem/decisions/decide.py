"""One step of the sampler: a sample and the past in, a report and the new past out."""

from __future__ import annotations

import attr

from hawkeye_mem.decisions.eviction.evictions import evict
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.eviction.turns import own_turn
from hawkeye_mem.decisions.health.holders import outside_jobs_mib
from hawkeye_mem.decisions.health.limit import available
from hawkeye_mem.decisions.health.pressure import Window, pressure_under
from hawkeye_mem.decisions.health.signs import find_sign
from hawkeye_mem.decisions.health.starvation import Health, Starvation, judge
from hawkeye_mem.decisions.health.thresholds import thresholds_for
from hawkeye_mem.decisions.health.wording import Finding
from hawkeye_mem.decisions.jobs.tracks import Outside, follow
from hawkeye_mem.decisions.past import Past, Shares
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.decisions.room import admission, empty_node, stock
from hawkeye_mem.decisions.room.budget import budget_of
from hawkeye_mem.decisions.room.lending import NOTHING_LENT, lend
from hawkeye_mem.decisions.room.neighbours import own_part
from hawkeye_mem.decisions.room.set_aside import demands_of
from hawkeye_mem.decisions.room.swap import swap_of
from hawkeye_mem.sample import Kind, Published, Sample
from hawkeye_mem.settings import Settings


def decide(sample: Sample, past: Past, settings: Settings) -> tuple[Report, Past]:
    limit, steady_s = available(sample.memory, sample.counters), sample.counters.steady_s
    window = past.window.after_sample(sample.counters, limit)
    pressure = pressure_under(limit, window)
    if limit is None:
        return Report(sample, settings, pressure, past.evictions), attr.evolve(past, window=window)

    thresholds = thresholds_for(limit.capacity_mib, settings)
    paused = past.evictions.paused
    # The kernel takes a paused job's pages only as it needs them, so they are as good as free.
    paused_mib = sum(track.used_mib for name, track in past.tracks.items() if name in paused)
    paused_mib = min(paused_mib, sample.memory.disk_swap_free_mib)
    sign = find_sign(limit.mib + paused_mib, window.lowest_mib, pressure, thresholds)
    starvation = judge(past.starvation, Finding(sample, limit, thresholds, sign), settings.knobs.cooldown_s)
    desktop_reserve_mib = (
        settings.knobs.desktop_reserve.of(limit.capacity_mib) if sample.logins.user_count else 0
    )
    host_usable_mib = limit.mib - thresholds.reserve_mib - desktop_reserve_mib
    health = Health(limit, thresholds, stock.within_stock_mib(host_usable_mib, sample, settings), starvation)
    ceiling = empty_node.ceiling(past.ceiling, sample, health, settings)
    if not sample.slots and not sample.unasked:
        report = Report(sample, settings, pressure, past.evictions, health, ceiling.mib)
        return report, attr.evolve(past, window=window, starvation=starvation, ceiling=ceiling)

    outside_mib = outside_jobs_mib(sample, limit)
    if sample.jobs is None and past.tracks and past.outside_mib is not None:
        outside_mib = past.outside_mib  # the jobs could not be measured, and must not count as other programs
    outside = Outside(outside_mib, past.outside_mib)
    jobs = follow(past.tracks, sample, past.shares.recent_mib, outside, window.step_s, paused)
    evicted = [victim.slot_name for victim in past.evictions.victims]
    usage = past.usage.after(sample, jobs, window.step_s, settings)
    work = past.work.after(jobs, evicted, steady_s, window.step_s, settings)
    account = past.account.after(sample, jobs, evicted, paused, window.step_s)
    paused_tracks = [track for name, track in jobs.running.items() if name in paused]
    swap_watch = past.swap_watch.after(sample, paused_tracks, health, pressure)
    swap = swap_of(sample, jobs.running, health, swap_watch, settings)
    lending = NOTHING_LENT
    if stock.lends(sample, settings):
        lending = lend(sample, jobs.running, usage, work, swap, settings)
    demands = demands_of(sample, jobs.running, past.shares.recent_mib, lending.lent_mib)

    now = Situation(sample, settings, health, outside_mib, window, pressure, jobs, lending, demands, swap)
    evictions = evict(past.evictions, now)

    own_usable_mib, share = own_part(sample, health, host_usable_mib, demands)
    share = share._replace(turn=own_turn(now, evictions.is_settling(now.steady_s)))
    health = health._replace(usable_mib=own_usable_mib)
    is_closed = evictions.closes or sample.is_closing
    # After an eviction the node makes no exception, or the evicted job would come straight back.
    is_strict = not settings.knobs.enforces or is_closed or evictions.wariness
    exemption = None if is_strict else empty_node.exemption(sample, health)
    saving = past.saving.after(jobs, own_usable_mib, demands, lending)
    rooms = budget = None
    if sample.unasked:
        budget = budget_of(sample, own_usable_mib)
    elif starvation.starved or is_closed:
        rooms = admission.closed(demands)
    else:
        terms = admission.Terms(past.shares.last_mib, settings.evicts, lending, saving.saves_up)
        rooms = admission.admit(own_usable_mib, demands, terms)
    shares = past.shares.after(rooms.shares_mib) if rooms else past.shares
    report = Report(
        sample=sample,
        settings=settings,
        pressure=pressure,
        evictions=evictions,
        health=health,
        ceiling_mib=ceiling.mib,
        demands=demands,
        lending=lending,
        rooms=rooms,
        budget=budget,
        share=share,
        situation=now,
        account=account,
        exemption=exemption,
        recent_shares_mib=shares.recent_mib,
    )
    past = Past(
        window=window,
        starvation=starvation,
        shares=shares,
        tracks=jobs.running,
        usage=usage,
        work=work,
        evictions=evictions,
        outside_mib=outside_mib,
        account=account,
        swap_watch=swap_watch,
        ceiling=ceiling,
        saving=saving,
    )
    return report, past


def baseline(earlier: Sample | None) -> Past:
    """The past to start from.

    It has only the counters of the `earlier` sample, so that rates can be taken.
    """
    if earlier is None:
        return Past()
    return Past(Window().after_sample(earlier.counters, available(earlier.memory)))


def resume(past: Past, sample: Sample, published: Published | None) -> Past:
    """The past, with what the sampler before us has told the startd."""
    # Without this, a reconfig would open a starved node, or deal the same room twice.
    if published is None:
        return past
    starvation = past.starvation  # from the state file, which has the cause and its time
    if published.starved is not None and (starvation is None or starvation.starved != published.starved):
        sign = "the sampler restarted while starved"
        starvation = Starvation(published.starved, published.since_s, sign, sample.counters.steady_s)
    shares_mib = {
        slot.slot_id: published.rooms_mib.get(slot.name, 0) + slot.total_mib - slot.memory_mib
        for slot in sample.slots or ()
        if slot.kind is not Kind.DYNAMIC
    }
    return attr.evolve(past, starvation=starvation, shares=Shares(shares_mib, {}))
