"""What is known of the room when the startd cannot be asked. ad/unasked.py has it work out the rest."""

from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.sample import Kind, Sample


class Budget(NamedTuple):
    usable_mib: int  # available, less the reserves; it may be negative
    dynamic_mib: Mapping[int, Mapping[int, int]]  # each job's use, by SlotID and DSlotId
    static_mib: Mapping[int, int]  # the same, by SlotID

    @property
    def total_mib(self) -> int:
        """What all jobs together may have."""
        dynamic_mib = sum(sum(uses.values()) for uses in self.dynamic_mib.values())
        return self.usable_mib + dynamic_mib + sum(self.static_mib.values())


def budget_of(sample: Sample, usable_mib: int) -> Budget:
    dynamic_mib: dict[int, dict[int, int]] = {}
    static_mib = {}
    for slot in sample.slots or ():
        use = sample.use_of(slot)
        used_mib = use.taken_mib if use else 0
        if slot.kind is Kind.DYNAMIC:
            dynamic_mib.setdefault(slot.slot_id, {})[slot.dynamic_id] = used_mib
        elif slot.running:
            static_mib[slot.slot_id] = used_mib
    return Budget(usable_mib, dynamic_mib, static_mib)
