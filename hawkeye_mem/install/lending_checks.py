"""Is there memory to lend, and does each slot show its stock size?"""

from __future__ import annotations

from hawkeye_mem.install.facts import READ_LAST, SET_UP, CheckResult, Facts, failed, ok, warning
from hawkeye_mem.install.sizes import Sizes

STEP_TO_LENDING = "Lending begins when the startd restarts. This waits for running jobs: hawkeye-mem restart"
STEP_TO_STOCK = "The guard keeps each slot at its stock size until you restart the startd."


def fixed_size_note(sizes: Sizes) -> str | None:
    """What to tell a site whose partitionable slots all have a fixed size. None for any other site."""
    partitionable = [each for each in sizes.layout if each.is_partitionable]
    if sizes.can_grow or not partitionable:
        return None
    name = f"SLOT_TYPE_{partitionable[0].number}"
    return f"No more jobs can start while {name} gives memory in MB. Give it as a share."


def room_to_lend(facts: Facts) -> CheckResult | None:
    sizes = facts.sizes
    if not facts.settings.knobs.overcommit:
        return None
    if facts.obstacles_to_raising:
        return failed("overcommit: a knob of the site's is in the way", f"{facts.obstacles_to_raising[0]}.")
    if sizes.is_raised is None:
        return None
    step = fixed_size_note(sizes)
    # A static slot lends at its stock size, and needs no raise.
    if sizes.can_grow and not sizes.is_raised:
        step = STEP_TO_LENDING if sizes.raises else SET_UP
    if step:
        return warning("overcommit: MEMORY is not raised, so requests stay within the stock size", step)
    return ok("overcommit: jobs may use what others have requested and do not use")


def guard(facts: Facts) -> CheckResult | None:
    sizes = facts.sizes
    if not sizes.has_guard:
        is_needed = sizes.is_raised or sizes.raises
        return failed("guard: its file is missing, and MEMORY is raised", SET_UP) if is_needed else None
    if not facts.guard_fits_slots:
        return failed("guard: it was written for other slot types", SET_UP)
    if not sizes.is_raised:
        return None
    if not sizes.is_guarded:
        return failed("guard: it is not in force, so the slots show a raised Memory", READ_LAST)
    if not facts.settings.knobs.overcommit:
        return warning("guard: lending is off, and the startd still has a raised MEMORY", STEP_TO_STOCK)
    return ok(f"guard: without lending, requests stay within {sizes.stock_mib} MB")


def blind_overcommit(facts: Facts) -> CheckResult | None:
    sizes, settings = facts.sizes, facts.settings
    if sizes.stock_mib <= sizes.ram_mib or settings.knobs.enforces or settings.evicts:
        return None
    text = f"memory: the slots have {sizes.stock_mib} MB, RAM is {sizes.ram_mib}, and nothing watches it"
    return warning(text, "Set HAWKEYE_MEM_EVICT, so that a job is evicted before the kernel kills one.")


CHECKS = (room_to_lend, guard, blind_overcommit)
