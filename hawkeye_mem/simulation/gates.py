"""What stands between a job and a slot under each policy: nothing, the cron script, or our sampler."""

from __future__ import annotations

import math
from collections.abc import Collection

from hawkeye_mem.decisions.report import Report
from hawkeye_mem.resident.sampler import Sampler
from hawkeye_mem.resident.schedule import Schedule
from hawkeye_mem.sample import Slot
from hawkeye_mem.settings import Settings
from hawkeye_mem.simulation.machine import COLLECTOR_LAG_S, UPDATE_INTERVAL_S
from hawkeye_mem.simulation.node import EPOCH_S, Node

SCRIPT_PERIOD_S = 5
_WAKINGS_PER_HORIZON = 30  # what is set aside drifts as jobs age, even where nothing else moves


class Gate:
    """Stock HTCondor: the slot's Memory is all that counts."""

    plenty_mib = 0  # with more than this available, the exact figure changes no decision

    def advertised_mib(self, slot: Slot) -> int:
        """The largest request that the negotiator would match."""
        return slot.memory_mib

    def accepted_mib(self, slot: Slot) -> int:
        """The largest request that START would accept now."""
        return slot.memory_mib

    def most_mib(self, empty_mib: int) -> float:
        """The largest request that could ever start, if this much is available on the empty machine."""
        return math.inf

    def victims(self) -> list[tuple[str, int]]:
        """The slot name and the start of each job that is to be evicted."""
        return []

    def paused(self) -> Collection[str]:
        """The slots whose jobs are to be suspended."""
        return ()

    def catch_up(self, until_s: int) -> None:
        """Pass over a time in which the node did not change."""

    def look(self, changed: bool) -> bool:
        """Act on one modelled second. Returns whether a match may have become possible."""
        return changed

    def next_look_s(self) -> float:
        return math.inf


class ScriptGate(Gate):
    """Every 5 s a script advertises what `free` calls available, and jobs require their request of it."""

    def __init__(self, node: Node, rechecks: bool, largest_request_mib: int) -> None:
        self.plenty_mib = largest_request_mib
        self._node = node
        self._rechecks = rechecks
        self._free_mib = self._before_mib = node.available_mib
        self._read_s = -SCRIPT_PERIOD_S

    def advertised_mib(self, slot: Slot) -> int:
        has_arrived = self._node.now_s - self._read_s >= COLLECTOR_LAG_S
        return min(slot.memory_mib, self._free_mib if has_arrived else self._before_mib)

    def accepted_mib(self, slot: Slot) -> int:
        return min(slot.memory_mib, self._free_mib) if self._rechecks else slot.memory_mib

    def most_mib(self, empty_mib: int) -> float:
        return empty_mib

    def look(self, changed: bool) -> bool:
        if self._node.now_s % SCRIPT_PERIOD_S == 0:
            self._before_mib, self._free_mib = self._free_mib, self._node.available_mib
            self._read_s = self._node.now_s
        return changed or self._free_mib > self._before_mib

    def next_look_s(self) -> float:
        figures_mib = {self._before_mib, self._free_mib, self._node.available_mib}
        if len(figures_mib) == 1 or min(figures_mib) > self.plenty_mib:
            return math.inf
        return (self._node.now_s // SCRIPT_PERIOD_S + 1) * SCRIPT_PERIOD_S


class SamplerGate(Gate):
    """The real sampler on its real schedule. The model skips the samples that would only repeat the last."""

    def __init__(self, node: Node, settings: Settings) -> None:
        self._node = node
        self._settings = settings
        self.plenty_mib = (node.glance().total_mib or 0) // 4
        self._sampler = Sampler(node, settings)
        self._schedule = Schedule(self._sampler, settings.knobs.interval_s, first_due_s=0)
        first = self._sampler.step().report  # the node is up before the jobs come
        assert first is not None
        self._report = self._in_collector = first
        self._on_its_way: tuple[int, Report] | None = None
        self._sent_s = self._looked_s = 0
        self._is_current = False  # nothing has changed since the last sample, which changed no room
        self._has_changed = True

    def advertised_mib(self, slot: Slot) -> int:
        return _room_mib(self._in_collector, slot)

    def accepted_mib(self, slot: Slot) -> int:
        return _room_mib(self._report, slot)

    def most_mib(self, empty_mib: int) -> float:
        if not self._settings.knobs.enforces:
            return math.inf
        # The node is empty, and has been sampled once.
        return max(map(self.accepted_mib, self._node.free_slots()))

    def victims(self) -> list[tuple[str, int]]:
        named = self._report.evictions.victims
        return [(victim.slot_name, (victim.job_start_s or 0) - EPOCH_S) for victim in named]

    def paused(self) -> Collection[str]:
        return self._report.evictions.paused.keys()

    def catch_up(self, until_s: int) -> None:
        if self._looked_s < until_s:
            self._sampler.glance(until_s, EPOCH_S + until_s)  # the rate of a fall needs the second before it

    def look(self, changed: bool) -> bool:
        now_s, may_match = self._node.now_s, changed
        if self._on_its_way and self._on_its_way[0] <= now_s:
            self._in_collector, self._on_its_way, may_match = self._on_its_way[1], None, True
        if changed:
            self._is_current, self._has_changed = False, True
        # After a sleep, samples go on in their old rhythm: only a glance can bring one forward.
        self._schedule.skip_to(now_s)
        self._looked_s = now_s
        update = self._schedule.tick(now_s, EPOCH_S + now_s)
        if update is None or update.report is None:
            return may_match
        self._report = update.report
        is_calm = not (update.report.starved or update.report.evictions.closure or self.victims())
        self._is_current = is_calm and not update.push and not self._has_changed
        self._has_changed = False
        if update.push or now_s - self._sent_s >= UPDATE_INTERVAL_S:
            self._on_its_way, self._sent_s = (now_s + COLLECTOR_LAG_S, update.report), now_s
        return True

    def next_look_s(self) -> float:
        now_s = self._node.now_s
        if self._on_its_way:
            return self._on_its_way[0]
        if not self._is_current:
            return math.ceil(self._schedule.first_due_from(now_s + 1))
        waking_s = now_s + self._settings.knobs.horizon_s / _WAKINGS_PER_HORIZON
        return math.ceil(self._schedule.first_due_from(waking_s))


def _room_mib(report: Report, slot: Slot) -> int:
    return (report.room_mib(slot) or 0) if report.enforces_on(slot) else slot.memory_mib
