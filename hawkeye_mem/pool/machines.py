"""One machine's state, from its slot ads."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Sequence

import attr

from hawkeye_mem.pool.bindings import Ad, flag, integer, real, text
from hawkeye_mem.pool.collector import STATIC, Collector, named, startd_name
from hawkeye_mem.pool.selection import all_of

NAMES = (
    *("State", "Cpus", "Memory", "DetectedMemory", "MyCurrentTime", "HasHawkeyeMem", "HawkeyeMemFresh"),
    *("HawkeyeMemVersion", "HawkeyeMemSampleTime", "AvailMemoryMB", "AvailMemPerSlot", "JobsMemoryMB"),
    *("DesktopMemoryMB", "DesktopInUse", "DesktopUserCount", "SwapPressure"),
    *("MemoryStarved", "MemoryReason", "MemoryStateSince", "MemoryLentMB", "MemoryEvictions"),
    *("HawkeyeMemLost", "HawkeyeMemFault", "HawkeyeMemModes"),
)
MODES = ("enforce", "evict", "lend")
_BRIEF_NAMES = ("State", "Cpus", "Memory", "MyCurrentTime", "AvailMemPerSlot")
# RAM plus swap over this multiple of the slot's Memory is "far over".
FAR_OVER = 1.5
OVERUSE_NAMES = ("Name", "JobId", "RemoteUser", "Memory", "SlotRssMB", "SlotSwapMB")
OVERUSE = f'State == "Claimed" && SlotRssMB + (SlotSwapMB ?: 0) > {FAR_OVER} * Memory'


class State(enum.Enum):
    """Worst first."""

    STARVED = "starved"
    STALE = "stale"
    UNREADABLE = "unreadable"
    OPEN = "open"
    NO_PLUGIN = "no_plugin"


@attr.frozen
class Machine:
    name: str
    state: State
    since_s: int | None
    reason: str
    version: str | None
    total_mib: int | None
    available_mib: int | None
    jobs_mib: int | None
    desktop_mib: int | None
    desktop_in_use: bool | None
    swap_pressure: float | None
    best_offer_mib: int | None
    idle_cores: int
    held_back_cores: int
    held_back_for: str
    lent_mib: int | None = None
    evictions: int | None = None
    lost_policy: str | None = None  # why a policy that is switched on does not work
    fault: str | None = None  # a knob that is ignored, or a figure that cannot be measured
    modes: tuple[str, ...] = ()
    sampled_s: int | None = None

    @property
    def faults(self) -> tuple[str, ...]:
        """All that is wrong with the plugin there. A starved machine is no fault of ours."""
        states = {
            State.STALE: "the sample is stale",
            State.UNREADABLE: "the figures are missing or wrongly typed",
        }
        return tuple(filter(None, (states.get(self.state), self.lost_policy, self.fault)))


@attr.frozen
class Overuse:
    slot: str
    job: str
    user: str
    memory_mib: int
    use_mib: int


def read_machines(collector: Collector, constraint: str) -> Iterator[Machine]:
    # Only free slots have figures of their own. The first stands for the rest, unless a constraint drops it.
    telling = 'State =?= "Unclaimed" || SlotID =?= 1' if constraint == "true" else "true"
    for part in collector.parts(constraint):
        brief = collector.by_machine(all_of(part, STATIC, telling), _BRIEF_NAMES)
        newest = {name: _newest(slots) for name, slots in brief.items()}
        whole = collector.by_machine(all_of(part, f"!({STATIC}) || {named(newest.values())}"), NAMES)
        for name, slots in whole.items():
            yield _machine(
                _newest(slots), [*slots, *(each for each in brief.get(name, ()) if each is not newest[name])]
            )


def _newest(slots: Sequence[Ad]) -> Ad:
    """Each slot is sent by itself, so one may be newer than the rest."""
    return max(slots, key=lambda slot: integer(slot, "MyCurrentTime") or 0)


def read_machine(slots: Sequence[Ad]) -> Machine:
    return _machine(_newest(slots), slots)


def _machine(ad: Ad, slots: Sequence[Ad]) -> Machine:
    state = _state(ad)
    free = [
        (integer(slot, "Cpus") or 0, integer(slot, "Memory") or 0, integer(slot, "AvailMemPerSlot"))
        for slot in slots
        if text(slot, "State") == "Unclaimed"
    ]
    free = [(cores, memory_mib, offer_mib) for cores, memory_mib, offer_mib in free if cores and memory_mib]
    reports = state in (State.OPEN, State.STARVED)
    # The cores whose share of the slot's memory is not on offer.
    held_back = sum(round(cores * (1 - min(1, (offer or 0) / memory))) for cores, memory, offer in free)
    open_for = "desktop" if integer(ad, "DesktopUserCount") else "no_room"
    return Machine(
        name=startd_name(ad),
        state=state,
        since_s=integer(ad, "HawkeyeMemSampleTime" if state is State.STALE else "MemoryStateSince"),
        reason=(text(ad, "MemoryReason") or "") if state is not State.NO_PLUGIN else "",
        version=text(ad, "HawkeyeMemVersion"),
        total_mib=integer(ad, "DetectedMemory"),  # TotalMemory is whatever the site set MEMORY to
        available_mib=integer(ad, "AvailMemoryMB"),
        jobs_mib=integer(ad, "JobsMemoryMB"),
        desktop_mib=integer(ad, "DesktopMemoryMB"),
        desktop_in_use=flag(ad, "DesktopInUse"),
        swap_pressure=real(ad, "SwapPressure"),
        best_offer_mib=max((offer or 0 for _, _, offer in free), default=0) if reports else None,
        idle_cores=sum(cores for cores, _, _ in free),
        held_back_cores=0 if state is State.NO_PLUGIN else held_back,
        held_back_for=open_for if state is State.OPEN else state.value,
        lent_mib=integer(ad, "MemoryLentMB"),
        evictions=integer(ad, "MemoryEvictions"),
        lost_policy=text(ad, "HawkeyeMemLost"),
        sampled_s=integer(ad, "HawkeyeMemSampleTime"),
        fault=text(ad, "HawkeyeMemFault"),
        modes=tuple(mode for mode in MODES if mode in (text(ad, "HawkeyeMemModes") or "").split()),
    )


def read_overuse(ad: Ad) -> Overuse:
    return Overuse(
        slot=text(ad, "Name") or "?",
        job=text(ad, "JobId") or "?",
        user=text(ad, "RemoteUser") or "?",
        memory_mib=integer(ad, "Memory") or 0,
        use_mib=(integer(ad, "SlotRssMB") or 0) + (integer(ad, "SlotSwapMB") or 0),
    )


def worst_first(machine: Machine) -> tuple[int, float, float, str]:
    available_share = (machine.available_mib or 0) / (machine.total_mib or 1)
    rank = 2 * _ORDER[machine.state] + (not machine.faults)
    return rank, -(machine.swap_pressure or 0), available_share, machine.name


_ORDER = {state: position for position, state in enumerate(State)}


def _state(ad: Ad) -> State:
    if not flag(ad, "HasHawkeyeMem"):
        return State.NO_PLUGIN
    if flag(ad, "HawkeyeMemFresh") is False:
        return State.STALE
    starved = flag(ad, "MemoryStarved")
    if starved is None or integer(ad, "AvailMemoryMB") is None:
        return State.UNREADABLE
    return State.STARVED if starved else State.OPEN
