"""The attributes that differ by slot, as expressions over each slot's live ad.

One ad serves every slot, since an ad per slot costs the startd N^3. Expressions also keep up with claims
and jobs that are newer than the sample. Every slot's ad carries their text, so `MY.` stands only before a
name that a slot may lack, where the job's own ad would be read instead.
"""

from collections.abc import Callable, Collection

from hawkeye_mem.ad.literals import Value, literal, table
from hawkeye_mem.base.holds import EVICTED_BY_US, HELD_BY_US, PAUSED_BY_US
from hawkeye_mem.decisions.eviction.naming import RoomFor
from hawkeye_mem.decisions.health import desktop
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.sample import Kind, Slot

DYNAMIC = 'SlotType == "Dynamic"'
PARTITIONABLE = 'SlotType == "Partitionable"'
_MOST_NAMED = 64  # in one ad, of which each slot has a copy; the rest follow as these go
DRAINED = "START has lost the re-check: a drain replaces it"


def fresh(report: Report) -> str:
    # MyCurrentTime is the node's own clock, and stands still in the collector's copy; time() is neither.
    return f"(MY.MyCurrentTime - HawkeyeMemSampleTime >= {report.settings.knobs.lifetime_s}) =!= true"


def while_fresh(expression: str, otherwise: str = "undefined") -> str:
    return expression if expression == otherwise else f"HawkeyeMemFresh ? {expression} : {otherwise}"


def job_figure(report: Report, value_of: Callable[[Report, Slot], Value]) -> str:
    figure = by_slot(report, value_of)
    if report.budget:  # a partitionable slot is then known only by its children
        parents = ",".join(map(str, report.budget.dynamic_mib))
        figure = f"({PARTITIONABLE} && !member(SlotID, {{{parents}}}) ? 0 : {figure})"
    is_known = f"{PARTITIONABLE} || {_job_was_sampled(report)}"
    is_idle = 'Activity == "Idle" || isUndefined(MY.JobStart)'
    return on_the_node(report, f"{is_known} ? {figure} : ({is_idle} ? 0 : undefined)")


def desktop_in_use(report: Report) -> str:
    keyboard_slots = report.settings.site.keyboard_slots
    if keyboard_slots and desktop.keyboard_decides(report.sample):
        return f"(SlotID <= {keyboard_slots} && MY.KeyboardIdle > {desktop.IDLE_KEYBOARD_S}) =!= true"
    return literal(desktop.in_use(report.sample, None, keyboard_slots))


def may_hold(report: Report) -> bool:
    return any(map(report.over_limit_mib, report.sample.slots or ()))


def over_limit(report: Report) -> str:
    over = by_slot(report, lambda report, slot: report.over_limit_mib(slot) or 0)
    return on_the_node(report, f"{_job_was_sampled(report)} ? {over} : undefined")


def hold_reason(report: Report) -> str:
    factor = report.hold_factor
    if not factor or not may_hold(report):
        return "undefined"
    limit = f"{literal(factor)} * Memory"
    words = (
        f'"{HELD_BY_US} ", HawkeyeMemOverMB, " MB of RAM and swap, over its limit of ", '
        f'int({limit}), " MB ({factor:g} times its slot\'s ", Memory, " MB). '
        'Raise request_memory to at least ", HawkeyeMemOverMB, ", or make the job use less."'
    )
    return f"((HawkeyeMemOverMB > {limit}) =?= true ? strcat({words}) : undefined)"


def evict_reason(report: Report) -> str:
    """The reason for a job's eviction.

    It is defined only for a named job, known by its slot and its start.
    """
    if not report.evictions.victims or not report.demands:
        return "undefined"
    text, slots = "undefined", {demand.slot.name: demand.slot for demand in report.demands}
    for victim in report.evictions.victims[:_MOST_NAMED]:
        slot = slots[victim.slot_name]
        is_slot = f"SlotID == {slot.slot_id} && (MY.DSlotId ?: 0) == {slot.dynamic_id}"
        words = literal(f"{EVICTED_BY_US}: {victim.reason}")
        # Without the startd's own time, it is enough that the job began before a sample that saw its starter.
        is_job = "" if report.sample.unasked else f" && MY.JobStart == {slot.job_start_s}"
        text = f"({is_slot}{is_job}) =?= true ? {words} : {text}"
    return f"({_job_was_sampled(report)} ? ({text}) : undefined)"


