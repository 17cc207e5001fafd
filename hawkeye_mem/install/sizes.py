"""The memory that the configuration gives this node, and what its running startd has."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import attr

from hawkeye_mem.base import policy
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.install import slot_types
from hawkeye_mem.install.daemons import NextConfig
from hawkeye_mem.install.slot_types import SlotType
from hawkeye_mem.probes.htcondor import tools
from hawkeye_mem.probes.htcondor.tools import evaluate_knob, run_tool

_GUARD_MACRO = "HAWKEYEMEMSITEMEMORY"
# A knob, the value with which a raised MEMORY would show through, and what that would do.
_REVEALING = (
    ("PROPORTIONAL_SWAP_ASSIGNMENT", True, "would give each job less swap"),
    ("ADVERTISE_PSLOT_ROLLUP_INFORMATION", False, "hides the claims that the guard counts"),
)
# Each lists attributes that the startd copies from every slot into all the others.
_SHARED_ATTRIBUTE_LISTS = ("STARTD_SLOT_ATTRS", "STARTD_SLOT_EXPRS", "SYSTEM_STARTD_SLOT_ATTRS")
CONFIG_NAMES = (
    *("DETECTED_MEMORY", _GUARD_MACRO, *slot_types.CONFIG_NAMES, *_SHARED_ATTRIBUTE_LISTS),
    *(name for name, _, _ in _REVEALING),
)
# Under the sampler of 0.3.0, TotalMemory is the stock size, and HawkeyeMemSlotMB shows that it was raised.
_COLUMNS = ("TotalMemory", "HawkeyeMemIsRaised =?= true", "isInteger(HawkeyeMemSlotMB)")
_READS_MEMORY = re.compile(r"\$\w*\((\w+\.)?MEMORY[:,)]", re.IGNORECASE)
_MAY_READ_MEMORY = re.compile(r"(\w+\.)?MEMORY|HAWKEYEMEM\w+")


@attr.frozen
class Sizes:
    ram_mib: int
    stock_mib: int  # what the site's own configuration gives the slots
    layout: Sequence[SlotType]
    raises: bool  # our files raise MEMORY at the startd's next start
    has_guard: bool  # our files have the guard
    has_startd: bool
    is_raised: bool | None = None  # the running startd has a MEMORY that we raised. None if it does not say
    is_guarded: bool = False  # the guard is in force in the running startd

    @property
    def can_grow(self) -> bool:
        """Whether a raised MEMORY lets the jobs of any slot request more."""
        return any(each.grows for each in self.layout)


def read_sizes(config: NextConfig) -> Sizes:
    """`config` must have the knobs in CONFIG_NAMES."""
    values = config.values
    ram_mib, reserved_mib = (
        evaluate_knob(values.get(name, "")) or 0 for name in ("DETECTED_MEMORY", "RESERVED_MEMORY")
    )
    site_mib = _site_memory_mib(values.get("MEMORY", "")) or ram_mib
    sizes = Sizes(
        ram_mib=ram_mib,
        stock_mib=site_mib - reserved_mib,
        layout=slot_types.read_layout(values),
        raises=policy.RAISES_KNOB in values,
        has_guard=_GUARD_MACRO in values,
        has_startd=config.has_startd,
    )
    row = _first_slot(config.address) if config.address else None
    if row is None:
        return sizes
    total_mib, is_guarded, is_hidden_by_old_sampler = int(row[1]), row[2] == "true", row[3] == "true"
    # A startd also has more than its files say after the admin has lowered MEMORY. So we need a sign of ours.
    has_our_factor = total_mib + reserved_mib == policy.RAISE * site_mib
    has_lent = sizes.has_guard or policy.ALARM_KNOB in config.overrides
    shows_raise = has_our_factor or (has_lent and total_mib > sizes.stock_mib)
    return attr.evolve(
        sizes, is_raised=is_guarded or is_hidden_by_old_sampler or shows_raise, is_guarded=is_guarded
    )


def obstacles_to_raising(config: NextConfig, layout: Sequence[SlotType]) -> Iterator[str]:
    """Why MEMORY must not or cannot be raised at this site. Each sentence names a knob, and then the cure."""
    if origin := config.overrides.get("MEMORY"):
        setter, cure = policy.setter("MEMORY", origin), policy.OVERRIDE_CURES[origin]
        yield f"{setter} sets MEMORY after every file, so lending cannot raise it. {cure}"
    for name, text in tools.unexpanded(".").items():
        if _READS_MEMORY.search(text) and not _MAY_READ_MEMORY.fullmatch(name):
            cure = "Give the size a name of your own, and use that in both"
            yield f"{name} reads $(MEMORY), which lending raises. {cure}"
    for name, value, effect in _REVEALING:
        number = evaluate_knob(config.values.get(name, ""))
        if number is not None and bool(number) is value:
            yield f"{name} {effect} on a node that lends. Remove that setting"
    for name in _SHARED_ATTRIBUTE_LISTS:
        # The startd copies the guard's expression, and not its value.
        if "MEMORY" in re.findall(r"\w+", config.values.get(name, "").upper()):
            effect = "on a node that lends, each slotN_Memory would show the reading slot's own figure"
            yield f"{name} lists Memory, and {effect}. Take Memory out of that list"
    for each in layout:
        if each.is_backfill:
            effect = "would see no conflict for memory once MEMORY is raised"
            yield f"SLOT_TYPE_{each.number}_BACKFILL {effect}. Use backfill slots or lending, not both"


def _site_memory_mib(memory: str) -> int:
    """The site's own part of this value of MEMORY, or 0 if it has none."""
    if policy.FACTOR in memory:
        memory = f"[{policy.FACTOR} = 1; own = {memory}\n].own"
    return max(0, evaluate_knob(memory) or 0)


def _first_slot(address: str) -> re.Match[str] | None:
    try:
        table = run_tool("condor_status", "-direct", address, "-limit", "1", "-af", *_COLUMNS)
    except Failure:
        return None
    return re.match(r"([0-9]+) (\w+) (\w+)", table)
