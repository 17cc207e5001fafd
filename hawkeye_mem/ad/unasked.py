"""AvailMemPerSlot where the startd cannot be asked: it takes the slots' sizes from its own live ads."""

from collections.abc import Mapping

from hawkeye_mem.ad.literals import table
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.decisions.room.budget import Budget

# Each job is a term in every slot's ad. Past this many, one that is over its slot is credited in full.
_MOST_TERMS = 32
_SPARE_TERMS = 4  # for claims that have no job
_USES = "MY.HawkeyeMemUsesMB"
_CLAIMED = "(MY.TotalSlotMemory - MY.Memory)"
_OWN_SHARE = "MY.TotalSlotMemory / MY.TotalMemory"


def uses(report: Report) -> str:
    """An expression for the list of the jobs' use in this partitionable slot, indexed by DSlotId."""
    text = "undefined"
    for slot_id, by_child in report.budget.dynamic_mib.items() if report.budget else ():
        entries = ",".join(str(by_child.get(child, 0)) for child in range(max(by_child) + 1))
        text = f"MY.SlotID == {slot_id} ? {{{entries}}} : {text}"
    return text


def room(budget: Budget, slot_counts: tuple[str, ...]) -> str:
    """AvailMemPerSlot. `slot_counts` has the site's NUM_SLOTS_TYPE_n for each type that is in use."""
    usable = str(budget.usable_mib)
    share = usable if slot_counts in ((), ("1",)) else f"{usable} * {_OWN_SHARE}"
    # The startd lowers Memory with each claim, so a burst of matches cannot outrun the sampler.
    partitionable = f"{share} - {_CLAIMED} + {_taken(budget)}"
    dynamic = f"{usable} + (isInteger({_USES}[MY.DSlotId]) ? {_USES}[MY.DSlotId] : 0)"
    if len(slot_counts) <= 1:
        static = _alike_static(budget)
    else:
        static = f"{share} + {_by_slot_id(budget.static_mib, '0')}"
    wanted = (
        f"MY.PartitionableSlot =?= true ? {partitionable} : MY.DynamicSlot =?= true ? {dynamic} : {static}"
    )
    return f"max({{0, min({{MY.Memory, {wanted}}})}})"


def _taken(budget: Budget) -> str:
    """What the slot's children use of what is set aside for them."""
    count = max(map(len, budget.dynamic_mib.values()), default=0)
    if count == 0:
        return "0"
    if count > _MOST_TERMS:
        return f"min({{{_CLAIMED}, sum({_USES} ?: {{}})}})"
    terms = []
    for child in range(count + _SPARE_TERMS):
        used = f"{_USES}[MY.ChildDSlotId[{child}]]"
        terms.append(f"(isInteger({used}) ? min({{{used}, MY.ChildMemory[{child}]}}) : 0)")
    return " + ".join(terms)


def _alike_static(budget: Budget) -> str:
    """The room of a static slot, where all slots are alike."""
    # The spare goes to one slot after another: the free ones by SlotID, and then the busy ones.
    busy, uses_mib = sorted(budget.static_mib), budget.static_mib.values()
    # The requests are unknown, so each job's whole slot is set aside.
    owed = [f"max({{0, MY.Memory - {mib}}})" for mib in uses_mib]
    if len(owed) > _MOST_TERMS:
        owed = [f"max({{0, {len(owed)} * MY.Memory - {sum(uses_mib)}}})"]
    spare = " - ".join([str(budget.usable_mib), *owed])

    last, is_busy = max(busy, default=0), f"member(MY.SlotID, {{{','.join(map(str, busy))}}})"
    before = _by_slot_id(
        {key: sum(each < key for each in busy) for key in range(1, last + 1)}, str(len(busy))
    )
    ahead = f"({is_busy} ? MY.TotalSlots - {len(busy)} + {before} : MY.SlotID - 1 - {before})"
    set_aside = f"({is_busy} ? MY.Memory : 0)"
    return f"{set_aside} + min({{{spare}, max({{0, {spare} - {ahead} * MY.Memory}})}})"


def _by_slot_id(values: Mapping[int, int], otherwise: str) -> str:
    return f"({table(values, 'MY.SlotID')} ?: {otherwise})" if values else otherwise
