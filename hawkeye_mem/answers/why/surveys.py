"""Try several jobs against every machine, in one pass over the collector."""

from __future__ import annotations

from collections.abc import Sequence

import attr

from hawkeye_mem.answers.why import explanation, obstacles, spelling
from hawkeye_mem.answers.why.explanation import Survey
from hawkeye_mem.answers.why.obstacles import Obstacle, Outcome
from hawkeye_mem.pool.bindings import Ad, integer, text
from hawkeye_mem.pool.collector import STATIC, Collector, named
from hawkeye_mem.pool.selection import all_of

_BRIEF_NAMES = ("State", "SlotTypeID", "AvailMemPerSlot")


def survey_all(collector: Collector, constraint: str, jobs: Sequence[Ad]) -> list[Survey]:
    names = sorted({name for job in jobs for name in obstacles.projection(job)})
    suspects = [spelling.suspects(job) for job in jobs]
    undefined = {name for found in suspects for name in found}
    outcomes: list[dict[str, Outcome]] = [{} for _ in jobs]

    def examine(machines: dict[str, list[Ad]]) -> None:
        for name, slots in machines.items():
            undefined.difference_update([each for each in undefined if any(each in slot for slot in slots)])
            for job, found in zip(jobs, outcomes):
                found[name] = obstacles.examine(job, slots)

    for part in collector.parts(constraint):
        brief = collector.by_machine(all_of(part, STATIC), _BRIEF_NAMES)
        speakers = [slot for slots in brief.values() for slot in _speakers(slots)]
        examine(collector.by_machine(all_of(part, f"!({STATIC}) || {named(speakers)}"), names))
        # A policy or a job can single out one slot among its like, so a refusal is checked on them all.
        refused = (Obstacle.REFUSED, Obstacle.REQUIREMENTS, Obstacle.DESKTOP)
        again = [
            name
            for name in brief
            if any(name in each and each[name].obstacle in refused for each in outcomes)
        ]
        if again:
            slots = named(slot for name in again for slot in brief[name])
            machines = collector.by_machine(all_of(part, f"!({STATIC}) || {slots}"), names)
            examine({name: machines[name] for name in again if name in machines})

    return [
        attr.evolve(
            explanation.survey(found.values()),
            misspelt=tuple(pair for pair in close.items() if found and pair[0] in undefined),
        )
        for found, close in zip(outcomes, suspects)
    ]


def _speakers(slots: Sequence[Ad]) -> list[Ad]:
    """For each type and state of slot, the one that offers most."""
    best: dict[object, tuple[int, Ad]] = {}
    for slot in slots:
        state = text(slot, "State")
        kind = state, integer(slot, "SlotTypeID")
        offer_mib = 0 if state == "Claimed" else integer(slot, "AvailMemPerSlot") or 0
        if kind not in best or offer_mib > best[kind][0]:
            best[kind] = offer_mib, slot
    return [slot for _, slot in best.values()]
