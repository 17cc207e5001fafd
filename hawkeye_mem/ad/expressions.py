"""The attributes that differ by slot, as expressions over each slot's live ad.

One ad serves every slot, since an ad per slot costs the startd N^3. Expressions also keep up with claims
and jobs that are newer than the sample. Every slot's ad carries their text, so `MY.` stands only before a
name that a slot may lack, where the job's own ad would be read instead.
"""

from collections.abc import Callable, Collection, Mapping

from hawkeye_mem.ad import unasked
from hawkeye_mem.ad.literals import Value, literal, pick, table
from hawkeye_mem.base.holds import EVICTED_BY_US, HELD_BY_US, PAUSED_BY_US
from hawkeye_mem.decisions.eviction.naming import RoomFor
from hawkeye_mem.decisions.health import desktop
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.sample import Kind, Slot

_DYNAMIC = 'SlotType == "Dynamic"'
_PARTITIONABLE = 'SlotType == "Partitionable"'
_MOST_NAMED = 64  # in one ad, of which each slot has a copy; the rest follow as these go
_GOES_ON_WITHIN_S = 60  # after that, a job that we have resumed is under the site's CONTINUE again
_CLAIM_IS_SEEN_WITHIN_S = 3  # the sampler learns of a claim by its starter
DRAINED = "START has lost the re-check: a drain replaces it"


def fresh(report: Report) -> str:
    # MyCurrentTime is the node's own clock, and stands still in the collector's copy; time() is neither.
    return f"(MY.MyCurrentTime - HawkeyeMemSampleTime >= {report.settings.knobs.lifetime_s}) =!= true"


def while_fresh(expression: str, otherwise: str = "undefined") -> str:
    return expression if expression == otherwise else f"HawkeyeMemFresh ? {expression} : {otherwise}"


def room(report: Report) -> str:
    """AvailMemPerSlot. For any slot, it gives what Rooms.room_mib gives."""
    if report.budget and not report.starved:
        return (
            "0" if report.evictions.closes else unasked.room(report.budget, report.settings.site.slot_counts)
        )
    if report.starved or report.rooms is None:
        return literal(0 if report.starved else None)
    rooms, shares_mib = report.rooms.by_slot_id, report.rooms.shares_mib
    kinds = {slot.kind for slot in report.sample.slots or ()}
    if kinds <= {Kind.STATIC}:
        return table(shares_mib, "SlotID")
    share = pick(shares_mib, "SlotID")
    largest = pick({key: each.largest_mib for key, each in rooms.items()}, "SlotID")
    # The startd lowers Memory with each claim, so a burst of matches cannot outrun the sampler.
    totals_mib = {slot.slot_id: slot.total_mib for slot in _parents(report)}
    kept = pick({key: max(0, mib - shares_mib[key]) for key, mib in totals_mib.items()}, "SlotID")
    missing = pick({key: each.shortfall_mib for key, each in rooms.items()}, "SlotID")
    if report.rooms.withheld_mib:  # in a starter's copy of the ad, a SlotEval is an error
        missing += " - (isInteger(HawkeyeMemWithheldMB) ? HawkeyeMemWithheldMB : 0)"
    bounds = f"{_DYNAMIC} ? {{Memory - {missing}, {share}}} : {{Memory - {kept}, {largest}}}"
    if Kind.STATIC in kinds:
        bounds = f'SlotType == "Static" ? {{Memory, {share}}} : {bounds}'
    # min and max skip what is undefined, and would give a slot that we do not know its whole Memory.
    is_known = f"member(SlotID, {{{','.join(map(str, rooms))}}})"
    return f"({is_known} ? max({{0, min({bounds})}}) : undefined)"


def withheld_mib(report: Report) -> Mapping[str, int]:
    return report.rooms.withheld_mib if report.rooms else {}


def withheld(report: Report) -> str:
    # A claim that is newer than the sample has only the name of the one that lent.
    is_known = f"EnteredCurrentState <= {literal(report.sample.time_s)}"
    figure = _by_slot(report, lambda report, slot: withheld_mib(report).get(slot.name, 0))
    return _on_the_node(report, f"{is_known} ? {figure} : 0")


def set_aside(report: Report) -> str:
    """What the guard takes from a partitionable slot's Memory. It is what SlotRoom.memory_mib takes."""
    rooms = report.rooms.by_slot_id if report.rooms else {}
    if not report.lends or not rooms or not any(slot.raised_mib for slot in report.sample.slots or ()):
        return "undefined"
    held_mib = {slot.slot_id: slot.total_mib - slot.memory_mib for slot in _parents(report)}
    sampled = pick({key: held_mib[key] - room.lent_mib for key, room in rooms.items()}, "SlotID")
    lent = pick({key: room.lent_mib for key, room in rooms.items()}, "SlotID")
    # A new claim counts at once. One that ends may have lent most of its size, and must not count.
    return f"({_PARTITIONABLE} ? max({{{sampled}, sum(ChildMemory) - {lent}}}) : 0)"


