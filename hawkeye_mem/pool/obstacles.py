"""What keeps a job off each machine, found with HTCondor's own evaluator.

A slot that does not match is granted one wish after another, each on top of the last. The wish after
which it matches names the obstacle. Each wish is granted once, and then tried with every job that is left.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.base import versions
from hawkeye_mem.pool import nodes
from hawkeye_mem.pool.bindings import Ad, classad2, flag, integer, is_expression, text, value_of
from hawkeye_mem.pool.collector import startd_name
from hawkeye_mem.pool.machines import is_silent

_RESOURCES = ("Memory", "Cpus", "Disk", "GPUs")
_SLOT_NAMES = (
    *("Requirements", "State", "SlotType", "SlotTypeID", "Draining", "CondorVersion", *nodes.SIZE_NAMES),
    *("HawkeyeMemFresh", "HawkeyeMemEnforce", "HawkeyeMemModes", "AvailMemPerSlot"),
    *("MemoryStarved", "MemoryLentMB", *_RESOURCES, *(f"TotalSlot{name}" for name in _RESOURCES)),
)
# The job's side comes first, since it is the cheaper one.
_BOTH_ACCEPT = classad2.ExprTree("MY.Requirements && TARGET.Requirements")
_WORKED_OUT_ONCE = ("HawkeyeMemFresh", "AvailMemPerSlot")  # they read no job, and each test reads them often
_PLENTY_MIB = 2**40

# Wishes. Each is a set of attributes, with the values that a job would like them to have.
_A_SAMPLER = {"HasHawkeyeMem": True, "HawkeyeMemFresh": True}
_NOBODY_AT_THE_DESKTOP = {
    "DesktopInUse": False,
    "DesktopUserCount": 0,
    "DesktopLoadAvg": 0,
    "DesktopMemoryMB": 0,
}
_NO_PRESSURE = {
    "MemoryStarved": False,
    **dict.fromkeys(("SwapPressure", "MemoryStallPct", "SwapUsedMB", "JobsMemoryMB"), 0),
}
_NO_CLAIMS = {"State": "Unclaimed", "Activity": "Idle", "HawkeyeMemSlotLentMB": 0}
_PLENTY = dict.fromkeys(
    ("Memory", "TotalSlotMemory", "AvailMemPerSlot", "AvailMemoryMB", "FreeMemoryMB"), _PLENTY_MIB
)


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


_LACK_OF_ROOM = (Obstacle.NO_ROOM, Obstacle.STARVED)
_DISTANCE = {obstacle: place for place, obstacle in enumerate(Obstacle)}


class Lack(NamedTuple):
    resource: str  # such as Cpus
    wanted: int
    present: int


class SlotFacts:
    """What `why` may say about a slot, read before any wish changes the slot's ad."""

    def __init__(self, slot: Ad) -> None:
        self.machine = startd_name(slot)
        self.room_mib = integer(slot, "AvailMemPerSlot")
        self.when_empty = nodes.when_empty(slot)
        self.lent_mib = integer(slot, "MemoryLentMB") or 0
        has_plugin = bool(flag(slot, "HasHawkeyeMem"))
        self.enforces = bool(flag(slot, "HawkeyeMemEnforce")) or is_expression(slot, "HawkeyeMemEnforce")
        self.is_unguarded = has_plugin and not self.enforces  # it starts jobs that have no room
        self.silence = None  # the obstacle for a job that needs our figures
        if not has_plugin:
            self.silence = Obstacle.STALE if is_silent(slot) else Obstacle.NO_PLUGIN
        elif self.room_mib is None or not flag(slot, "HawkeyeMemFresh"):
            self.silence = Obstacle.STALE
        # The sampler cures the lag by a query to its startd, unless it may not ask.
        may_lag = "unasked" in (text(slot, "HawkeyeMemModes") or "")
        self.lag_note = (
            versions.lag_note(versions.parse(text(slot, "CondorVersion") or "")) if may_lag else None
        )


class MatchResult(NamedTuple):
    """One job against one machine's best slot."""

    obstacle: Obstacle
    slot: SlotFacts
    request_mib: int
    lack: Lack | None = None  # of the whole slot. On one that is full, of what its jobs have left