def pause_reason(report: Report) -> str:
    if report.longest_pause is None:
        return "undefined"
    room_for = report.longest_pause.room_for or RoomFor.JOBS
    room_for = RoomFor.JOBS if room_for is RoomFor.RUNAWAY else room_for  # all paused jobs get these words
    words = literal(f"{PAUSED_BY_US}: memory ran short, and it made room for {room_for.value}")
    return f"({_is_one_of(report, report.evictions.paused)} ? {words} : undefined)"


def was_paused(report: Report) -> str:
    """An expression that is true for each job that we have paused."""
    # It never expires, so that a job goes on after the sampler's death.
    return _is_one_of(report, report.evictions.pauses) if report.evictions.pauses else "undefined"


def site_suspends(report: Report) -> str:
    """Whether the site's own policy would suspend the job, once our pause is over."""
    return on_the_node(report, "(MY.SUSPEND_VANILLA ?: MY.SUSPEND) =?= true")


def _is_one_of(report: Report, slot_names: Collection[str]) -> str:
    """An expression that is true for the jobs that were paused in these slots, and for no later job."""
    pauses = report.evictions.pauses
    slots = [slot for slot in report.sample.slots or () if slot.name in slot_names]
    keys = [f'"{slot.slot_id} {slot.dynamic_id} {pauses[slot.name].victim.job_start_s}"' for slot in slots]
    return f'member(strcat(SlotID, " ", MY.DSlotId ?: 0, " ", MY.JobStart ?: 0), {{{",".join(keys)}}})'


def with_drain(report: Report, words: str) -> str:
    """An expression for `words`, with a note in front while a drain has replaced START."""
    # The sampler would learn of a drain too late.
    if report.settings.site.survives_drain or not (report.sample.slots or report.sample.unasked):
        return literal(words or None)
    is_open = 'unparse(Requirements) != "false" && !regexp("HawkeyeMem", unparse(Start))'
    is_lost = f"(MY.Draining && {is_open}) =?= true"
    if not words:
        return f'({is_lost} ? "{DRAINED}" : undefined)'
    return f'strcat({is_lost} ? "{DRAINED}; " : "", {literal(words)})'


def on_the_node(report: Report, expression: str) -> str:
    """The expression, wrapped so that the startd sends only its value to the collector.

    `expression` must not read our other attributes: on some releases, SlotEval sees them minutes late.
    """
    # The value goes into an attribute that is named after the slot, so that name must be a plain word.
    names = [slot.name for slot in report.sample.slots or ()]
    if len(names) < 2 or report.sample.unasked or not all(map(str.isidentifier, names)):
        return f"({expression})"
    return f"SlotEval(splitSlotName(Name)[0], {expression})"


def _job_was_sampled(report: Report) -> str:
    """An expression that is true if the slot's job started before the sample."""
    # A slot's name is reused at once, so an entry in a table may be about the job before this one.
    return f'(MY.JobStart < {literal(report.sample.time_s)} && Activity != "Idle") =?= true'


def by_slot(report: Report, value_of: Callable[[Report, Slot], Value]) -> str:
    parents: dict[int, Value] = {}
    children: dict[int, dict[int, Value]] = {}
    for slot in report.sample.slots or ():
        if slot.kind is Kind.DYNAMIC:
            children.setdefault(slot.slot_id, {})[slot.dynamic_id] = value_of(report, slot)
        else:
            parents[slot.slot_id] = value_of(report, slot)
    dynamic = "undefined"
    for slot_id, values in children.items():
        dynamic = f"(SlotID == {slot_id} ? {table(values, 'DSlotId')} : {dynamic})"
    return f"({DYNAMIC} ? {dynamic} : {table(parents, 'SlotID')})"
