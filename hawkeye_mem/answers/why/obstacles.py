"""What keeps a job off each machine, found with HTCondor's own evaluator.

A slot that does not match is granted one wish after another, each on top of the last. The wish after
which it matches names the obstacle.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

import attr

from hawkeye_mem.ad.attributes import PUBLIC
from hawkeye_mem.pool.bindings import Ad, flag, integer, text
from hawkeye_mem.pool.collector import startd_name

_RESOURCES = ("Memory", "Cpus", "Disk", "GPUs")
_SLOT_NAMES = (
    *("Requirements", "State", "SlotType", "HasHawkeyeMem", "HawkeyeMemFresh", "HawkeyeMemCeilingMB"),
    *("Draining", "HawkeyeMemEnforce", "MemoryLentMB"),
    *("AvailMemPerSlot", "MemoryStarved", *_RESOURCES, *(f"TotalSlot{name}" for name in _RESOURCES)),
)
_PLENTY_MIB = 2**40
_NOBODY_AT_THE_DESKTOP = {
    "DesktopInUse": False,
    "DesktopUserCount": 0,
    "DesktopLoadAvg": 0.0,
    "DesktopMemoryMB": 0,
}
_NO_PRESSURE = {
    "MemoryStarved": False,
    "SwapPressure": 0.0,
    "MemoryStallPct": 0.0,
    "SwapUsedMB": 0,
    "JobsMemoryMB": 0,
}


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


_DISTANCE = {obstacle: distance for distance, obstacle in enumerate(Obstacle)}
# These pass by themselves, or as soon as a sampler is back.
PASSING = (Obstacle.DESKTOP, Obstacle.NO_ROOM, Obstacle.STARVED, Obstacle.FULL, Obstacle.STALE)


class Lack(NamedTuple):
    resource: str  # such as Cpus
    wanted: int
    present: int


@attr.frozen
class Outcome:
    machine: str
    obstacle: Obstacle
    offer_mib: int | None = None
    most_mib: int | None = None  # the most that the slot could ever offer
    lack: Lack | None = None  # of the whole slot; on one that is full, of what its jobs have left
    lent_mib: int = 0
    is_unguarded: bool = False  # it has the plugin, and starts jobs that do not ask for room without it


def names_in(job: Ad) -> set[str]:
    """The slot attributes that the job's Requirements read, in lower case."""
    if "Requirements" not in job:
        return set()
    references = job.externalRefs(job.lookup("Requirements"))
    return {reference.lower().rpartition(".")[2] for reference in references if reference}


def our_names_in(job: Ad) -> list[str]:
    return [attribute.name for attribute in PUBLIC if attribute.name.lower() in names_in(job)]


def projection(job: Ad) -> list[str]:
    totals = (f"TotalSlot{resource}" for resource in _requests(job))
    return [*_SLOT_NAMES, *filter(str.isidentifier, (*names_in(job), *totals))]


def _requests(job: Ad) -> dict[str, int]:
    """Of each resource but memory, the site's own included."""
    amounts = {name[len("request") :].lower(): name for name in job if name.lower().startswith("request")}
    spelling = {name.lower(): name for name in _RESOURCES}
    wanted = {spelling.get(key, name[len("request") :]): integer(job, name) for key, name in amounts.items()}
    known = {*spelling, *names_in(job)} - {"memory"}
    return {resource: amount for resource, amount in wanted.items() if amount and resource.lower() in known}


def _lack(requests: dict[str, int], slot: Ad) -> Lack | None:
    lacks = (Lack(resource, wanted, integer(slot, resource) or 0) for resource, wanted in requests.items())
    return next((lack for lack in lacks if lack.present < lack.wanted), None)


def examine(job: Ad, slots: Sequence[Ad]) -> Outcome:
    """`slots` are one machine's."""
    machine = startd_name(slots[0])
    is_unguarded = bool(flag(slots[0], "HasHawkeyeMem") and not flag(slots[0], "HawkeyeMemEnforce"))
    # Of slots that are alike, the one that offers most speaks for the rest.
    best: dict[object, tuple[int, Ad]] = {}
    for slot in slots:
        free = text(slot, "State") not in ("Claimed", "Preempting", "Matched")
        if free and job.symmetricMatch(slot):
            return Outcome(machine, Obstacle.NONE, is_unguarded=is_unguarded)
        kind = free, integer(slot, "Memory"), integer(slot, "Cpus"), text(slot, "SlotType")
        offer_mib = (integer(slot, "AvailMemPerSlot") or 0) if free else 0
        if kind not in best or offer_mib > best[kind][0]:
            best[kind] = offer_mib, slot
    outcomes = (_outcome(job, slot, machine) for _, slot in best.values())
    nearest = min(outcomes, key=lambda outcome: (_DISTANCE[outcome.obstacle], -(outcome.most_mib or 0)))
    return attr.evolve(nearest, is_unguarded=is_unguarded)


