"""The attributes that differ by slot, as expressions over each slot's live ad.

One ad serves every slot, since an ad per slot costs the startd N^3. Expressions also keep up with claims
and jobs that are newer than the sample.
"""

from collections.abc import Callable

from hawkeye_mem.ad import unasked
from hawkeye_mem.ad.literals import Value, literal, table
from hawkeye_mem.decisions.health import desktop
from hawkeye_mem.decisions.offers import stock
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.sample import Kind, Slot

_DYNAMIC = "MY.DynamicSlot =?= true"
_PARTITIONABLE = "MY.PartitionableSlot =?= true"
_IDLE = 'MY.Activity == "Idle" || MY.JobStart =?= undefined'
_MOST_NAMED = 64  # in one ad, of which each slot has a copy; the rest follow as these go
EVICTED_BY_US = "hawkeye-mem evicted the job"
DRAINED = "START has lost the re-check: a drain replaces it"


def fresh(report: Report) -> str:
    # MyCurrentTime is the node's own clock, and stands still in the collector's copy; time() is neither.
    return f"(MY.MyCurrentTime - MY.HawkeyeMemSampleTime >= {report.settings.lifetime_s}) =!= true"


def while_fresh(expression: str, otherwise: str = "undefined") -> str:
    return expression if expression == otherwise else f"MY.HawkeyeMemFresh ? {expression} : {otherwise}"


def job_was_sampled(_report: Report) -> str:
    """A slot's name is reused at once, so an entry in a table may be about the job before this one."""
    return '(MY.JobStart < MY.HawkeyeMemSampleTime && MY.Activity != "Idle") =?= true'


def offer(report: Report) -> str:
    """AvailMemPerSlot. For any slot, it gives what Offers.offer_mib gives."""
    if report.budget and not report.starved:
        return "0" if report.evictions.pause else unasked.offer(report.budget, report.settings.slot_counts)
    if report.starved or report.offers is None:
        return literal(0 if report.starved else None)
    offers, slots = report.offers.by_slot_id, report.sample.slots or ()
    share = table(report.offers.shares_mib, "MY.SlotID")
    if all(slot.kind is Kind.STATIC for slot in slots):
        return share
    # The startd lowers Memory with each claim, so a burst of matches cannot outrun the sampler.
    kept = table({key: mib - offers[key].share_mib for key, mib in _totals_mib(report).items()}, "MY.SlotID")
    room = table({key: each.room_mib for key, each in offers.items()}, "MY.SlotID")
    missing = table({key: each.shortfall_mib for key, each in offers.items()}, "MY.SlotID")
    if withheld_mib := report.offers.withheld_mib:
        # A claim that is newer than the sample has only the name of the one that lent.
        withheld = _by_slot(report, lambda _, slot: withheld_mib.get(slot.name, 0))
        missing += (
            f" - (((MY.EnteredCurrentState <= MY.HawkeyeMemSampleTime) =?= true ? {withheld} : 0) ?: 0)"
        )
    child, parent = f"min({{MY.Memory - {missing}, {share}}})", f"min({{MY.Memory - {kept}, {room}}})"
    least = f"max({{0, min({{MY.Memory, {_DYNAMIC} ? {child} : {_PARTITIONABLE} ? {parent} : {share}}})}})"
    # min and max skip what is undefined, and would offer a slot that we do not know its whole Memory.
    return f"(isUndefined({share}) ? undefined : {least})"


def real_sizes(report: Report) -> dict[str, str]:
    """Overrides for what a raised MEMORY has inflated. HawkeyeMemSlotMB keeps the figure that they hide."""
    if stock.real_share(report.sample, report.settings) == 1:
        return {}
    raised_mib, slot = stock.raised_mib(report.sample), "MY.HawkeyeMemSlotMB"
    # The guard in a configuration of format 2, which lacks this attribute, needs the raised figures.
    total = f"(isUndefined(MY.HawkeyeMemStockMB) ? {raised_mib} : {report.settings.stock_mib})"
    return {
        "HawkeyeMemSlotMB": table(_totals_mib(report), "MY.SlotID"),
        "TotalMemory": total,
        "TotalSlotMemory": f"{_DYNAMIC} ? MY.Memory : {slot} * {total} / {raised_mib}",
    }


def unlent(report: Report) -> str:
    """The largest request of a job that cannot run again. Undefined where MEMORY is not raised."""
    share = stock.real_share(report.sample, report.settings)
    if share == 1 or report.health is None:
        return "undefined"
    unlent_mib = stock.unlent_mib(report.health.room_mib, report.demands, share)
    parents = [slot for slot in report.sample.slots or () if slot.kind is not Kind.DYNAMIC]
    kept = table({slot.slot_id: slot.memory_mib - unlent_mib[slot.slot_id] for slot in parents}, "MY.SlotID")
    # Part of a claim may be lent, so such a job then needs a new one.
    return f"({_DYNAMIC} ? {'0' if report.lent_mib else 'undefined'} : MY.Memory - {kept})"


