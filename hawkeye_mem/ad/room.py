"""Each slot's room, as expressions over its live ad, which count claims that are newer than the sample."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from hawkeye_mem.ad import unasked
from hawkeye_mem.ad.expressions import DYNAMIC, PARTITIONABLE, by_slot, on_the_node
from hawkeye_mem.ad.literals import literal, pick, table
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.decisions.room.admission import SlotRoom
from hawkeye_mem.sample import Kind, Slot

# Only the collector's copy of an ad has this. That copy would keep a passing figure for minutes.
_IS_ON_THE_NODE = "isUndefined(MY.LastHeardFrom)"
GROWS_UP_TO = 4  # a request that changes with each run is taken to grow by at most this factor


def room(report: Report) -> str:
    """AvailMemPerSlot. For any slot, it gives what Rooms.room_mib gives."""
    if report.starved or (report.budget and report.evictions.closes):
        return "0"
    if report.budget:
        return unasked.room(report.budget, report.settings.site.slot_counts)
    if report.rooms is None:
        return "undefined"
    kinds = {slot.kind for slot in report.sample.slots or ()}
    if kinds <= {Kind.STATIC} and not shares_room(report):
        return table(report.rooms.shares_mib, "SlotID")

    share = _of_the_slot(report, lambda each: each.share_mib)
    for_parent = _for_a_partitionable_slot(report)
    if Kind.STATIC in kinds:
        for_parent = f"{PARTITIONABLE} ? {for_parent} : {share}" if Kind.PARTITIONABLE in kinds else share
    if shares_room(report):
        slack = _of_the_slot(report, lambda each: each.slack_mib)
        for_parent = f"({for_parent}) - max({{0, {_on_this_node('HawkeyeMemTakenMB')} - {slack}}})"
    missing = _of_the_slot(report, lambda each: each.shortfall_mib)
    if report.rooms.withheld_mib:
        missing += f" - {_or_zero('HawkeyeMemWithheldMB')}"
    parents_share = _of_the_parent(report, lambda each: each.share_mib)
    bounds = f"{DYNAMIC} ? {{Memory - {missing}, {parents_share}}} : {{Memory, {for_parent}}}"
    # min and max skip what is undefined, and would give a slot that we do not know its whole Memory.
    is_known = f"member(SlotID, {{{','.join(map(str, _rooms(report)))}}})"
    return f"({is_known} ? max({{0, min({bounds})}}) : undefined)"


def _for_a_partitionable_slot(report: Report) -> str:
    # The startd lowers Memory with each claim, so a burst of matches cannot outrun the sampler.
    # The negotiator raises it by the jobs that it would preempt.
    unclaimed = _unclaimed(report)
    plain = f"{unclaimed} - {_of_the_parent(report, lambda each: each.kept_mib)}"
    if not gives_loans(report):
        return plain
    largest = _of_the_parent(report, lambda each: each.largest_mib)
    kept_on_loan = _of_the_parent(report, lambda each: each.sampled_unclaimed_mib - each.loan_mib)
    for_new_jobs = _of_the_parent(report, lambda each: each.for_new_jobs_mib)
    new_jobs = _on_this_node("HawkeyeMemNewJobsMB")
    on_loan = f"min({{{largest}, {unclaimed} - {kept_on_loan}, {for_new_jobs} - {new_jobs}}})"
    return f"max({{{plain}, {on_loan}}})"


def enforce(report: Report) -> str:
    """HawkeyeMemEnforce. For any slot, it gives what Report.enforces_on gives."""
    if (exemption := report.exemption) is None:
        return literal(report.enforcing)
    is_in_use = f"DesktopUserCount > 0 || DesktopMemoryMB >= {exemption.desktop_below_mib}"
    return f"(AvailMemPerSlot >= {exemption.all_room_mib}) =!= true || ({is_in_use}) =?= true"


def shares_room(report: Report) -> bool:
    return any(each.slack_mib is not None for each in _rooms(report).values())


def taken(report: Report) -> str:
    """What the other slots have taken since the sample, of the room that they share with this slot."""
    terms: dict[bool, list[str]] = {False: [], True: []}  # for primary slots, and for backfill slots
    is_new_job = f'Activity == "Busy" && EnteredCurrentActivity >= {literal(report.sample.time_s)}'
    for demand in report.demands:
        slot, dealt = demand.slot, _rooms(report)[demand.slot.slot_id]
        if slot.kind is Kind.DYNAMIC or dealt.slack_mib is None:
            continue
        name = literal(slot.name)
        if slot.kind is Kind.PARTITIONABLE:
            claimed = f"max({{0, {dealt.sampled_memory_mib} - SlotEval({name}, Memory)}})"
            terms[slot.backfill].append(f"(SlotID == {slot.slot_id} ? 0 : {claimed})")
        # A static slot counts from its job's start. Before 24.0.7, a claim is made without a look at START.
        elif (extra_mib := report.recent_shares_mib.get(slot.slot_id, 0) - demand.held_mib) > 0:
            has_started = f"SlotEval({name}, {is_new_job})"
            terms[slot.backfill].append(f"({has_started} =?= true ? {extra_mib} : 0)")
    primary, backfill = (f"sum({{{', '.join(each)}}})" for each in terms.values())
    return on_the_node(report, f"MY.BackfillSlot =?= true ? {backfill} : {primary}")


def gives_loans(report: Report) -> bool:
    return any(each.loan_mib for each in _rooms(report).values())


def new_jobs(report: Report) -> str:
    """The Memory of a partitionable slot's claims whose jobs the sampler has not judged.

    The slot's own Memory does not show a job that has taken the place of another.
    """
    cores = dict.fromkeys(_rooms(report), 0)
    for slot in report.sample.slots or ():
        cores[slot.slot_id] += slot.cpus or 1
    # A ClassAd has no loop, so this looks at as many claims as there can be.
    places = ",".join(f"[i={place}]" for place in range(max(cores.values())))
    # The guard has the startd list the first. A slot that was not raised for lending has only the second.
    since = "(ChildEnteredCurrentActivity ?: ChildEnteredCurrentState)[i]"
    is_new = f'ChildActivity[i] == "Idle" || {since} >= {literal(report.sample.time_s)}'
    each = f"i < size(ChildMemory) && ({is_new}) ? ChildMemory[i] : 0"
    return on_the_node(report, f"{PARTITIONABLE} ? sum(evalInEachContext({each}, {{{places}}})) : 0")


def withheld_mib(report: Report) -> Mapping[str, int]:
    return report.rooms.withheld_mib if report.rooms else {}


def withheld(report: Report) -> str:
    # A claim that is newer than the sample has only the name of the one that lent.
    is_known = f"EnteredCurrentState <= {literal(report.sample.time_s)}"
    figure = by_slot(report, lambda report, slot: withheld_mib(report).get(slot.name, 0))
    return on_the_node(report, f"{is_known} ? {figure} : 0")


def set_aside(report: Report) -> str:
    """What the guard takes from a partitionable slot's Memory. It is what SlotRoom.memory_mib takes."""
    if not _is_guarded(report):
        return "undefined"
    rooms = _rooms(report)
    held_mib = {slot.slot_id: slot.total_mib - slot.memory_mib for slot in _parents(report)}
    sampled = pick({key: held_mib[key] - each.lent_mib for key, each in rooms.items()}, "SlotID")
    lent = _of_the_parent(report, lambda each: each.lent_mib)
    # A new claim counts at once. One that ends may have lent most of its size, and must not count.
    return f"({PARTITIONABLE} ? max({{{sampled}, sum(ChildMemory) - {lent}}}) : 0)"


