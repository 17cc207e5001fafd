"""Is there memory to lend, and does each slot show its stock size?"""

from __future__ import annotations

from hawkeye_mem.install.facts import READ_LAST, RESTART, SET_UP, Facts, Finding, failed, ok, warning
from hawkeye_mem.install.sizes import Sizes

STEP_TO_STOCK = "The guard keeps each slot at its stock size until you restart the startd."


def step_to_lending(sizes: Sizes) -> str | None:
    """What a node whose knob is on still lacks. A static slot lends at its stock size."""
    partitionable = [each for each in sizes.layout if each.is_partitionable]
    if sizes.is_guarded or not partitionable:
        return None
    if not sizes.can_grow:
        name = f"SLOT_TYPE_{partitionable[0].number}"
        return f"No more jobs can start while {name} gives memory in MB. Give it as a share."
    if not sizes.raises:
        return SET_UP
    return f"Lending begins when the startd restarts. This waits for running jobs: {RESTART}"


def room_to_lend(facts: Facts) -> Finding | None:
    sizes = facts.sizes
    if not facts.settings.knobs.overcommit or sizes.is_raised is None:
        return None
    if sizes.raises and facts.obstacles_to_raising:
        return failed("overcommit: it changes a knob of the site's", f"{facts.obstacles_to_raising[0]}.")
    if step := step_to_lending(sizes):
        return warning("overcommit: MEMORY is not raised, so requests stay within the stock size", step)
    return ok("overcommit: jobs may use what others have requested and do not use")


def guard(facts: Facts) -> Finding | None:
    sizes = facts.sizes
    if not sizes.has_guard:
        return None
    if not facts.guard_fits_slots:
        return failed("guard: it was written for other slot types", SET_UP)
    if not sizes.is_raised:
        return None
    if not sizes.is_guarded:
        return failed("guard: it is not in force, so the slots show a raised Memory", READ_LAST)
    if not facts.settings.knobs.overcommit:
        return warning("guard: lending is off, and the startd still has a raised MEMORY", STEP_TO_STOCK)
    return ok(f"guard: without lending, requests stay within {sizes.stock_mib} MB")


def blind_overcommit(facts: Facts) -> Finding | None:
    sizes, settings = facts.sizes, facts.settings
    if sizes.stock_mib <= sizes.ram_mib or settings.knobs.enforces or settings.evicts:
        return None
    text = f"memory: the slots have {sizes.stock_mib} MB, RAM is {sizes.ram_mib}, and nothing watches it"
    return warning(text, "Set HAWKEYE_MEM_EVICT, so that a job is evicted before the kernel kills one.")


CHECKS = (room_to_lend, guard, blind_overcommit)
