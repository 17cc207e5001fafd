"""What lending really gained and cost, from the runs that each node had at once."""

from __future__ import annotations

import collections
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.base.gain import beyond_stock
from hawkeye_mem.base.versions import REQUEUES_WITH_REASON
from hawkeye_mem.pool.jobs import REMOVED, JobRecord
from hawkeye_mem.pool.nodes import NodeSpec
from hawkeye_mem.pool.period import Period, RecordKeeping

UNKNOWN_NODE = "(not recorded)"
KINDS = ("gained", "evicted", "paused")
_HANDOVER_S = 1  # times are in whole seconds, so a run can seem to overlap the one that took its place


class Span(NamedTuple):
    """One run in a dynamic slot."""

    start_s: float
    end_s: float
    mib: int
    cpus: int
    user: str
    slot: str


class Gains:
    """The core-hours of a period, by kind, node and user. Add the runs that were cut short first."""

    def __init__(self, nodes: Iterable[NodeSpec], period: Period) -> None:
        self._nodes, self._period = {node.name: node for node in nodes}, period
        evicting = [node for node in self._nodes.values() if "evict" in node.modes]
        self._any_evicts = bool(evicting)
        self._nodes_give_reasons = all(node.version >= REQUEUES_WITH_REASON for node in evicting)
        self.any_lends = any("lend" in node.modes for node in evicting)

        self._spans: dict[tuple[str, str], list[Span]] = collections.defaultdict(list)  # by node and slot
        self._hours: collections.defaultdict[tuple[str, str, str], float] = collections.defaultdict(float)
        self._seen: set[tuple[str, int]] = set()  # the runs that were cut short, by job and start
        # By job: how many lost runs have a known cause, and their unsaved seconds.
        self._explained: dict[str, tuple[int, float]] = {}
        self._waiting: list[tuple[JobRecord, RecordKeeping]] = []
        self.all_core_hours = 0.0  # of every run, gained or not
        self.guessed_runs = 0  # that count as evicted although no cause is on record
        self.absent_nodes: set[str] = set()

    def add_run(self, run: JobRecord, keeping: RecordKeeping) -> None:
        """Add a run that was cut short. It may be given twice, and may be outside the period."""
        if run.is_between_runs and self._period.has_machine(run.machine):
            self._waiting.append((run, keeping))
        if (run.id, run.start_s) in self._seen:
            return
        self._seen.add((run.id, run.start_s))
        if not run.was_saved and (run.eviction or run.stop or self._gives_reasons(run, keeping)):
            count, seconds = self._explained.get(run.id, (0, 0))
            self._explained[run.id] = count + 1, seconds + run.unsaved_s
        if run.end_s >= self._period.from_s and self._period.has_machine(run.machine):
            self._add_time(run, run.end_s)
            if run.eviction:
                self._add("evicted", run.machine, run.user, run.cpus * run.unsaved_s)

    def add_job(self, job: JobRecord, keeping: RecordKeeping) -> None:
        """Add a job that runs, or that has ended in the period."""
        if job.eviction and job.status == REMOVED:
            self.add_run(job, keeping)
        end_s = self._period.to_s if job.is_running else job.end_s
        if (job.id, job.start_s) not in self._seen:
            self._add_time(job, end_s)
        self._add_pauses(job, end_s)
        # If its last run began before the period, then its earlier runs ended before the period.
        if job.start_s >= self._period.from_s:
            self._guess_evictions(job, keeping, UNKNOWN_NODE)

    def core_hours(self) -> Mapping[tuple[str, str, str], float]:
        """The totals by kind, node and user, once everything has been added."""
        for job, keeping in self._waiting:
            self._add_pauses(job, job.end_s)
            self._guess_evictions(job, keeping, job.machine if job.lost_runs == 1 else UNKNOWN_NODE)
        self._waiting.clear()
        hours = self._hours.copy()
        for (machine, slot), spans in self._spans.items():
            stock_mib = self._nodes[machine].stock_mib[slot]
            for span, seconds in _beyond_stock_s(spans, stock_mib, self._period.from_s):
                if seconds:
                    hours["gained", machine, span.user] += span.cpus * seconds / 3600
        return hours

    def _gives_reasons(self, job: JobRecord, keeping: RecordKeeping) -> bool:
        """Whether an eviction of this job would be on record as ours."""
        # The node goes by the version in the job's ad, which can be older than the schedd's.
        is_old = () < job.own_version < REQUEUES_WITH_REASON
        return self._nodes_give_reasons and keeping.keeps_our_reason and not is_old

    def _guess_evictions(self, job: JobRecord, keeping: RecordKeeping, machine: str) -> None:
        """Count as evicted each of the job's lost runs whose cause is not on record."""
        if not job.lost_runs or not self._any_evicts:
            return
        has_every_run = keeping.runs_from_s <= max(job.first_start_s, self._period.from_s)
        if has_every_run and self._gives_reasons(job, keeping):
            return
        count, seconds = self._explained.get(job.id, (0, 0))
        if job.earlier_hold and not count:
            count, seconds = 1, job.lost_s / job.lost_runs  # its own ad tells only of its last hold
        if job.lost_runs > count and job.lost_s > seconds:
            self.guessed_runs += job.lost_runs - count
            self._add("evicted", machine, job.user, job.cpus * (job.lost_s - seconds))

    def _add_pauses(self, job: JobRecord, end_s: float) -> None:
        node, period = self._nodes.get(job.machine), self._period
        if node is None or "pause" not in node.modes:
            return
        # A job's ad has only the sum of its ended pauses. We take them as spread evenly over its life.
        present_s = job.present_suspension_s(period.to_s)
        ended_s, until_s = job.suspended_s(period.to_s) - present_s, end_s - present_s
        life_s = max(1, until_s - job.first_start_s)
        share = _seconds_after(period.from_s, job.first_start_s, until_s) / life_s
        paused_s = share * ended_s + min(present_s, period.to_s - period.from_s)
        self._add("paused", job.machine, job.user, job.cpus * paused_s)

    def _add(self, kind: str, machine: str, user: str, core_s: float) -> None:
        if core_s > 0:
            self._hours[kind, machine, user] += core_s / 3600

    def _add_time(self, run: JobRecord, end_s: float) -> None:
        if not run.start_s or not run.runs_on_a_node:
            return
        self.all_core_hours += run.cpus * _seconds_after(self._period.from_s, run.start_s, end_s) / 3600
        node, parent = self._nodes.get(run.machine), run.slot.partition("@")[0].rpartition("_")[0]
        if node is None and parent and self.any_lends:
            self.absent_nodes.add(run.machine)
        elif node and parent in node.stock_mib:
            slot = sys.intern(run.slot)
            span = Span(run.start_s, end_s - _HANDOVER_S, run.limit_mib, run.cpus, run.user, slot)
            self._spans[run.machine, parent].append(span)


