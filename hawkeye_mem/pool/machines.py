"""One machine's state, from its slot ads."""

from __future__ import annotations

import enum
import math
import re
from collections.abc import Iterable, Iterator, Sequence

from hawkeye_mem.base import versions
from hawkeye_mem.base.requests import dependable_mib
from hawkeye_mem.pool.bindings import Ad, flag, integer, real, text
from hawkeye_mem.pool.collector import FIRST_SLOT, NOT_DYNAMIC, STATIC, Collector, among, ask, startd_name
from hawkeye_mem.pool.selection import all_of

NAMES = (
    *("State", "Cpus", "Memory", "DetectedMemory", "MyCurrentTime", "HasHawkeyeMem", "HawkeyeMemFresh"),
    *("HawkeyeMemVersion", "HawkeyeMemSampleTime", "AvailMemoryMB", "AvailMemPerSlot", "JobsMemoryMB"),
    *("DesktopMemoryMB", "DesktopInUse", "DesktopUserCount", "SwapPressure"),
    *("MemoryStarved", "MemoryReason", "MemoryStateSince", "MemoryLentMB", "MemoryEvictions"),
    *("HawkeyeMemLost", "HawkeyeMemFault", "HawkeyeMemModes", "HawkeyeMemCoreSeconds"),
    *("MemoryPausedJobs", "MemoryPausedSince"),
    *("TotalMemory", "TotalSlotMemory", "TotalSlotCpus"),
)
SIZE_NAMES = ("Memory", "TotalSlotMemory", "DetectedMemory", "HawkeyeMemCeilingMB")
_NODE_NAMES = ("TotalCpus", "TotalMemory", "CondorVersion", "SlotType", "HasHawkeyeMem", "HawkeyeMemModes")
MODES = ("enforce", "evict", "lend", "pause")
_BRIEF_NAMES = ("State", "Cpus", "Memory", "TotalSlotMemory", "MyCurrentTime", "AvailMemPerSlot")
_IS_STOPPING = 'State == "Claimed" && Draining =!= true && unparse(Requirements) == "false"'
# RAM plus swap over this multiple of the slot's Memory is "far over".
FAR_OVER = 1.5


class MachineState(enum.Enum):
    """Worst first."""

    STARVED = "starved"
    STALE = "stale"
    UNREADABLE = "unreadable"
    STOPPING = "stopping"  # in a peaceful restart or shutdown, which ends the sampler
    OPEN = "open"
    NO_PLUGIN = "no_plugin"


REPORTING = (MachineState.OPEN, MachineState.STARVED)
# A starved machine is no fault of ours.
_FAULTY_STATES = {
    MachineState.STALE: "the sample is stale",
    MachineState.UNREADABLE: "the figures are missing or wrongly typed",
}


