"""One machine's state, from its slot ads."""

from __future__ import annotations

import enum
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hawkeye_mem.base.holds import PAUSED_BY_US
from hawkeye_mem.pool.bindings import Ad, classad2, flag, integer, real, result_of, text
from hawkeye_mem.pool.collector import NOT_DYNAMIC, STATIC, Collector, among, ask, startd_name
from hawkeye_mem.pool.jobs import RUNNING, SUSPENDED, JobRecord
from hawkeye_mem.pool.selection import all_of

NAMES = (
    *("State", "Cpus", "Memory", "DetectedMemory", "MyCurrentTime", "HasHawkeyeMem", "HawkeyeMemFresh"),
    *("HawkeyeMemVersion", "HawkeyeMemSampleTime", "AvailMemoryMB", "AvailMemPerSlot", "JobsMemoryMB"),
    *("DesktopMemoryMB", "DesktopInUse", "DesktopUserCount", "SwapPressure"),
    *("MemoryStarved", "MemoryReason", "MemoryStateSince", "MemoryLentMB", "MemoryEvictions"),
    *("HawkeyeMemLost", "HawkeyeMemFault", "HawkeyeMemModes", "HawkeyeMemCoreSeconds"),
    *("MemoryPausedJobs", "MemoryPausedSince"),
    *("TotalMemory", "TotalSlotMemory", "TotalSlotCpus", "HawkeyeMemCeilingMB"),
)
MODES = ("enforce", "evict", "lend", "pause")
_BRIEF_NAMES = ("State", "Cpus", "Memory", "TotalSlotMemory", "MyCurrentTime", "AvailMemPerSlot")
# Our configuration is there, and the sampler has said nothing since the startd started. During a drain,
# a slot of HTCondor 25.10.1 or later has only the second of these attributes.
_IS_SILENT = (
    'isUndefined(HasHawkeyeMem) && (unparse(HawkeyeMemAdmits) != "" || unparse(HawkeyeMemJobIsShort) != "")'
)
_PARSED_IS_SILENT = classad2.ExprTree(_IS_SILENT)
# A peaceful restart or shutdown ends the sampler at once. Its last sample can look fresh for minutes.
_SHUTS_DOWN = 'State == "Claimed" && Draining =!= true && unparse(Requirements) == "false"'
_IS_OVERDRAWN = 'SlotType == "Partitionable" && sum(ChildMemory) > TotalSlotMemory'
UNPROTECTED = (
    "a peaceful restart or shutdown has ended the sampler, and the jobs have requested more than the node "
    "has, so nothing would evict a job if memory ran short"
)
# RAM plus swap over this multiple of the slot's Memory is "far over".
FAR_OVER = 1.5


class MachineState(enum.Enum):
    """The states of a machine, the worst first."""

    STARVED = "starved"
    STALE = "stale"
    UNREADABLE = "unreadable"
    STOPPING = "stopping"  # it takes no new job, and its startd restarts or exits after the last one
    OPEN = "open"
    NO_PLUGIN = "no_plugin"


REPORTING = (MachineState.OPEN, MachineState.STARVED)
# A starved machine is no fault of ours.
_FAULTY_STATES = {
    MachineState.STALE: "the sample is stale",
    MachineState.UNREADABLE: "the figures are missing or wrongly typed",
}


class StartdCondition(NamedTuple):
    """What the collector can tell about a machine, beyond the attributes that we read."""

    is_silent: bool = False  # it has our configuration, and has never had a sample
    shuts_down: bool = False
    is_overdrawn: bool = False  # its claims pass its stock memory. Known only while it shuts down


_AS_USUAL = StartdCondition()


class MachineStatus:
    """One machine, from its slots. The fields are keys in the JSON of `pool`."""

    def __init__(
        self, slots: Sequence[Ad], brief_slots: Sequence[Ad] = (), startd: StartdCondition = _AS_USUAL
    ) -> None:
        ad = _newest(slots)
        self.name = startd_name(ad)
        modes = (text(ad, "HawkeyeMemModes") or "").split()
        is_closing = "closing" in modes  # `hawkeye-mem restart` waits for the last job
        is_stopping = startd.shuts_down or is_closing
        self.state = _state(ad, startd, is_closing)
        self.sampled_s = integer(ad, "HawkeyeMemSampleTime")
        is_stale = self.state is MachineState.STALE
        self.since_s = self.sampled_s if is_stale else integer(ad, "MemoryStateSince")
        self.reason = (text(ad, "MemoryReason") or "") if self.state is not MachineState.NO_PLUGIN else ""
        if startd.is_silent:
            self.reason = "no sample since the startd started: the sampler is not running"
        self.version = text(ad, "HawkeyeMemVersion")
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
        self.lost_policy = None if startd.shuts_down else text(ad, "HawkeyeMemLost")
        self.fault = text(ad, "HawkeyeMemFault")  # a knob that is ignored, or a figure that is missing
        self.unprotected = startd.shuts_down and startd.is_overdrawn
        faults = (
            self.unprotected and UNPROTECTED,
            _FAULTY_STATES.get(self.state),
            self.lost_policy,
            self.fault,
        )
        self.faults = [fault for fault in faults if fault]

        # The most room that one of its slots could have. A slot that was not read in full may have more.
        sizes_mib = (integer(ad, "TotalSlotMemory"), integer(ad, "HawkeyeMemCeilingMB"))
        self.ceiling_mib = min((mib for mib in sizes_mib if mib is not None), default=None)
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
    """A running job that is far over its slot's memory. The fields are keys in the JSON of `pool`."""

    def __init__(self, ad: Ad) -> None:
        self.slot = text(ad, "Name") or "?"
        self.job = text(ad, "JobId") or "?"
        self.user = text(ad, "RemoteUser") or "?"
        self.memory_mib = integer(ad, "Memory") or 0
        self.use_mib = (integer(ad, "SlotRssMB") or 0) + (integer(ad, "SlotSwapMB") or 0)