def _totals_mib(report: Report) -> dict[int, int]:
    return {
        slot.slot_id: slot.total_mib for slot in report.sample.slots or () if slot.kind is not Kind.DYNAMIC
    }


def job_figure(report: Report, value_of: Callable[[Report, Slot], Value]) -> str:
    figure = _by_slot(report, value_of)
    if report.budget:  # a partitionable slot is then known only by its children
        parents = ",".join(map(str, report.budget.dynamic_mib))
        figure = f"({_PARTITIONABLE} && !member(MY.SlotID, {{{parents}}}) ? 0 : {figure})"
    return f"({_PARTITIONABLE} || MY.HawkeyeMemJobSeen ? {figure} : ({_IDLE} ? 0 : undefined))"


def desktop_in_use(report: Report) -> str:
    keyboard_slots = report.settings.keyboard_slots
    if keyboard_slots and desktop.keyboard_decides(report.sample):
        return f"(MY.SlotID <= {keyboard_slots} && MY.KeyboardIdle > {desktop.IDLE_KEYBOARD_S}) =!= true"
    return literal(desktop.in_use(report.sample, None, keyboard_slots))


def over_limit(report: Report) -> str:
    if not _anyone_over_limit(report):
        return "undefined"
    over = _by_slot(report, lambda report, slot: report.over_limit_mib(slot) or 0)
    return f"(MY.HawkeyeMemJobSeen ? {over} : undefined)"


def hold_reason(report: Report) -> str:
    factor = report.settings.hold_factor
    if not factor or not _anyone_over_limit(report):
        return "undefined"
    limit = f"{literal(factor)} * MY.Memory"
    words = (
        '"hawkeye-mem: the job used ", MY.HawkeyeMemOverMB, " MB of RAM and swap, over its limit of ", '
        f'int({limit}), " MB ({factor:g} times its slot\'s ", MY.Memory, " MB). '
        'Raise request_memory to at least ", MY.HawkeyeMemOverMB, ", or make the job use less."'
    )
    return f"((MY.HawkeyeMemOverMB > {limit}) =?= true ? strcat({words}) : undefined)"


def evict_reason(report: Report) -> str:
    """Only for the very job that was named: in its slot, and started in its second."""
    if not report.evictions.victims or not report.demands:
        return "undefined"
    text, slots = "undefined", {demand.slot.name: demand.slot for demand in report.demands}
    for victim in report.evictions.victims[:_MOST_NAMED]:
        slot = slots[victim.slot_name]
        is_slot = f"MY.SlotID == {slot.slot_id} && (MY.DSlotId ?: 0) == {slot.dynamic_id}"
        words = literal(f"{EVICTED_BY_US}: {victim.reason}")
        # Without the startd's own time, it is enough that the job began before a sample that saw its starter.
        is_job = "" if report.sample.unasked else f" && MY.JobStart == {slot.job_start_s}"
        text = f"({is_slot}{is_job}) =?= true ? {words} : {text}"
    return f"(MY.HawkeyeMemJobSeen ? ({text}) : undefined)"


def with_drain(report: Report, words: str) -> str:
    """`words`, after a note if a drain has replaced START. The sampler would learn of that too late."""
    if report.settings.survives_drain or not (report.sample.slots or report.sample.unasked):
        return literal(words or None)
    is_open = 'unparse(Requirements) != "false" && !regexp("HawkeyeMem", unparse(Start))'
    note = f'strcat("{DRAINED}", {literal("; " + words)})' if words else literal(DRAINED)
    return f"((MY.Draining && {is_open}) =?= true ? {note} : {literal(words or None)})"


def _anyone_over_limit(report: Report) -> bool:
    return any(map(report.over_limit_mib, report.sample.slots or ()))


def _by_slot(report: Report, value_of: Callable[[Report, Slot], Value]) -> str:
    parents: dict[int, Value] = {}
    children: dict[int, dict[int, Value]] = {}
    for slot in report.sample.slots or ():
        if slot.kind is Kind.DYNAMIC:
            children.setdefault(slot.slot_id, {})[slot.dynamic_id] = value_of(report, slot)
        else:
            parents[slot.slot_id] = value_of(report, slot)
    dynamic = "undefined"
    for slot_id, values in children.items():
        dynamic = f"(MY.SlotID == {slot_id} ? {table(values, 'MY.DSlotId')} : {dynamic})"
    return f"({_DYNAMIC} ? {dynamic} : {table(parents, 'MY.SlotID')})"
