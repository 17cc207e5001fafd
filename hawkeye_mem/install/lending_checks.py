"""Is there memory to lend, and what holds the requests when nothing is lent?"""

from __future__ import annotations

from hawkeye_mem.install.facts import RESTART, SET_UP, Facts, Finding, failed, ok, warning
from hawkeye_mem.install.sizes import Sizes


def step_to_lending(sizes: Sizes) -> str:
    """For a node whose knob is on, and whose startd has only the stock memory."""
    if sizes.memory_mib > min(sizes.site_mib, sizes.ram_mib):
        return f"Lending begins when the startd restarts. This waits for running jobs: {RESTART}"
    if sizes.fixed_slots:
        return f"Nothing can be lent while {sizes.fixed_slots[0]} gives memory in MB. Give it as a share."
    return SET_UP


def step_to_stock(sizes: Sizes) -> str:
    first = "lower MEMORY and " if sizes.is_raised_by_hand else ""
    return f"A guard keeps requests within the stock memory until you {first}restart the startd."


def room_to_lend(facts: Facts) -> Finding | None:
    sizes = facts.sizes
    if not facts.settings.overcommit or sizes.running_mib is None:
        return None
    if sizes.was_removed:
        return failed("overcommit: a removal has ended lending", "Delete the knob, or run hawkeye-mem setup.")
    if not sizes.is_raised:
        return warning(
            "overcommit: MEMORY is not raised, so there is nothing to lend", step_to_lending(sizes)
        )
    return ok(f"overcommit: jobs may request {sizes.running_mib} MB, where stock has {sizes.stock_mib}")


def guard(facts: Facts) -> Finding | None:
    sizes, lends = facts.sizes, facts.settings.overcommit
    if not sizes.is_raised or not sizes.needs_guard(lends):
        return None
    raised = f"the startd has {sizes.running_mib} MB, where stock has {sizes.stock_mib}"
    if lends and sizes.has_lasting_guard and sizes.is_guarded:
        return ok(f"guard: without lending, requests stay within {sizes.stock_mib} MB")
    if lends:
        return warning("guard: it would not outlast the end of lending", SET_UP)
    if not sizes.is_guarded:
        return failed(f"guard: it is not in force, and {raised}", SET_UP)
    cure = SET_UP if sizes.memory_mib > sizes.site_mib else step_to_stock(sizes)
    return warning(f"guard: lending is off, and {raised}", cure)


CHECKS = (room_to_lend, guard)
