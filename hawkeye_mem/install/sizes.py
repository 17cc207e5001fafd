"""The memory that the files give this node, and what its running startd has."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

import attr

from hawkeye_mem.base import policy, units
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.install import slot_types
from hawkeye_mem.install.slot_types import SlotType
from hawkeye_mem.probes.htcondor import tools
from hawkeye_mem.probes.htcondor.startd import local_address
from hawkeye_mem.probes.htcondor.tools import evaluated, read_config, run_tool

_SITE_MEMORY = "HAWKEYEMEMSITEMEMORY"  # a macro of the guard
_SITE_MEMORY_IN_FORMAT_3 = "HAWKEYEMEMSITETEXT"
# Under the sampler of 0.3.0, TotalMemory is the stock size, and HawkeyeMemSlotMB shows that it was raised.
_COLUMNS = ("TotalMemory", "HawkeyeMemIsRaised =?= true", "isInteger(HawkeyeMemSlotMB)")
_READS_MEMORY = re.compile(r"\$\w*\((\w+\.)?MEMORY[:,)]", re.IGNORECASE)
_MAY_READ_MEMORY = re.compile(r"(\w+\.)?MEMORY|HAWKEYEMEM\w+")
# A knob, the value with which a raised MEMORY would show through, and what that would do.
_REVEALING = (
    ("PROPORTIONAL_SWAP_ASSIGNMENT", True, "would give each job less swap"),
    ("ADVERTISE_PSLOT_ROLLUP_INFORMATION", False, "hides the claims that the guard counts"),
)


@attr.frozen
class Sizes:
    ram_mib: int
    stock_mib: int  # what the site's own files give the slots
    layout: Sequence[SlotType]
    raises: bool  # our files raise MEMORY at the startd's next start
    has_guard: bool  # in the files
    has_startd: bool
    # The last two are of the running startd.
    is_raised: bool | None = None  # None if it cannot be asked
    is_guarded: bool = False

    @property
    def can_grow(self) -> bool:
        return any(each.grows for each in self.layout)


def read_sizes() -> Sizes:
    config = read_config(
        "DETECTED_MEMORY", "MEMORY", _SITE_MEMORY, _SITE_MEMORY_IN_FORMAT_3, *slot_types.CONFIG_NAMES
    )
    ram_mib = evaluated(config, "DETECTED_MEMORY")
    figures_mib = (evaluated(config, name) for name in (_SITE_MEMORY, _SITE_MEMORY_IN_FORMAT_3, "MEMORY"))
    address = local_address(config)
    sizes = Sizes(
        ram_mib=ram_mib,
        stock_mib=next(filter(None, figures_mib), ram_mib) - evaluated(config, "RESERVED_MEMORY"),
        layout=slot_types.read_layout(config),
        raises=policy.RAISES_KNOB in config,
        has_guard=_SITE_MEMORY in config,
        has_startd=address is not None,
    )
    return _with_running(sizes, address) if address else sizes


def obstacles_to_raising(layout: Sequence[SlotType]) -> Iterator[str]:
    """The site's knobs whose meaning a raised MEMORY would change, each with its cure."""
    for name, text in tools.unexpanded().items():
        if _READS_MEMORY.search(text) and not _MAY_READ_MEMORY.fullmatch(name):
            cure = "Give the size a name of your own, and use that in both"
            yield f"{name} reads $(MEMORY), which lending raises. {cure}"
    config = read_config(*(name for name, _, _ in _REVEALING))
    for name, value, effect in _REVEALING:
        if _switch(config, name) is value:
            yield f"{name} {effect} on a node that lends. Remove that setting"
    for each in layout:
        if each.is_backfill:
            effect = "would see no conflict for memory once MEMORY is raised"
            yield f"SLOT_TYPE_{each.number}_BACKFILL {effect}. Use backfill slots or lending, not both"


def _switch(config: Mapping[str, str], name: str) -> bool | None:
    text = config.get(name, "")
    return units.bare(text) in units.YES if text else None


def _with_running(sizes: Sizes, address: str) -> Sizes:
    try:
        table = run_tool("condor_status", "-direct", address, "-limit", "1", "-af", *_COLUMNS)
    except Failure:
        return sizes
    if not (row := re.match(r"([0-9]+) (\w+) (\w+)", table)):
        return sizes
    is_raised = int(row[1]) > sizes.stock_mib or "true" in (row[2], row[3])
    return attr.evolve(sizes, is_raised=is_raised, is_guarded=row[2] == "true")
