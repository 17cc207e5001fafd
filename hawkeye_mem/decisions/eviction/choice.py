"""Choose the jobs that make room: which are paused, and which are evicted."""

from __future__ import annotations

from collections.abc import Collection

from hawkeye_mem.decisions.eviction import naming, paging, pauses, turns, victims
from hawkeye_mem.decisions.eviction.causes import Cause, Need
from hawkeye_mem.decisions.eviction.naming import Victim
from hawkeye_mem.decisions.eviction.situation import Situation


def choose_jobs(
    need: Need, now: Situation, oldest: str | None, named: Collection[str], coming_mib: int
) -> tuple[list[Victim], list[Victim]]:
    """The jobs to pause and the jobs to evict. The jobs in `named` go already, and free `coming_mib`."""
    # A halted job goes only where swap cannot take its pages.
    candidates = [
        each
        for each in victims.candidates(now, need)
        if each.slot.name not in named
        and (each.slot.name not in now.halted or pauses.obstacle(each.slot, now))
    ]
    if need.cause is not Cause.BACKFILL:  # the other startds of the host see the other causes too
        coming_mib += turns.freed_by_others_mib(now)
    if coming_mib + sum(each.frees_mib for each in candidates) < need.least_mib:
        return [], []
    # The oldest job goes only if this sample shows that the machine would be starved with that job alone.
    others = [each for each in candidates if each.slot.name != oldest]
    alone_mib = now.available_mib + coming_mib + sum(each.frees_mib for each in others)
    if alone_mib >= now.thresholds.floor_mib or now.sample.jobs is None:
        candidates = others

    to_pause, to_evict = [], []
    for each in victims.choose(candidates, need.mib - coming_mib):
        victim, why = naming.name(each, need.cause, now), pauses.obstacle(each.slot, now)
        if each.slot.name == oldest and not each.slot.runs_once:
            why = "it is the oldest job, and did not fit even alone"
        if why:
            to_evict.append(victim._replace(not_paused_since=why if now.settings.pauses else None))
        else:
            to_pause.append(victim)
    return to_pause, to_evict


def pause_ahead(now: Situation, left_out: Collection[str | None]) -> list[Victim]:
    """More jobs to pause once one is halted, so that the running jobs do not stall while swap takes pages.

    No job is evicted for this, since the growth that it expects may never come.
    """
    if not now.halted or not now.swap.takes_growth:
        return []
    need_mib = paging.shortfall_mib(now, now.defended_mib) - turns.freed_by_others_mib(now)
    if need_mib <= 0:  # as in most samples of a pause, which need not rank the jobs
        return []
    need = Need(Cause.PAGING, need_mib, {name: paging.relief_mib(name, now) for name in now.tracks})
    chosen = []
    # A pause loses no work, so a large job does not go in place of several younger ones.
    for each in victims.in_order(victims.candidates(now, need), victims.LEAST_MIB):
        is_left_out = each.slot.name in left_out or each.slot.name in now.halted
        if need_mib > 0 and not is_left_out and not pauses.obstacle(each.slot, now):
            chosen.append(naming.name(each, need.cause, now))
            need_mib -= each.frees_mib
    return chosen
