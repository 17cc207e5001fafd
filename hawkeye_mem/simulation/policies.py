"""The policies that `simulate` compares."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import attr

from hawkeye_mem.base.policy import RAISE
from hawkeye_mem.settings import Settings
from hawkeye_mem.simulation.gates import Gate, SamplerGate, ScriptGate
from hawkeye_mem.simulation.node import Node

STOCK = "stock"


class Policy(NamedTuple):
    meaning: str
    memory_factor: float = 1  # MEMORY, as a multiple of RAM. Under lending, no slot shows it
    script: bool = False
    rechecks: bool = False
    switches: tuple[str, ...] = ()  # the fields of Knobs that it turns on

    def gate(self, node: Node, settings: Settings, largest_request_mib: int) -> Gate:
        if self.switches:
            switches: dict[str, Any] = dict.fromkeys(self.switches, True)
            return SamplerGate(node, attr.evolve(settings, knobs=attr.evolve(settings.knobs, **switches)))
        return ScriptGate(node, self.rechecks, largest_request_mib) if self.script else Gate()


POLICIES: Mapping[str, Policy] = {
    STOCK: Policy("HTCondor alone"),
    "fixed-2x": Policy("MEMORY at twice RAM", memory_factor=2),
    "fixed-2x+evict": Policy("the same, and HAWKEYE_MEM_EVICT", memory_factor=2, switches=("evict",)),
    "script": Policy("a cron script around free", script=True),
    "script+recheck": Policy("the same, checked again in START", script=True, rechecks=True),
    "enforce": Policy("HAWKEYE_MEM_ENFORCE", switches=("enforce",)),
    "evict": Policy("the same, and HAWKEYE_MEM_EVICT", switches=("enforce", "evict")),
    "overcommit": Policy("HAWKEYE_MEM_OVERCOMMIT", memory_factor=RAISE, switches=("overcommit",)),
    "pause": Policy("the same, and HAWKEYE_MEM_PAUSE", memory_factor=RAISE, switches=("overcommit", "pause")),
}