class IdleJob:
    """An idle job, to be tried against one machine after another."""

    def __init__(self, ad: Ad) -> None:
        self.ad = ad
        self.request_reads = slot_names_in(ad, "RequestMemory")
        self.reads = slot_names_in(ad, "Requirements") | self.request_reads
        self.takes_what_is_left = "memory" in map(str.lower, self.request_reads)
        self._own_request_mib = integer(ad, "RequestMemory") or 0
        resources = {name.lower(): name for name in (*self.reads, *_RESOURCES) if name.lower() != "memory"}
        amounts = {name: integer(ad, f"Request{name}") for name in resources.values()}
        self.requests = {name: min(amount, 2**62) for name, amount in amounts.items() if amount}
        totals = (f"TotalSlot{resource}" for resource in self.requests)
        self.slot_names = [*_SLOT_NAMES, *filter(str.isidentifier, (*self.reads, *totals))]

    def matches(self, slot: Ad) -> bool:
        return _BOTH_ACCEPT.eval(self.ad, slot) is True

    def request_mib(self, slot: Ad) -> int:
        if not self.request_reads:
            return self._own_request_mib
        request = classad2.ClassAd({"Request": self.ad.lookup("RequestMemory").simplify(self.ad, slot)})
        return integer(request, "Request") or 0

    def lack(self, amounts: Mapping[str, int]) -> Lack | None:
        """The first resource, other than memory, of which the job requests more than these amounts."""
        for name, wanted in self.requests.items():
            if amounts[name] < wanted:
                return Lack(name, wanted, amounts[name])
        return None


def slot_names_in(job: Ad, name: str) -> set[str]:
    """The attributes that one of the job's expressions reads, and that the job itself lacks."""
    references = job.externalRefs(job.lookup(name)) if is_expression(job, name) else ()
    return {reference.rpartition(".")[2] for reference in references if reference}


def examine(jobs: Sequence[IdleJob], slots: Sequence[Ad]) -> dict[IdleJob, MatchResult]:
    """The nearest obstacle of each job on the machine that has these slots. This spoils the slots' ads."""
    results: dict[IdleJob, MatchResult] = {}
    facts: dict[int, SlotFacts] = {}  # by the identity of the slot's ad, which cannot be a key itself
    for slot in filter(_is_free, slots):
        for name in _WORKED_OUT_ONCE:
            if is_expression(slot, name):
                slot[name] = value_of(slot, name)
        if matching := [job for job in jobs if job not in results and job.matches(slot)]:
            found = facts[id(slot)] = SlotFacts(slot)
            results |= {job: MatchResult(Obstacle.NONE, found, job.request_mib(slot)) for job in matching}

    left = [job for job in jobs if job not in results]
    for slot in speakers(slots) if left else ():
        for job, result in _obstacles(left, slot, facts.get(id(slot)) or SlotFacts(slot)):
            if job not in results or _distance(result) < _distance(results[job]):
                results[job] = result
    return results


def speakers(slots: Sequence[Ad]) -> Sequence[Ad]:
    """For each type and state of slot, the one with the most room."""
    if len(slots) == 1:
        return slots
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


def _distance(result: MatchResult) -> tuple[int, int]:
    return _DISTANCE[result.obstacle], -result.slot.when_empty.most_room_mib


def _obstacles(jobs: Sequence[IdleJob], slot: Ad, facts: SlotFacts) -> Iterator[tuple[IdleJob, MatchResult]]:
    """The obstacle of each job on a slot that takes none of them now."""
    requests_mib = {job: job.request_mib(slot) for job in jobs}
    resources = {name for job in jobs for name in job.requests}
    is_partitionable = text(slot, "SlotType") == "Partitionable"
    has_claims = (integer(slot, "Memory") or 0) < facts.when_empty.stock_mib
    unclaimed = {name: integer(slot, name) or 0 for name in resources}

    left = list(jobs)
    for obstacle in _grant_wishes(slot, facts, resources):
        waiting, left = left, []
        for job in waiting:
            is_absurd = obstacle is Obstacle.TOO_SMALL and requests_mib[job] > _PLENTY_MIB
            # A request such as TARGET.Memory grows as jobs end, so only an empty slot shows whether it fits.
            is_too_early = obstacle in _LACK_OF_ROOM and has_claims and job.takes_what_is_left
            if is_absurd or (not is_too_early and job.matches(slot)):
                lack = job.lack(unclaimed) if obstacle is Obstacle.FULL and is_partitionable else None
                yield job, MatchResult(obstacle, facts, requests_mib[job], lack)
            else:
                left.append(job)
        if not left:
            return
        if obstacle is Obstacle.FULL:  # the slot is empty now, and a request may depend on that
            requests_mib = {job: job.request_mib(slot) for job in left}

    whole = {name: integer(slot, name) or 0 for name in resources}
    for job in left:
        lack = job.lack(whole)
        obstacle = _other_obstacle(job, slot, whole, lack)
        lack = lack if obstacle is Obstacle.LACKS else None
        yield job, MatchResult(obstacle, facts, requests_mib[job], lack)


