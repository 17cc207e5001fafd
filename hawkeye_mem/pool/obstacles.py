"""What keeps a job off each machine, found with HTCondor's own evaluator.

A slot that does not match is granted one wish after another, each on top of the last. The wish after
which it matches names the obstacle.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence

import attr

from hawkeye_mem.ad.attributes import PUBLIC
from hawkeye_mem.pool.bindings import Ad, classad2, flag, integer, text
from hawkeye_mem.pool.collector import startd_name

_RESOURCES = ("Memory", "Cpus", "Disk", "GPUs")
_SLOT_NAMES = (
    *("Requirements", "State", "SlotType", "HasHawkeyeMem", "HawkeyeMemFresh", "HawkeyeMemCeilingMB"),
    *("AvailMemPerSlot", "MemoryStarved", *_RESOURCES, *(f"TotalSlot{name}" for name in _RESOURCES)),
)
_PLENTY_MIB = 2**40
_NOBODY_AT_THE_DESKTOP = classad2.ClassAd(
    {"DesktopInUse": False, "DesktopUserCount": 0, "DesktopLoadAvg": 0.0, "DesktopMemoryMB": 0}
)
_NO_PRESSURE = classad2.ClassAd(
    {"MemoryStarved": False, "SwapPressure": 0.0, "MemoryStallPct": 0.0, "SwapUsedMB": 0, "JobsMemoryMB": 0}
)
_WORKING_PLUGIN = classad2.ClassAd({"HasHawkeyeMem": True, "HawkeyeMemFresh": True})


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
    REFUSED = "refused_by_machine"
    REQUIREMENTS = "other_requirements"


_DISTANCE = {obstacle: distance for distance, obstacle in enumerate(Obstacle)}
# These pass by themselves, or as soon as a sampler is back.
PASSING = (Obstacle.DESKTOP, Obstacle.NO_ROOM, Obstacle.STARVED, Obstacle.FULL, Obstacle.STALE)


@attr.frozen
class Outcome:
    machine: str
    obstacle: Obstacle
    offer_mib: int | None = None
    most_mib: int | None = None  # the most that the slot could ever offer


def names_in(job: Ad) -> set[str]:
    """The slot attributes that the job's Requirements read, in lower case."""
    if "Requirements" not in job:
        return set()
    references = job.externalRefs(job.lookup("Requirements"))
    return {reference.lower().rpartition(".")[2] for reference in references if reference}


def our_names_in(job: Ad) -> list[str]:
    return [attribute.name for attribute in PUBLIC if attribute.name.lower() in names_in(job)]


def projection(job: Ad) -> list[str]:
    return [*_SLOT_NAMES, *(name for name in names_in(job) if name.isidentifier())]


def examine(job: Ad, slots: Sequence[Ad]) -> Outcome:
    """`slots` are one machine's, and are changed."""
    machine = startd_name(slots[0])
    # Of slots that are alike, the one that offers most speaks for the rest.
    best: dict[object, tuple[int, Ad]] = {}
    for slot in slots:
        free = text(slot, "State") not in ("Claimed", "Preempting", "Matched")
        if free and job.symmetricMatch(slot):
            return Outcome(machine, Obstacle.NONE)
        kind = free, integer(slot, "Memory"), text(slot, "SlotType")
        offer_mib = (integer(slot, "AvailMemPerSlot") or 0) if free else 0
        if kind not in best or offer_mib > best[kind][0]:
            best[kind] = offer_mib, slot
    outcomes = (_outcome(job, slot, machine) for _, slot in best.values())
    return min(outcomes, key=lambda outcome: (_DISTANCE[outcome.obstacle], -(outcome.most_mib or 0)))


def _outcome(job: Ad, slot: Ad, machine: str) -> Outcome:
    whole_mib = integer(slot, "TotalSlotMemory") or integer(slot, "Memory") or 0
    ceiling_mib = integer(slot, "HawkeyeMemCeilingMB")
    offer_mib = integer(slot, "AvailMemPerSlot")
    most_mib = whole_mib if ceiling_mib is None else min(whole_mib, ceiling_mib)
    return Outcome(machine, _obstacle(job, slot, ceiling_mib or most_mib, most_mib), offer_mib, most_mib)


def _obstacle(job: Ad, slot: Ad, ceiling_mib: int, most_mib: int) -> Obstacle:
    free = text(slot, "State") not in ("Claimed", "Preempting", "Matched")
    starved = flag(slot, "MemoryStarved")
    silent = None
    if not flag(slot, "HasHawkeyeMem"):
        silent = Obstacle.NO_PLUGIN
    elif not flag(slot, "HawkeyeMemFresh") or integer(slot, "AvailMemPerSlot") is None:
        silent = Obstacle.STALE

    def matches_when_empty() -> bool:
        if text(slot, "SlotType") == "Partitionable":
            for name in _RESOURCES:
                if (amount := integer(slot, f"TotalSlot{name}")) is not None:
                    slot[name] = amount
        slot["State"] = "Unclaimed"
        return bool(job.symmetricMatch(slot))

    if silent:
        if matches_when_empty():
            return Obstacle.FULL  # the job does not need us here
        slot.update(_WORKING_PLUGIN)

    slot.update(_NOBODY_AT_THE_DESKTOP)
    if free and not silent and job.symmetricMatch(slot):
        return Obstacle.DESKTOP

    slot.update(_NO_PRESSURE)
    _grant_room(slot, most_mib, ceiling_mib)
    if free and not silent and job.symmetricMatch(slot):
        return Obstacle.STARVED if starved else Obstacle.NO_ROOM

    if matches_when_empty():
        return silent or Obstacle.FULL

    slot["Memory"] = slot["TotalSlotMemory"] = _PLENTY_MIB
    _grant_room(slot, _PLENTY_MIB, _PLENTY_MIB)
    if job.symmetricMatch(slot):
        return Obstacle.TOO_SMALL
    return Obstacle.REFUSED if slot.matches(job) else Obstacle.REQUIREMENTS


def _grant_room(slot: Ad, offer_mib: int, available_mib: int) -> None:
    slot["AvailMemPerSlot"] = offer_mib
    slot["AvailMemoryMB"] = slot["FreeMemoryMB"] = available_mib
