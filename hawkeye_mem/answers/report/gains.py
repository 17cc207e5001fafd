"""What lending really gained and cost, from the runs that each node had at once."""

from __future__ import annotations

import collections
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from hawkeye_mem.base.gain import beyond_stock
from hawkeye_mem.base.versions import REQUEUES_WITH_REASON
from hawkeye_mem.pool.jobs import IDLE, REMOVED, JobRecord
from hawkeye_mem.pool.machines import NodeSpec

UNKNOWN_NODE = "(not recorded)"
KINDS = ("gained", "evicted", "paused")
_HANDOVER_S = 1  # times are in whole seconds, so a run can seem to overlap the one that took its place


class Span(NamedTuple):
    start_s: float
    end_s: float
    mib: int
    cpus: int
    user: str
    slot: str


class Gains:
    """Core-hours, by kind, node and user. Only the part of a run inside the period counts as gained."""

    def __init__(self, nodes: Iterable[NodeSpec], from_s: int, to_s: int) -> None:
        self._nodes = {node.name: node for node in nodes}
        self._from_s, self._to_s = from_s, to_s
        self._spans: dict[tuple[str, str], list[Span]] = collections.defaultdict(list)  # by node and slot
        self._evicted: dict[str, set[int]] = collections.defaultdict(set)  # the starts of each job's runs
        self._hours: collections.defaultdict[tuple[str, str, str], float] = collections.defaultdict(float)
        evicting = [node for node in self._nodes.values() if "evict" in node.modes]
        self._any_evicts = bool(evicting)
        self._all_give_reasons = all(node.version >= REQUEUES_WITH_REASON for node in evicting)
        self.any_lends = any("lend" in node.modes for node in evicting)
        self.has_guessed = False
        self.absent_nodes: set[str] = set()

    def add_run(self, run: JobRecord) -> None:
        """One that was cut short. It may be given twice."""
        self._add_span(run, run.start_s + run.run_s)
        if run.eviction:
            self._add_eviction(run)
        elif not run.stop and not self._all_give_reasons and run.status == IDLE and not run.earlier_hold:
            self._guess(run, run.machine, run.all_runs_s)

    def add_job(self, job: JobRecord, has_runs: bool) -> None:
        """One that runs or has ended. `has_runs` says whether its earlier runs are on record."""
        self._add_span(job, self._to_s if job.is_running else job.start_s + job.run_s)
        if job.eviction and job.status == REMOVED:
            self._add_eviction(job)
        node = self._nodes.get(job.machine)
        if node and "pause" in node.modes:
            self._add("paused", job.machine, job.user, job.cpus * job.suspended_s(self._to_s))
        is_known = (has_runs and self._all_give_reasons) or job.id in self._evicted or job.earlier_hold
        if self._any_evicts and not is_known and job.earlier_runs_s:
            self._guess(job, UNKNOWN_NODE, job.earlier_runs_s)

    def core_hours(self) -> Mapping[tuple[str, str, str], float]:
        """By kind, node and user."""
        hours = self._hours.copy()
        for (machine, slot), spans in self._spans.items():
            for span, seconds in _beyond_stock_s(spans, self._nodes[machine].stock_mib[slot]):
                hours["gained", machine, span.user] += span.cpus * seconds / 3600
        return hours

    def _add_eviction(self, run: JobRecord) -> None:
        if run.start_s not in self._evicted[run.id]:
            self._evicted[run.id].add(run.start_s)
            self._add("evicted", run.machine, run.user, run.cpus * run.unsaved_s)

    def _guess(self, job: JobRecord, machine: str, seconds: float) -> None:
        self.has_guessed = True
        self._add("evicted", machine, job.user, job.cpus * seconds)

    def _add(self, kind: str, machine: str, user: str, core_s: float) -> None:
        if core_s > 0:
            self._hours[kind, machine, user] += core_s / 3600

    def _add_span(self, run: JobRecord, end_s: float) -> None:
        node, parent = self._nodes.get(run.machine), run.slot.partition("@")[0].rpartition("_")[0]
        if node is None and parent and self.any_lends:
            self.absent_nodes.add(run.machine)
        elif node and parent in node.stock_mib and run.start_s:
            times_s = max(run.start_s, self._from_s), end_s - _HANDOVER_S
            names = sys.intern(run.user), sys.intern(run.slot)
            self._spans[run.machine, parent].append(Span(*times_s, run.limit_mib, run.cpus, *names))


def _beyond_stock_s(spans: Iterable[Span], stock_mib: int) -> Iterator[tuple[Span, float]]:
    # A run that is on record twice has one slot and one start.
    unique = {(span.slot, span.start_s): span for span in sorted(spans) if span.end_s > span.start_s}
    changes = sorted((at_s, span) for span in unique.values() for at_s in (span.start_s, span.end_s))
    running: dict[Span, None] = {}  # oldest first
    held_mib = 0
    for (at_s, span), (next_s, _) in zip(changes, changes[1:]):
        if at_s == span.start_s:
            running[span] = None
            held_mib += span.mib
        else:
            del running[span]
            held_mib -= span.mib
        if held_mib > stock_mib and next_s > at_s:
            are_gained = beyond_stock((each.mib for each in running), stock_mib)
            yield from ((each, next_s - at_s) for each, is_gained in zip(running, are_gained) if is_gained)