def is_silent(slot: Ad) -> bool:
    """Whether the slot has our configuration and no sample. The ad must have its Requirements."""
    return result_of(_PARSED_IS_SILENT, slot) is True


def update_from_slots(pool: str | None, jobs: Sequence[JobRecord]) -> None:
    """Correct each running job by its slot's ad: its use, and whether and why it is suspended."""
    slots = [job.slot for job in jobs if job.is_running and job.slot]
    names = ("JobId", "Activity", "EnteredCurrentActivity", "SlotRssMB", "HawkeyeMemPauseReason")
    machines = ask(pool, among(slots), names) if slots else {}
    ads = {(text(ad, "Name"), text(ad, "JobId")): ad for each in machines.values() for ad in each}
    for job in jobs:
        if not job.is_running or (ad := ads.get((job.slot, job.id))) is None:
            continue
        # HTCondor's own figure is up to 15 minutes old.
        job.use_mib = max(job.use_mib, integer(ad, "SlotRssMB") or 0)
        job.pause = (text(ad, "HawkeyeMemPauseReason") or "").partition(f"{PAUSED_BY_US}: ")[2]
        # A schedd that has restarted during a suspension misses its end. The newer news counts.
        activity, since_s = text(ad, "Activity"), integer(ad, "EnteredCurrentActivity") or 0
        has_gone_on = activity in ("Busy", "Retiring") and since_s >= (job.suspended_since_s or 0)
        if job.status == SUSPENDED and has_gone_on:
            job.status, job.suspended_since_s = RUNNING, None


def read_named(pool: str | None, names: Iterable[str]) -> dict[str, MachineStatus]:
    """The machines with these names, as far as the collector has them."""
    there = all_of(NOT_DYNAMIC, among(names, "splitSlotName(Name)[1]"))
    return {name: MachineStatus(slots) for name, slots in ask(pool, there, NAMES).items()}


def read_machines(collector: Collector, constraint: str) -> list[MachineStatus]:
    """Every machine that has a slot which matches the constraint."""
    silent = collector.machine_names(all_of(NOT_DYNAMIC, _IS_SILENT))
    shutting_down = collector.machine_names(_SHUTS_DOWN)
    overdrawn = collector.machine_names(_IS_OVERDRAWN) if shutting_down else set()
    # Only free slots have figures of their own. The first stands for the rest, unless a constraint drops it.
    telling = 'State =?= "Unclaimed" || SlotID =?= 1' if constraint == "true" else "true"

    def read_part(part: str) -> Iterator[MachineStatus]:
        brief = collector.by_machine(all_of(part, STATIC, telling), _BRIEF_NAMES)
        newest = {name: _newest(slots) for name, slots in brief.items()}
        for name, slots in collector.whole(part, newest.values(), NAMES).items():
            others = [slot for slot in brief.get(name, ()) if slot is not newest[name]]
            startd = StartdCondition(name in silent, name in shutting_down, name in overdrawn)
            yield MachineStatus(slots, others, startd)

    return [machine for part in collector.parts(constraint) for machine in read_part(part)]


def _newest(slots: Sequence[Ad]) -> Ad:
    # Each slot is sent by itself, so one may be newer than the rest.
    return slots[0] if len(slots) == 1 else max(slots, key=lambda slot: integer(slot, "MyCurrentTime") or 0)


def _core_hours(ad: Ad) -> Sequence[float | None]:
    """The core-hours that the node has gained, lost to evictions, and spent paused."""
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


def read_overuse(collector: Collector, constraint: str) -> list[Overuse]:
    is_over = f'State == "Claimed" && SlotRssMB + (SlotSwapMB ?: 0) > {FAR_OVER} * Memory'
    names = ("Name", "JobId", "RemoteUser", "Memory", "SlotRssMB", "SlotSwapMB")
    return list(map(Overuse, collector.query(all_of(is_over, constraint), names)))


def _state(ad: Ad, startd: StartdCondition, is_closing: bool) -> MachineState:
    if not flag(ad, "HasHawkeyeMem") and not startd.is_silent:
        return MachineState.NO_PLUGIN
    if startd.shuts_down:
        return MachineState.STOPPING
    if startd.is_silent or flag(ad, "HawkeyeMemFresh") is False:
        return MachineState.STALE
    starved = flag(ad, "MemoryStarved")
    if starved is None or integer(ad, "AvailMemoryMB") is None:
        return MachineState.UNREADABLE
    if starved:
        return MachineState.STARVED
    return MachineState.STOPPING if is_closing else MachineState.OPEN
