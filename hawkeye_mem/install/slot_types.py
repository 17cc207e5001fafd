"""How a site divides its memory between slots, read as the startd reads SLOT_TYPE_n."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.base import units
from hawkeye_mem.probes.htcondor.site_policy import slot_types
from hawkeye_mem.probes.htcondor.tools import evaluate_knob

CONFIG_NAMES = ("SLOT_TYPE_[0-9]+(_PARTITIONABLE|_BACKFILL)?", "NUM_SLOTS", "NUM_CPUS")
_NUMBER = r"[0-9]*\.?[0-9]+"


class SlotType(NamedTuple):
    """One SLOT_TYPE_n. With neither a share nor a size, its slots divide what the other types leave."""

    number: str
    slots: str  # how many, as an expression in the configuration
    is_partitionable: bool
    is_backfill: bool = False
    share: str | None = None  # of the node's memory, as an expression
    fixed_mib: int | None = None

    @property
    def grows(self) -> bool:
        """Whether a raised MEMORY lets its jobs request more."""
        return self.is_partitionable and self.fixed_mib is None


def read_layout(config: Mapping[str, str]) -> list[SlotType]:
    return [_slot_type(number, config) for number in slot_types(config)]


def stock_sizes(layout: Sequence[SlotType], total: str) -> dict[str, str]:
    """By type, one slot's size as an expression. The types of a fixed size are left out."""
    sizes = {}
    for each in layout:
        if each.share:
            sizes[each.number] = _size(each, total)
        elif each.fixed_mib is None:
            peers = [peer for peer in layout if peer.is_backfill == each.is_backfill]
            given = [peer for peer in peers if peer.share or peer.fixed_mib]
            left = " - ".join([total, *(f"{peer.slots} * {_size(peer, total)}" for peer in given)])
            counts = " + ".join(peer.slots for peer in peers if peer not in given)
            sizes[each.number] = f"({left}) / ({counts})"
    return sizes


def _size(slot_type: SlotType, total: str) -> str:
    return f"int({total} * ({slot_type.share}))" if slot_type.share else str(slot_type.fixed_mib)


def _slot_type(number: str, config: Mapping[str, str]) -> SlotType:
    name, is_default = f"SLOT_TYPE_{number}", number == "0"
    switch = evaluate_knob(config.get(f"{name}_PARTITIONABLE", ""))
    is_partitionable = is_default if switch is None else bool(switch)
    count = f"$INT(NUM_SLOTS_TYPE_{number})"
    if is_default:
        count = (
            "$INT(NUM_SLOTS)" if config.get("NUM_SLOTS") else "1" if is_partitionable else "$INT(NUM_CPUS)"
        )
    slot_type = SlotType(
        number, count, is_partitionable, bool(evaluate_knob(config.get(f"{name}_BACKFILL", "")))
    )

    memory = _memory_in(config.get(name, "").lower())
    if percent := re.match(rf"({_NUMBER})\s*%", memory):
        return slot_type._replace(share=f"{float(percent[1])} / 100")
    if fraction := re.match(rf"({_NUMBER})\s*/\s*({_NUMBER})", memory):
        return slot_type._replace(share=f"{float(fraction[1])} / {float(fraction[2])}")
    if size := re.match(rf"{_NUMBER}\s*[kmgt]?", memory):
        return slot_type._replace(fixed_mib=int(units.size(size[0]).mib))
    return slot_type._replace(fixed_mib=1) if memory.startswith("min") else slot_type


def _memory_in(description: str) -> str:
    """The memory in a description such as `cpus=2, mem=25%`."""
    separator = "\n" if "\n" in description else "," if "," in description else None
    named, unnamed = "", ""
    for item in description.split(separator):
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            unnamed = name or unnamed  # such an item is for each resource that is not named
        elif name and ("memory".startswith(name) or "ram".startswith(name)):
            named = value
    return named or unnamed
