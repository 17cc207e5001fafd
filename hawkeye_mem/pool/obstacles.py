"""What keeps a job off each machine, found with HTCondor's own evaluator.

A slot that does not match is granted one wish after another, each on top of the last. The wish after
which it matches names the obstacle.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.base import versions
from hawkeye_mem.pool import machines
from hawkeye_mem.pool.bindings import Ad, flag, integer, is_expression, text
from hawkeye_mem.pool.collector import startd_name

_RESOURCES = ("Memory", "Cpus", "Disk", "GPUs")
_SLOT_NAMES = (
    *("Requirements", "State", "SlotType", "HasHawkeyeMem", "HawkeyeMemFresh", *machines.SIZE_NAMES),
    *("SlotTypeID", "Draining", "HawkeyeMemEnforce", "MemoryLentMB"),
    *("HawkeyeMemModes", "CondorVersion"),
    *("AvailMemPerSlot", "MemoryStarved", *_RESOURCES, *(f"TotalSlot{name}" for name in _RESOURCES)),
)
_PLENTY_MIB = 2**40
_SIZES = ("Memory", "TotalSlotMemory", "AvailMemPerSlot", "AvailMemoryMB", "FreeMemoryMB")
_NOBODY_AT_THE_DESKTOP = ("DesktopUserCount", "DesktopLoadAvg", "DesktopMemoryMB")  # each is 0 then
_NO_PRESSURE = ("SwapPressure", "MemoryStallPct", "SwapUsedMB", "JobsMemoryMB")


class Obstacle(enum.Enum):
    """From the nearest to the farthest. A machine is as near as its best slot."""

    NONE = "match"
    DESKTOP = "desktop_in_use"
    NO_ROOM = "no_room"
    STARVED = "starved"
    FULL = "full"
    STALE = "stale"
    NO_PLUGIN = "no_plugin"
    TOO_SMALL = "too_small"
    DRAINED = "drained"
    LACKS = "lacks_resource"
    REFUSED = "refused_by_machine"
    REQUIREMENTS = "other_requirements"


class Lack(NamedTuple):
    resource: str  # such as Cpus
    wanted: int
    present: int


class MatchResult:
    def __init__(self, job: IdleJob, slot: Ad, obstacle: Obstacle, lack: Lack | None) -> None:
        self.machine = startd_name(slot)
        self.obstacle = obstacle
        self.lack = lack  # of the whole slot; on one that is full, of what its jobs have left
        self.request_mib = job.request_mib(slot)
        self.room_mib = integer(slot, "AvailMemPerSlot") or 0
        self.most_mib = machines.most_mib(slot)
        self.largest_request_mib = machines.largest_request_mib(slot)
        self.lent_mib = integer(slot, "MemoryLentMB") or 0
        # It has the plugin, and starts jobs that do not ask for room without it.
        enforces = is_expression(slot, "HawkeyeMemEnforce") or flag(slot, "HawkeyeMemEnforce")
        self.is_unguarded = flag(slot, "HasHawkeyeMem") and not enforces
        # The sampler cures the lag by a query to its startd, unless it may not ask.
        may_lag = "unasked" in (text(slot, "HawkeyeMemModes") or "")
        version = versions.parse(text(slot, "CondorVersion") or "")
        self.lag_note = versions.lag_note(version) if may_lag else None


class IdleJob:
    """An idle job, to be tried against one machine after another."""

    def __init__(self, ad: Ad) -> None:
        self.ad = ad
        self.request_reads = slot_names_in(ad, "RequestMemory")
        self.reads = slot_names_in(ad, "Requirements") | self.request_reads
        resources = {name.lower(): name for name in (*self.reads, *_RESOURCES) if name.lower() != "memory"}
        amounts = {name: integer(ad, f"Request{name}") for name in resources.values()}
        self.requests = {name: min(amount, 2**62) for name, amount in amounts.items() if amount}
        totals = (f"TotalSlot{resource}" for resource in self.requests)
        self.slot_names = [*_SLOT_NAMES, *filter(str.isidentifier, (*self.reads, *totals))]

    def request_mib(self, slot: Ad) -> int:
        if not self.request_reads:
            return integer(self.ad, "RequestMemory") or 0
        value = self.ad.lookup("RequestMemory").simplify(self.ad, slot).eval()
        return integer({"RequestMemory": value}, "RequestMemory") or 0

    def lack(self, slot: Ad) -> Lack | None:
        lacks = (Lack(name, wanted, integer(slot, name) or 0) for name, wanted in self.requests.items())
        return next((lack for lack in lacks if lack.present < lack.wanted), None)


def slot_names_in(job: Ad, name: str) -> set[str]:
    references = job.externalRefs(job.lookup(name)) if is_expression(job, name) else ()
    return {reference.rpartition(".")[2] for reference in references if reference}


def examine(job: IdleJob, slots: Sequence[Ad]) -> MatchResult:
    """`slots` are one machine's."""
    for slot in slots:
        if _is_free(slot) and job.ad.symmetricMatch(slot):
            return MatchResult(job, slot, Obstacle.NONE, None)
    outcomes = (_examine_slot(job, slot) for slot in speakers(slots))
    return min(outcomes, key=lambda outcome: (list(Obstacle).index(outcome.obstacle), -outcome.most_mib))


