"""Which changes could alter a match, and so deserve an early sample or a push to the collector."""

from __future__ import annotations

from collections.abc import Sequence

from hawkeye_mem.decisions.health import desktop
from hawkeye_mem.decisions.health.limit import available
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.decisions.room.budget import Budget
from hawkeye_mem.sample import Memory, Published, Slot

MANY_SLOTS = 256  # from here, each ad and each push is a real cost to the startd
_ROOM_STEP_MIB, _ROOM_STEP_SHARE = 32, 0.05  # above the drift of an idle node
_AVAILABLE_STEP_SHARE = 0.1
_SWAP_PRESSURE_STEP = 0.25
_LOAD_STEP_CORES = 1


def worth_sampling(last: Report, memory: Memory, moving: bool) -> bool:
    """Whether memory has moved enough for an early sample. `moving` means that the last one was early too."""
    now = available(memory)
    if now is None or last.health is None:
        return (now is None) != (last.health is None)
    thresholds, fallen_mib = last.health.thresholds, last.health.limit.mib - now.mib
    if not last.starved and now.mib < thresholds.floor_mib:
        return True
    # A runaway at its cgroup's limit grows into swap, and leaves available memory as it was.
    swapped_mib = (memory.swap_used_mib or 0) - (last.sample.memory.swap_used_mib or 0)
    if (last.settings.knobs.hold_factor or last.settings.pauses) and swapped_mib >= thresholds.notable_mib:
        return True
    # Close to the floor, an eviction has no second to spare.
    if last.settings.evicts and now.mib < thresholds.low_mib and fallen_mib >= thresholds.notable_mib / 2:
        return True
    # Where jobs come and go all the time, a move that leaves plenty can wait for the next sample.
    if moving and abs(fallen_mib) < _AVAILABLE_STEP_SHARE * (now.mib - thresholds.reserve_mib):
        return False
    return abs(fallen_mib) >= thresholds.notable_mib


def worth_pushing(known: Report, report: Report) -> bool:
    """Whether a collector that has `known` should get `report` before its next periodic update."""
    age_s = (report.sample.time_s or 0) - (known.sample.time_s or 0)
    if age_s < 0 or _states(known) != _states(report):
        return True
    # Both ads are read against today's slots, since the startd sends each claim's effect by itself.
    free = [slot for slot in report.sample.slots or () if not slot.claimed and slot.cpus != 0]
    if _rooms_moved(known, report, free) or _budget_moved(known.budget, report.budget):
        return True
    if any(known.enforces_on(slot) and not report.enforces_on(slot) for slot in free[:MANY_SLOTS]):
        return True
    if known.health and report.health:
        step_mib = max(report.health.thresholds.notable_mib, _AVAILABLE_STEP_SHARE * known.health.limit.mib)
        if abs(report.health.limit.mib - known.health.limit.mib) >= step_mib:
            return True
    swap_change = (report.pressure.swap_pressure or 0) - (known.pressure.swap_pressure or 0)
    return abs(swap_change) >= _SWAP_PRESSURE_STEP or abs(_load(report) - _load(known)) >= _LOAD_STEP_CORES


def differs_from(published: Published | None, report: Report) -> bool:
    """Whether the report differs enough from what the startd has. The one-shot form has no other memory."""
    if published is None or published.starved != report.starved:
        return True
    return any(
        _room_moved(published.rooms_mib.get(slot.name), report.room_mib(slot), slot.memory_mib)
        for slot in report.sample.slots or ()
        if not slot.claimed
    )


def _states(report: Report) -> object:
    keyboard_decides = bool(report.settings.site.keyboard_slots) and desktop.keyboard_decides(report.sample)
    return (
        report.starved,
        report.problems,
        report.sample.logins,
        keyboard_decides,
        report.enforcing,
        report.sample.is_closing,
        report.exemption is None,
        report.evictions.total,
        set(report.evictions.paused),
        report.budget and report.evictions.closure is None,
    )


def _rooms_moved(known: Report, report: Report, free: Sequence[Slot]) -> bool:
    before_mib, after_mib = ([each.room_mib(slot) for slot in free] for each in (known, report))
    if len(free) <= MANY_SLOTS or None in before_mib or None in after_mib:
        return any(map(_room_moved, before_mib, after_mib, (slot.memory_mib for slot in free)))
    # A push sends every slot, and among so many the last one to get room moves with each drift.
    before, after = ([mib or 0 for mib in rooms] for rooms in (before_mib, after_mib))
    largest_mib = max(slot.memory_mib for slot in free)
    return _room_moved(max(before), max(after), largest_mib) or _room_moved(sum(before), sum(after), 0)


def _budget_moved(before: Budget | None, after: Budget | None) -> bool:
    if before is None or after is None:
        return before != after
    if set(before.static_mib) != set(after.static_mib):
        return True
    step_mib = max(_ROOM_STEP_MIB, _ROOM_STEP_SHARE * before.usable_mib)
    return abs(after.total_mib - before.total_mib) >= step_mib


def _room_moved(before_mib: int | None, after_mib: int | None, whole_mib: int) -> bool:
    if before_mib is None or after_mib is None:
        return before_mib != after_mib
    # Jobs often ask for exactly a slot's Memory, so reaching it matters however small the step.
    if before_mib < after_mib == whole_mib:
        return True
    return abs(after_mib - before_mib) >= max(_ROOM_STEP_MIB, _ROOM_STEP_SHARE * before_mib)


def _load(report: Report) -> float:
    return (report.sample.desktop and report.sample.desktop.load_cores) or 0
