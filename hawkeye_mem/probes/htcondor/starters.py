"""What identifies a running job, on any platform."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.sample import MAX_SLOTS, Kind, Slot


class Starter(NamedTuple):
    """A condor_starter that is a direct child of our own startd."""

    pid: int
    started: float  # in the platform's own unit; only ever compared for equality
    slot_name: str


def slot_name_in(arguments: Sequence[str]) -> str | None:
    """The slot's name in a starter's command line, or None."""
    # STARTER_LOG_NAME_APPEND can give `-a` another meaning, and then `-slot-name` is there too.
    for flag in ("-slot-name", "-a"):
        if flag in arguments[:-1]:
            return arguments[arguments.index(flag) + 1]
    return None


def slots_of(facts: Mapping[Starter, tuple[int, int | None]]) -> tuple[Slot, ...]:
    """The slots that the starters' names reveal. `facts` has each one's start, and its slot's Memory."""
    slots = {}
    for starter, (start_s, memory_mib) in sorted(facts.items(), key=lambda item: item[0].started):
        # `slot1_2`, in which a site can replace the word
        match = re.fullmatch(r"(.*?([0-9]{1,4}))(?:_([0-9]{1,4}))?", starter.slot_name)
        slot_id, dynamic_id = (int(match[2]), int(match[3] or 0)) if match else (0, 0)
        if not match or not slot_id or max(slot_id, dynamic_id) > MAX_SLOTS:
            continue
        if dynamic_id:
            slots[slot_id, 0] = Slot(match[1], Kind.PARTITIONABLE, slot_id, 0, 0)
        slots[slot_id, dynamic_id] = Slot(
            name=starter.slot_name,
            kind=Kind.DYNAMIC if dynamic_id else Kind.STATIC,
            slot_id=slot_id,
            memory_mib=memory_mib or 0,
            total_mib=memory_mib or 0,
            state="Claimed",
            running=True,
            dynamic_id=dynamic_id,
            job_start_s=start_s,
        )
    return tuple(slots[key] for key in sorted(slots))