def speakers(slots: Sequence[Ad]) -> list[Ad]:
    """For each type and state of slot, the one with the most room."""
    best: dict[object, tuple[int, Ad]] = {}
    for slot in slots:
        state = text(slot, "State")
        kind = state, integer(slot, "SlotTypeID"), integer(slot, "Memory")
        room_mib = 0 if state == "Claimed" else integer(slot, "AvailMemPerSlot") or 0
        if kind not in best or room_mib > best[kind][0]:
            best[kind] = room_mib, slot
    return [slot for _, slot in best.values()]


def _is_free(slot: Ad) -> bool:
    return text(slot, "State") not in ("Claimed", "Preempting", "Matched")


def _examine_slot(job: IdleJob, slot: Ad) -> MatchResult:
    wished, lack = _Wished(slot), None
    obstacle = Obstacle.TOO_SMALL if job.request_mib(slot) > _PLENTY_MIB else _memory_obstacle(job.ad, wished)
    if obstacle is None:
        obstacle, lack = _other_obstacle(job, wished)
    wished.undo()
    if obstacle is Obstacle.FULL and text(slot, "SlotType") == "Partitionable":
        lack = job.lack(slot)
    return MatchResult(job, slot, obstacle, lack)


class _Wished:
    """Changes to a slot's ad that are taken back, since it serves the next job too. A copy costs far more."""

    def __init__(self, slot: Ad) -> None:
        self.slot = slot
        self._before: dict[str, object] = {}

    def grant(self, **values: object) -> None:
        for name, value in values.items():
            if name not in self._before:
                self._before[name] = self.slot.lookup(name) if name in self.slot else None
            self.slot[name] = value

    def undo(self) -> None:
        for name, value in self._before.items():
            if value is None:
                del self.slot[name]
            else:
                self.slot[name] = value


def _memory_obstacle(job: Ad, wished: _Wished) -> Obstacle | None:
    slot = wished.slot
    free, starved, most_mib = _is_free(slot), flag(slot, "MemoryStarved"), machines.most_mib(slot)
    silent = None
    if not flag(slot, "HasHawkeyeMem"):
        silent = Obstacle.NO_PLUGIN
    elif not flag(slot, "HawkeyeMemFresh") or integer(slot, "AvailMemPerSlot") is None:
        silent = Obstacle.STALE

    def matches_when_empty() -> bool:
        if text(slot, "SlotType") == "Partitionable":
            totals = (name for name in list(slot) if name.lower().startswith("totalslot"))
            amounts = {name[len("TotalSlot") :]: integer(slot, name) or 0 for name in totals}
            wished.grant(**{name: n for name, n in amounts.items() if n > (integer(slot, name) or 0)})
        if text(slot, "State") == "Drained":
            wished.grant(Draining=True)
        wished.grant(MachineState="Unclaimed")
        return bool(job.symmetricMatch(slot))

    if silent:
        if matches_when_empty():
            return Obstacle.FULL  # the job does not need us here
        wished.grant(HasHawkeyeMem=True, HawkeyeMemFresh=True)

    wished.grant(DesktopInUse=False, **dict.fromkeys(_NOBODY_AT_THE_DESKTOP, 0))
    if free and not silent and job.symmetricMatch(slot):
        return Obstacle.DESKTOP

    wished.grant(MemoryStarved=False, **dict.fromkeys(_NO_PRESSURE, 0))
    ceiling_mib = integer(slot, "HawkeyeMemCeilingMB") or most_mib
    wished.grant(AvailMemPerSlot=most_mib, AvailMemoryMB=ceiling_mib, FreeMemoryMB=ceiling_mib)
    if free and not silent and job.symmetricMatch(slot):
        return Obstacle.STARVED if starved else Obstacle.NO_ROOM

    if matches_when_empty():
        return silent or Obstacle.FULL

    wished.grant(**dict.fromkeys(_SIZES, _PLENTY_MIB))
    return Obstacle.TOO_SMALL if job.symmetricMatch(slot) else None


def _other_obstacle(job: IdleJob, wished: _Wished) -> tuple[Obstacle, Lack | None]:
    """For an empty slot with all the memory that the job could want."""
    lack = job.lack(wished.slot)
    wished.grant(**{name: n for name, n in job.requests.items() if (integer(wished.slot, name) or 0) < n})
    # A job can also ask for properties of the GPUs, which no wish can grant.
    if not wished.slot.matches(job.ad) and not (lack and lack.resource == "GPUs" and "RequireGPUs" in job.ad):
        return Obstacle.REQUIREMENTS, None
    if lack:
        return Obstacle.LACKS, lack
    return Obstacle.DRAINED if flag(wished.slot, "Draining") else Obstacle.REFUSED, None
