"""What the pool's nodes are, apart from their state: their sizes, releases and policies."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from hawkeye_mem.ad import empty_slot
from hawkeye_mem.ad.empty_slot import EmptySlot
from hawkeye_mem.base import versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.pool.bindings import Ad, flag, integer, text
from hawkeye_mem.pool.collector import Collector, startd_name

SIZE_NAMES = (*empty_slot.NAMES, "HasHawkeyeMem", "HawkeyeMemVersion")
_NAMES = (
    *SIZE_NAMES,
    "TotalCpus",
    "TotalMemory",
    "TotalSlots",
    "CondorVersion",
    "SlotType",
    "HawkeyeMemModes",
)
# Static slots of one type are equal, so slot 1 stands for the first type.
_ONE_OF_EACH_SIZE = 'SlotID =?= 1 || SlotType =?= "Partitionable" || (SlotTypeID > 1) =?= true'
_FIRST_THAT_EXEMPTS = (0, 5, 0)  # a release of ours


class NodeSpec:
    """One node, from at least one slot of each size."""

    def __init__(self, slots: Sequence[Ad]) -> None:
        ad = slots[0]
        self.name = startd_name(ad)
        sizes_mib = (integer(ad, "DetectedMemory"), integer(ad, "TotalMemory"))
        self.ram_mib = min(filter(None, sizes_mib), default=0)  # that jobs may have
        self.cores = integer(ad, "TotalCpus") or 0
        self.version = versions.parse(text(ad, "CondorVersion") or "")  # of HTCondor
        self.modes = tuple((text(ad, "HawkeyeMemModes") or "").split())

        is_static = all(text(slot, "SlotType") == "Static" for slot in slots)
        self.static_slots = (integer(ad, "TotalSlots") or 1) if is_static else 0
        # By slot name, for those that could lend. They show their stock size while they do.
        self.stock_mib = {
            (text(slot, "Name") or "").partition("@")[0]: integer(slot, "TotalSlotMemory") or 0
            for slot in slots
            if text(slot, "SlotType") == "Partitionable" and flag(slot, "HasHawkeyeMem")
        }
        self.largest_slot = max(map(when_empty, slots))


def read_nodes(pool: str | None) -> list[NodeSpec]:
    """Every node, or none if the collector is down."""
    try:
        collector = Collector(pool)
        parts = collector.parts(_ONE_OF_EACH_SIZE)
        return [NodeSpec(slots) for part in parts for slots in collector.by_machine(part, _NAMES).values()]
    except Failure:  # the schedd alone still gives an answer
        return []


def largest_advised_mib(nodes: Sequence[NodeSpec]) -> int:
    """The largest request that we would tell a user to make in this pool. 0 if no node is known."""
    return max((node.largest_slot.advised_mib for node in nodes), default=0)


def when_empty(slot: Ad) -> EmptySlot:
    """What the slot could give one job. The ad must have SIZE_NAMES."""
    sizes = empty_slot.empty_slot(functools.partial(integer, slot), bool(flag(slot, "HasHawkeyeMem")))
    if sizes.takes_any_job and not _exempts(text(slot, "HawkeyeMemVersion") or ""):
        return sizes._replace(takes_any_job=False)
    return sizes


@functools.lru_cache(maxsize=64)
def _exempts(release: str) -> bool:
    """Whether this release of ours lets an empty node take any job, although the node enforces."""
    return versions.parse(release) >= _FIRST_THAT_EXEMPTS