def _seconds_after(from_s: float, start_s: float, end_s: float) -> float:
    """The part of the time from `start_s` to `end_s` that lies after `from_s`."""
    return max(0, end_s - max(start_s, from_s))


def _beyond_stock_s(spans: Sequence[Span], stock_mib: int, from_s: float) -> Iterator[tuple[Span, float]]:
    """Runs, each with a number of seconds after `from_s` in which stock had no memory for it."""
    # The runs keep their true starts, since their order decides which of them stock would have run.
    spans = sorted({span for span in spans if span.end_s > span.start_s})
    starts = [(span.start_s, number) for number, span in enumerate(spans)]
    ends = [(span.end_s, number) for number, span in enumerate(spans)]
    running_mib: dict[int, int] = {}  # by the run's number, so the oldest is first
    gained_since_s: dict[int, float] = {}
    left_mib = stock_mib  # beside the runs that stock would have had

    for at_s, number in sorted(starts + ends):
        # Few runs need a new verdict: a run changes nothing for older runs, and a gained one nothing at all.
        judged: dict[int, int] = {}
        if number not in running_mib:
            running_mib[number] = judged[number] = spans[number].mib
        elif number in gained_since_s:
            del running_mib[number]
            yield spans[number], _seconds_after(from_s, gained_since_s.pop(number), at_s)
        else:
            left_mib += running_mib.pop(number)
            if gained_since_s:
                judged, left_mib = running_mib, stock_mib

        for each, is_gained in zip(judged, beyond_stock(judged.values(), left_mib)):
            if is_gained:
                gained_since_s.setdefault(each, at_s)
                continue
            left_mib -= judged[each]
            if each in gained_since_s:
                yield spans[each], _seconds_after(from_s, gained_since_s.pop(each), at_s)