class MachineStatus:
    """Its fields are keys in the JSON of `pool`."""

    def __init__(
        self, slots: Sequence[Ad], brief_slots: Sequence[Ad] = (), is_stopping: bool = False
    ) -> None:
        ad = _newest(slots)
        self.name = startd_name(ad)
        self.state = _state(ad)
        if is_stopping and self.state is MachineState.STALE:
            self.state = MachineState.STOPPING
        self.sampled_s = integer(ad, "HawkeyeMemSampleTime")
        self.since_s = self.sampled_s if self.state is MachineState.STALE else integer(ad, "MemoryStateSince")
        self.reason = (text(ad, "MemoryReason") or "") if self.state is not MachineState.NO_PLUGIN else ""
        self.version = text(ad, "HawkeyeMemVersion")
        modes = (text(ad, "HawkeyeMemModes") or "").split()
        self.modes = [mode for mode in MODES if mode in modes]
        self.needs_restart = "restart" in modes and not is_stopping
        self.total_mib = integer(ad, "DetectedMemory")  # TotalMemory is whatever the site set MEMORY to
        self.available_mib = integer(ad, "AvailMemoryMB")
        self.jobs_mib = integer(ad, "JobsMemoryMB")
        self.desktop_mib = integer(ad, "DesktopMemoryMB")
        self.desktop_in_use = flag(ad, "DesktopInUse")
        self.swap_pressure = real(ad, "SwapPressure")
        self.lent_mib = integer(ad, "MemoryLentMB")
        self.evictions = integer(ad, "MemoryEvictions")
        self.paused_jobs = integer(ad, "MemoryPausedJobs")
        self.paused_since_s = integer(ad, "MemoryPausedSince") or None
        self.gained_core_hours, self.evicted_core_hours, self.paused_core_hours = _core_hours(ad)

        # Why a policy that is switched on does not work.
        self.lost_policy = None if self.state is MachineState.STOPPING else text(ad, "HawkeyeMemLost")
        self.fault = text(ad, "HawkeyeMemFault")  # a knob that is ignored, or a figure that is missing
        self.faults = list(filter(None, (_FAULTY_STATES.get(self.state), self.lost_policy, self.fault)))

        free = [slot for slot in (*slots, *brief_slots) if _can_take_a_job(slot)]
        rooms_mib = (integer(slot, "AvailMemPerSlot") or 0 for slot in free)
        self.best_offer_mib = max(rooms_mib, default=0) if self.state in REPORTING else None
        free = [] if is_stopping else free
        self.idle_cores = sum(integer(slot, "Cpus") or 0 for slot in free)
        # A site's own MEMORY can be above RAM.
        ram_share = min(1, (self.total_mib or math.inf) / (integer(ad, "TotalMemory") or 1))
        held_back = (_held_back_cores(slot, ram_share) for slot in free)
        self.held_back_cores = 0 if self.state is MachineState.NO_PLUGIN else sum(held_back)
        open_for = "desktop" if integer(ad, "DesktopUserCount") else "no_room"
        self.held_back_for = open_for if self.state is MachineState.OPEN else self.state.value


class Overuse:
    """Its fields are keys in the JSON of `pool`."""

    def __init__(self, ad: Ad) -> None:
        self.slot = text(ad, "Name") or "?"
        self.job = text(ad, "JobId") or "?"
        self.user = text(ad, "RemoteUser") or "?"
        self.memory_mib = integer(ad, "Memory") or 0
        self.use_mib = (integer(ad, "SlotRssMB") or 0) + (integer(ad, "SlotSwapMB") or 0)


class NodeSpec:
    """What a machine is, where its state does not matter."""

    def __init__(self, slots: Sequence[Ad]) -> None:
        ad = slots[0]
        self.name = startd_name(ad)
        sizes_mib = (integer(ad, "DetectedMemory"), integer(ad, "TotalMemory"))
        self.ram_mib = min(filter(None, sizes_mib), default=0)  # that jobs may have
        self.cores = integer(ad, "TotalCpus") or 0
        self.most_mib = max(map(largest_request_mib, slots))
        self.version = versions.parse(text(ad, "CondorVersion") or "")  # of HTCondor
        self.modes = (text(ad, "HawkeyeMemModes") or "").split()
        # By slot name, for those that could lend. They show their stock size while they do.
        self.stock_mib = {
            (text(slot, "Name") or "").partition("@")[0]: integer(slot, "TotalSlotMemory") or 0
            for slot in slots
            if text(slot, "SlotType") == "Partitionable" and flag(slot, "HasHawkeyeMem")
        }


def read_nodes(pool: str | None) -> list[NodeSpec]:
    telling = f'{FIRST_SLOT} || SlotType =?= "Partitionable"'
    return list(map(NodeSpec, ask(pool, telling, (*_NODE_NAMES, *SIZE_NAMES)).values()))


def matching(pool: str | None, constraint: str) -> set[str]:
    """The names of the machines that have such a slot."""
    return set(Collector(pool).by_machine(all_of(NOT_DYNAMIC, constraint), ()))