def unlent(report: Report) -> str:
    """The largest request of a job that lends nothing. Undefined on a node that does not lend."""
    if not (unlent_mib := report.unlent_mib):
        return "undefined"
    kept = pick(
        {slot.slot_id: slot.memory_mib - unlent_mib[slot.slot_id] for slot in _parents(report)}, "SlotID"
    )
    # A new claim lowers it at once. One that ends may have been on lent memory, and must not raise it.
    bounds = [f"Memory - {kept}", pick(unlent_mib, "SlotID")]
    if report.lent_mib:
        bounds.append(_stock_after_a_new_claim(report))
    live = f"max({{0, min({{{', '.join(bounds)}}})}})"
    # A claim may be on lent memory even while no job lends, as between short jobs. It then needs a new one.
    is_overdrawn = any(slot.memory_mib < 0 for slot in report.sample.slots or ())
    in_claim = "0" if report.lent_mib or report.lending.ratio < 1 or is_overdrawn else "undefined"
    return f"({_DYNAMIC} ? {in_claim} : SlotID <= {max(unlent_mib)} ? {live} : undefined)"


def _stock_after_a_new_claim(report: Report) -> str:
    """A claim that takes the place of a lender leaves Memory as it was, so only stock's figure shows it.

    That is for the node alone, since the collector's copy would keep it for minutes.
    """
    since_s = (report.sample.time_s or 0) - _CLAIM_IS_SEEN_WITHIN_S
    has_new_claim = f"isUndefined(MY.LastHeardFrom) && max(MY.ChildEnteredCurrentState) >= {since_s}"
    return f"({has_new_claim}) =?= true ? TotalSlotMemory - sum(ChildMemory) : Memory"


def _parents(report: Report) -> list[Slot]:
    """With the Memory that each shows, which includes what its claims lend."""
    return [demand.slot for demand in report.demands if demand.slot.kind is not Kind.DYNAMIC]


def job_figure(report: Report, value_of: Callable[[Report, Slot], Value]) -> str:
    figure = _by_slot(report, value_of)
    if report.budget:  # a partitionable slot is then known only by its children
        parents = ",".join(map(str, report.budget.dynamic_mib))
        figure = f"({_PARTITIONABLE} && !member(SlotID, {{{parents}}}) ? 0 : {figure})"
    is_known = f"{_PARTITIONABLE} || {_job_was_sampled(report)}"
    is_idle = 'Activity == "Idle" || isUndefined(MY.JobStart)'
    return _on_the_node(report, f"{is_known} ? {figure} : ({is_idle} ? 0 : undefined)")


def desktop_in_use(report: Report) -> str:
    keyboard_slots = report.settings.site.keyboard_slots
    if keyboard_slots and desktop.keyboard_decides(report.sample):
        return f"(SlotID <= {keyboard_slots} && MY.KeyboardIdle > {desktop.IDLE_KEYBOARD_S}) =!= true"
    return literal(desktop.in_use(report.sample, None, keyboard_slots))


def may_hold(report: Report) -> bool:
    return any(map(report.over_limit_mib, report.sample.slots or ()))


def over_limit(report: Report) -> str:
    over = _by_slot(report, lambda report, slot: report.over_limit_mib(slot) or 0)
    return _on_the_node(report, f"{_job_was_sampled(report)} ? {over} : undefined")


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
    """Only for the very job that was named: in its slot, and started in its second."""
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
    """It never expires, so that a job goes on after the sampler's death."""
    since_s, pauses = report.sample.counters.steady_s - _GOES_ON_WITHIN_S, report.evictions.pauses
    names = [name for name, pause in pauses.items() if pause.lasts or (pause.resumed_steady_s or 0) > since_s]
    return _is_one_of(report, names) if names else "undefined"


def _is_one_of(report: Report, slot_names: Collection[str]) -> str:
    """True for the very jobs that were paused in these slots."""
    pauses = report.evictions.pauses
    slots = [slot for slot in report.sample.slots or () if slot.name in slot_names]
    keys = [f'"{slot.slot_id} {slot.dynamic_id} {pauses[slot.name].victim.job_start_s}"' for slot in slots]
    return f'member(strcat(SlotID, " ", MY.DSlotId ?: 0, " ", MY.JobStart ?: 0), {{{",".join(keys)}}})'


def with_drain(report: Report, words: str) -> str:
    """`words`, after a note if a drain has replaced START. The sampler would learn of that too late."""
    if report.settings.site.survives_drain or not (report.sample.slots or report.sample.unasked):
        return literal(words or None)
    is_open = 'unparse(Requirements) != "false" && !regexp("HawkeyeMem", unparse(Start))'
    note = f'strcat("{DRAINED}", {literal("; " + words)})' if words else literal(DRAINED)
    return f"((MY.Draining && {is_open}) =?= true ? {note} : {literal(words or None)})"


def _on_the_node(report: Report, expression: str) -> str:
    """Has the startd publish only the value, so that no table of jobs reaches the collector.

    The value goes into an attribute that is named after the slot, so that name must be a plain word.
    `expression` must not read our other attributes: on some releases, SlotEval sees them minutes late.
    """
    names = [slot.name for slot in report.sample.slots or ()]
    if len(names) < 2 or report.sample.unasked or not all(map(str.isidentifier, names)):
        return f"({expression})"
    return f"SlotEval(splitSlotName(Name)[0], {expression})"


def _job_was_sampled(report: Report) -> str:
    """A slot's name is reused at once, so an entry in a table may be about the job before this one."""
    return f'(MY.JobStart < {literal(report.sample.time_s)} && Activity != "Idle") =?= true'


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
        dynamic = f"(SlotID == {slot_id} ? {table(values, 'DSlotId')} : {dynamic})"
    return f"({_DYNAMIC} ? {dynamic} : {table(parents, 'SlotID')})"