def _grant_wishes(slot: Ad, facts: SlotFacts, resources: set[str]) -> Iterator[Obstacle]:
    """Change the slot's ad step by step. After each step, give the obstacle that the step took away."""
    could_start_now = _is_free(slot) and not facts.silence
    is_starved = flag(slot, "MemoryStarved")
    if facts.silence:
        _end_all_claims(slot, resources)
        yield Obstacle.FULL  # the job does not need us here
        _grant(slot, _A_SAMPLER)

    if facts.silence or _would_change(slot, _NOBODY_AT_THE_DESKTOP):
        _grant(slot, _NOBODY_AT_THE_DESKTOP)
        if could_start_now:
            yield Obstacle.DESKTOP

    most_mib = facts.when_empty.most_room_mib
    ceiling_mib = integer(slot, "HawkeyeMemCeilingMB") or most_mib
    _grant(slot, _NO_PRESSURE)
    _grant(slot, {"AvailMemPerSlot": most_mib, "AvailMemoryMB": ceiling_mib, "FreeMemoryMB": ceiling_mib})
    if could_start_now:
        yield Obstacle.STARVED if is_starved else Obstacle.NO_ROOM

    _end_all_claims(slot, resources)
    if facts.enforces and _takes_any_job_when_empty(slot, facts):
        slot["HawkeyeMemEnforce"] = False
    yield facts.silence or Obstacle.FULL

    _grant(slot, _PLENTY)
    yield Obstacle.TOO_SMALL


def _takes_any_job_when_empty(slot: Ad, facts: SlotFacts) -> bool:
    """Whether a node that enforces would start a job without room in this slot, if it had no other job."""
    if not is_expression(slot, "HawkeyeMemEnforce"):
        # A node leaves its exemption out while it is starved, evicts or pauses, or runs a large program.
        return facts.when_empty.takes_any_job
    # The node's own expression says how much room the slot needs, which can be a little above the ceiling.
    slot["AvailMemPerSlot"] = facts.when_empty.stock_mib
    enforces = flag(slot, "HawkeyeMemEnforce")
    slot["AvailMemPerSlot"] = facts.when_empty.most_room_mib
    return enforces is False


def _end_all_claims(slot: Ad, resources: set[str]) -> None:
    if text(slot, "SlotType") == "Partitionable":
        for name in ("Memory", "Cpus", "Disk", *resources):
            if (total := integer(slot, f"TotalSlot{name}") or 0) > (integer(slot, name) or 0):
                slot[name] = total
    if text(slot, "State") == "Drained":
        slot["Draining"] = True  # so that the drain is still known
    _grant(slot, _NO_CLAIMS)


def _other_obstacle(job: IdleJob, slot: Ad, amounts: Mapping[str, int], lack: Lack | None) -> Obstacle:
    """The obstacle on an empty slot that has these amounts, and all the memory that the job could want."""
    short = {name: amounts[name] for name, wanted in job.requests.items() if amounts[name] < wanted}
    _grant(slot, {name: job.requests[name] for name in short})
    job_accepts = slot.matches(job.ad)
    _grant(slot, short)
    # A job can also ask for properties of the GPUs, which no wish can grant.
    if not job_accepts and not (lack and lack.resource == "GPUs" and "RequireGPUs" in job.ad):
        return Obstacle.REQUIREMENTS
    if lack:
        return Obstacle.LACKS
    return Obstacle.DRAINED if flag(slot, "Draining") else Obstacle.REFUSED


def _would_change(slot: Ad, wish: Mapping[str, object]) -> bool:
    # The ad has only the attributes that some job or the slot's own policy reads.
    return any(name in slot and value_of(slot, name) != value for name, value in wish.items())


def _grant(slot: Ad, wish: Mapping[str, object]) -> None:
    for name, value in wish.items():
        slot[name] = value
