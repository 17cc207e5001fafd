"""The policies that `simulate` compares."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import attr

from hawkeye_mem.install import stock
from hawkeye_mem.knobs import Settings
from hawkeye_mem.simulation.gates import Gate, SamplerGate, ScriptGate
from hawkeye_mem.simulation.node import Node

STOCK = "stock"


class Policy(NamedTuple):
    meaning: str
    memory_factor: float = 1  # MEMORY, as a multiple of RAM
    script: bool = False
    rechecks: bool = False
    switches: tuple[str, ...] = ()  # the fields of Settings that it turns on

    def gate(self, node: Node, settings: Settings, largest_request_mib: int) -> Gate:
        if self.switches:
            switches: dict[str, Any] = dict.fromkeys(self.switches, True)
            stock_mib = node.glance().total_mib if "overcommit" in switches else None
            return SamplerGate(node, attr.evolve(settings, stock_mib=stock_mib, **switches))
        return ScriptGate(node, self.rechecks, largest_request_mib) if self.script else Gate()


POLICIES: Mapping[str, Policy] = {
    STOCK: Policy("HTCondor alone"),
    "fixed-2x": Policy("MEMORY at twice RAM", memory_factor=2),
    "script": Policy("a cron script around free", script=True),
    "script+recheck": Policy("the same, checked again in START", script=True, rechecks=True),
    "enforce": Policy("HAWKEYE_MEM_ENFORCE", switches=("enforce",)),
    "evict": Policy("the same, and HAWKEYE_MEM_EVICT", switches=("enforce", "evict")),
    "overcommit": Policy("HAWKEYE_MEM_OVERCOMMIT", memory_factor=stock.RAISE, switches=("overcommit",)),
}