def unlent(report: Report) -> str:
    """The largest request of a job that might lend nothing. Undefined where any request will do.

    The sampler judges a job only once it runs. So such a job needs a new claim, which is counted in full,
    while the claims of its partitionable slot pass the stock size.
    """
    parents = [slot for slot in report.sample.slots or () if slot.kind is Kind.PARTITIONABLE]
    if not report.lends or not report.health or not _rooms(report) or not parents:
        return "undefined"
    real_mib = report.health.usable_mib + sum(demand.used_mib for demand in report.demands)
    is_overdrawn = "false"
    for slot in parents:
        passes = f"SlotEval({literal(slot.name)}, sum(ChildMemory)) > {min(slot.total_mib, real_mib)}"
        is_overdrawn = f"SlotID == {slot.slot_id} ? {passes} : {is_overdrawn}"
    in_a_claim = on_the_node(report, f"{DYNAMIC} && ({is_overdrawn})")
    # Without `setup --access-point`, a running job's ad has only the value of its request. So a request
    # that could outgrow the slot in its next run gets no lent memory.
    new_claim = f"max({{{_unclaimed(report)}, TotalSlotMemory / {GROWS_UP_TO}}})"
    return f"({PARTITIONABLE} ? {new_claim} : {in_a_claim} =?= true ? 0 : undefined)"


def _unclaimed(report: Report) -> str:
    """The Memory that a partitionable slot would show under stock HTCondor."""
    if not _is_guarded(report):
        return "Memory"
    # The guard knows what is lent by now. Until its first output, the sample's figure stands in.
    return f"(Memory - (MY.HawkeyeMemSlotLentMB ?: {_of_the_parent(report, lambda each: each.lent_mib)}))"


def _is_guarded(report: Report) -> bool:
    """Whether the Memory of some slot includes what its claims lend."""
    is_raised = any(slot.raised_mib for slot in report.sample.slots or ())
    return report.lends and is_raised and bool(_rooms(report))


def _rooms(report: Report) -> Mapping[int, SlotRoom]:
    return report.rooms.by_slot_id if report.rooms else {}


def _of_the_slot(report: Report, figure: Callable[[SlotRoom], int | None]) -> str:
    return pick({slot_id: figure(each) for slot_id, each in _rooms(report).items()}, "SlotID")


def _of_the_parent(report: Report, figure: Callable[[SlotRoom], int]) -> str:
    """An expression for this figure of the slot's partitionable parent. A static slot must not read it."""
    parents = [slot.slot_id for slot in _parents(report) if slot.kind is Kind.PARTITIONABLE]
    if len({figure(_rooms(report)[slot_id]) for slot_id in parents}) == 1:
        return literal(figure(_rooms(report)[parents[0]]))
    return _of_the_slot(report, figure)


def _parents(report: Report) -> list[Slot]:
    """The static and partitionable slots. The Memory of each includes what its claims lend."""
    return [demand.slot for demand in report.demands if demand.slot.kind is not Kind.DYNAMIC]


def _or_zero(name: str) -> str:
    # In a starter's copy of the ad, a SlotEval is an error.
    return f"(isInteger({name}) ? {name} : 0)"


def _on_this_node(name: str) -> str:
    return f"({_IS_ON_THE_NODE} && isInteger({name}) ? {name} : 0)"
