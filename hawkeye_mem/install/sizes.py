"""The memory that the files give this node, and that its running startd has. Does that need the guard?"""

from __future__ import annotations

import re
from collections.abc import Mapping

import attr

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.install import policy
from hawkeye_mem.probes.files import number
from hawkeye_mem.probes.htcondor.startd import local_address
from hawkeye_mem.probes.htcondor.tools import config_tool, has_tool, read_config, run_tool

# True of the running startd, whether or not the sampler has put the stock figures in its ads.
_TOTAL = "round(real(HawkeyeMemSlotMB ?: TotalSlotMemory) * TotalMemory / TotalSlotMemory)"
_LIMITS = 'PartitionableSlot =?= true ? unparse(WithinResourceLimits) : ""'
_CLAUSES = f"strcat(unparse(Start), unparse(Requirements), {_LIMITS})"
_IS_GUARDED = (
    f'unparse(Requirements) == "false" || regexp("{policy.GUARD}", {_CLAUSES}) || '
    f'regexp("{policy.ADMITS}", {_CLAUSES}) && regexp("{policy.GUARD}", unparse({policy.ADMITS}))'
)
# `cpus=2, mem=4096`, but not a share such as `mem=25%`, `mem=1/4` or `mem=auto`.
_FIXED_MEMORY = re.compile(r"(?i)(^|[\s,])(ra?m?|me?m?o?r?y?)\s*=\s*[0-9][0-9.]*\s*[a-z]*\s*(,|$)")
_WAS_REMOVED, _SITES_MEMORY = "HAWKEYEMEMWASREMOVED", "HAWKEYEMEMSITETEXT"  # macros of the guard
_ROUNDING = 1.02  # the running total comes from one slot's share of it


@attr.frozen
class Sizes:
    ram_mib: int
    site_mib: int  # the site's own MEMORY, or RAM
    memory_mib: int  # MEMORY at the startd's next start
    reserved_mib: int
    fixed_slots: tuple[str, ...]  # the SLOT_TYPE_n that give memory in MB, and so cannot be raised
    has_lasting_guard: bool
    was_removed: bool  # the guard was left by a removal, and lets nothing be lent
    has_startd: bool
    running_mib: int | None  # the running startd's total, if it can be asked
    is_guarded: bool  # on every slot of the running startd

    @property
    def stock_mib(self) -> int:
        return min(self.site_mib, self.ram_mib) - self.reserved_mib

    @property
    def is_raised_by_hand(self) -> bool:
        return self.site_mib > self.ram_mib

    @property
    def is_raised(self) -> bool:
        return self._runs_above(self.stock_mib)

    def needs_guard(self, knob_is_on: bool) -> bool:
        """Apart from what our own file raises at the next start."""
        has_lent = self.has_lasting_guard or self._runs_above(self.ram_mib)
        if has_lent and self._runs_above(self.site_mib - self.reserved_mib):
            return True
        is_unknown = self.has_startd and self.running_mib is None
        return (knob_is_on or self.has_lasting_guard) and (self.is_raised_by_hand or is_unknown)

    def _runs_above(self, mib: int) -> bool:
        return (self.running_mib or 0) > mib * _ROUNDING


def read_sizes() -> Sizes:
    config = read_config("DETECTED_MEMORY", "SLOT_TYPE_[0-9]+", _WAS_REMOVED, _SITES_MEMORY)
    ram_mib = evaluated(config, "DETECTED_MEMORY")
    memory_mib = evaluated(config, "MEMORY") or ram_mib
    address = local_address(config)
    running_mib, is_guarded = _ask(address) if address else (None, False)
    return Sizes(
        ram_mib=ram_mib,
        site_mib=evaluated(config, _SITES_MEMORY) or memory_mib,
        memory_mib=memory_mib,
        reserved_mib=evaluated(config, "RESERVED_MEMORY"),
        fixed_slots=fixed_slots(config),
        has_lasting_guard=_WAS_REMOVED in config,
        was_removed=config.get(_WAS_REMOVED) == "true",
        has_startd=address is not None,
        running_mib=running_mib,
        is_guarded=is_guarded,
    )


def fixed_slots(config: Mapping[str, str]) -> tuple[str, ...]:
    names = (f"SLOT_TYPE_{slot_type}" for slot_type in policy.slot_types(config))
    return tuple(name for name in names if _FIXED_MEMORY.search(config.get(name, "").replace("\n", ",")))


def evaluated(config: Mapping[str, str], name: str) -> int:
    """0 for an empty knob. A glidein has no tool to ask, and so reads only plain numbers."""
    text = config.get(name, "")
    if text and not text.isdecimal() and has_tool("condor_config_val"):
        text = config_tool("-macro", f"$INT({name})")
    return number(text) or 0


def _ask(address: str) -> tuple[int | None, bool]:
    columns = ("DynamicSlot =?= true", _TOTAL, _IS_GUARDED)
    try:
        table = run_tool("condor_status", "-direct", address, "-af", *columns)
    except Failure:
        return None, False
    rows = re.findall(r"^false ([0-9]+) (\w+)$", table, re.MULTILINE)
    return max((int(total) for total, _ in rows), default=None), all(word == "true" for _, word in rows)