def read_named(pool: str | None, names: Iterable[str]) -> dict[str, MachineStatus]:
    there = all_of(NOT_DYNAMIC, among(names, "splitSlotName(Name)[1]"))
    return {name: MachineStatus(slots) for name, slots in ask(pool, there, NAMES).items()}


def read_machines(collector: Collector, constraint: str) -> Iterator[MachineStatus]:
    # Only free slots have figures of their own. The first stands for the rest, unless a constraint drops it.
    telling = 'State =?= "Unclaimed" || SlotID =?= 1' if constraint == "true" else "true"
    stopping = collector.by_machine(_IS_STOPPING, ())
    for part in collector.parts(constraint):
        brief = collector.by_machine(all_of(part, STATIC, telling), _BRIEF_NAMES)
        newest = {name: _newest(slots) for name, slots in brief.items()}
        for name, slots in collector.whole(part, newest.values(), NAMES).items():
            others = [slot for slot in brief.get(name, ()) if slot is not newest[name]]
            yield MachineStatus(slots, others, name in stopping)


def _newest(slots: Sequence[Ad]) -> Ad:
    """Each slot is sent by itself, so one may be newer than the rest."""
    return max(slots, key=lambda slot: integer(slot, "MyCurrentTime") or 0)


def _core_hours(ad: Ad) -> Sequence[float | None]:
    found = re.fullmatch(
        r"([0-9]{1,15}) ([0-9]{1,15}) ([0-9]{1,15})", text(ad, "HawkeyeMemCoreSeconds") or ""
    )
    return [round(int(core_s) / 3600, 4) for core_s in found.groups()] if found else [None] * 3


def _can_take_a_job(slot: Ad) -> bool:
    return bool(text(slot, "State") == "Unclaimed" and integer(slot, "Cpus") and integer(slot, "Memory"))


def _held_back_cores(slot: Ad, ram_share: float) -> int:
    """The idle cores for whose share of memory there is no room."""
    cores, memory_mib = integer(slot, "Cpus") or 0, integer(slot, "Memory") or 1
    real_mib = ram_share * (integer(slot, "TotalSlotMemory") or memory_mib)
    share_mib = min(memory_mib, real_mib * cores / (integer(slot, "TotalSlotCpus") or cores))
    return round(cores * max(0, 1 - (integer(slot, "AvailMemPerSlot") or 0) / share_mib))


def most_mib(slot: Ad) -> int:
    """The most room that the slot could ever have. A stale sample has no ceiling."""
    whole_mib = max(integer(slot, "TotalSlotMemory") or 0, integer(slot, "Memory") or 0)
    limits_mib = [whole_mib, integer(slot, "HawkeyeMemCeilingMB")]
    if flag(slot, "HasHawkeyeMem"):
        limits_mib.append(integer(slot, "DetectedMemory"))
    return min(mib for mib in limits_mib if mib is not None)


def largest_request_mib(slot: Ad) -> int:
    """The largest request that we would advise for the slot."""
    return dependable_mib(most_mib(slot), integer(slot, "HawkeyeMemCeilingMB"))


def read_overuse(collector: Collector, constraint: str) -> list[Overuse]:
    is_over = f'State == "Claimed" && SlotRssMB + (SlotSwapMB ?: 0) > {FAR_OVER} * Memory'
    names = ("Name", "JobId", "RemoteUser", "Memory", "SlotRssMB", "SlotSwapMB")
    return list(map(Overuse, collector.query(all_of(is_over, constraint), names)))


def _state(ad: Ad) -> MachineState:
    if not flag(ad, "HasHawkeyeMem"):
        return MachineState.NO_PLUGIN
    if flag(ad, "HawkeyeMemFresh") is False:
        return MachineState.STALE
    starved = flag(ad, "MemoryStarved")
    if starved is None or integer(ad, "AvailMemoryMB") is None:
        return MachineState.UNREADABLE
    return MachineState.STARVED if starved else MachineState.OPEN