def _outcome(job: Ad, slot: Ad, machine: str) -> Outcome:
    whole_mib = integer(slot, "TotalSlotMemory") or integer(slot, "Memory") or 0
    ceiling_mib = integer(slot, "HawkeyeMemCeilingMB")
    offer_mib = integer(slot, "AvailMemPerSlot")
    most_mib = whole_mib if ceiling_mib is None else min(whole_mib, ceiling_mib)
    wished = _Wished(slot)
    try:
        obstacle = _obstacle(job, wished, ceiling_mib or most_mib, most_mib)
        lack = None
        if obstacle in (Obstacle.REFUSED, Obstacle.REQUIREMENTS):
            obstacle, lack = _other_obstacle(job, wished)
    finally:
        wished.undo()
    if obstacle is Obstacle.FULL and text(slot, "SlotType") == "Partitionable":
        lack = _lack(_requests(job), slot)
    return Outcome(machine, obstacle, offer_mib, most_mib, lack, integer(slot, "MemoryLentMB") or 0)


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


def _obstacle(job: Ad, wished: _Wished, ceiling_mib: int, most_mib: int) -> Obstacle:
    slot = wished.slot
    free = text(slot, "State") not in ("Claimed", "Preempting", "Matched")
    starved = flag(slot, "MemoryStarved")
    silent = None
    if not flag(slot, "HasHawkeyeMem"):
        silent = Obstacle.NO_PLUGIN
    elif not flag(slot, "HawkeyeMemFresh") or integer(slot, "AvailMemPerSlot") is None:
        silent = Obstacle.STALE

    def matches_when_empty() -> bool:
        if text(slot, "SlotType") == "Partitionable":
            totals = (name for name in list(slot) if name.lower().startswith("totalslot"))
            amounts = {name[len("TotalSlot") :]: integer(slot, name) for name in totals}
            wished.grant(**{name: n for name, n in amounts.items() if n is not None and name in slot})
        if text(slot, "State") == "Drained":
            wished.grant(Draining=True)
        wished.grant(State="Unclaimed")
        return bool(job.symmetricMatch(slot))

    if silent:
        if matches_when_empty():
            return Obstacle.FULL  # the job does not need us here
        wished.grant(HasHawkeyeMem=True, HawkeyeMemFresh=True)

    wished.grant(**_NOBODY_AT_THE_DESKTOP)
    if free and not silent and job.symmetricMatch(slot):
        return Obstacle.DESKTOP

    wished.grant(**_NO_PRESSURE)
    _grant_room(wished, most_mib, ceiling_mib)
    if free and not silent and job.symmetricMatch(slot):
        return Obstacle.STARVED if starved else Obstacle.NO_ROOM

    if matches_when_empty():
        return silent or Obstacle.FULL

    wished.grant(Memory=_PLENTY_MIB, TotalSlotMemory=_PLENTY_MIB)
    _grant_room(wished, _PLENTY_MIB, _PLENTY_MIB)
    if job.symmetricMatch(slot):
        return Obstacle.TOO_SMALL
    return Obstacle.REFUSED if slot.matches(job) else Obstacle.REQUIREMENTS


def _other_obstacle(job: Ad, wished: _Wished) -> tuple[Obstacle, Lack | None]:
    """For an empty slot with all the memory that the job could want."""
    requests = _requests(job)
    lack = _lack(requests, wished.slot)
    wished.grant(**{name: n for name, n in requests.items() if (integer(wished.slot, name) or 0) < n})
    # A job can also ask for properties of the GPUs, which no wish can grant.
    if not wished.slot.matches(job) and not (lack and lack.resource == "GPUs" and "RequireGPUs" in job):
        return Obstacle.REQUIREMENTS, None
    if lack:
        return Obstacle.LACKS, lack
    return Obstacle.DRAINED if flag(wished.slot, "Draining") else Obstacle.REFUSED, None


def _grant_room(wished: _Wished, offer_mib: int, available_mib: int) -> None:
    wished.grant(AvailMemPerSlot=offer_mib, AvailMemoryMB=available_mib, FreeMemoryMB=available_mib)
