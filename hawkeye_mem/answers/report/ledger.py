"""Running totals over a period's jobs. Only numbers are kept, so a long history takes little memory."""

from __future__ import annotations

import collections
import time
from collections.abc import Sequence

from hawkeye_mem.answers.report.forecast import Forecaster
from hawkeye_mem.answers.report.gains import UNKNOWN_NODE, Gains
from hawkeye_mem.base.holds import MemoryStop
from hawkeye_mem.pool.jobs import COMPLETED, JobRecord, gib_hours
from hawkeye_mem.pool.nodes import NodeSpec
from hawkeye_mem.pool.oversized import largest_requests
from hawkeye_mem.pool.period import Period

CAUSES = (*(stop.value for stop in MemoryStop), "evicted", "requeued")
ENDINGS = ("lost_to_memory", "failed_otherwise", "removed", "succeeded")
_NO_REQUESTS = {"jobs": 0, "requested_gib_hours": 0.0, "unused_gib_hours": 0.0}


class Ledger:
    """Reads at most `limit` ended jobs from each schedd. `nodes` are all the pool's."""

    def __init__(self, period: Period, limit: int, nodes: Sequence[NodeSpec]) -> None:
        chosen = [node for node in nodes if period.has_machine(node.name)]
        self.gains, self.forecaster = Gains(chosen, period), Forecaster(chosen)
        self.largest = largest_requests(nodes, if_all_enforce=True)
        self._largest_now = largest_requests(nodes, if_all_enforce=False)
        self.kept_out = 0  # idle jobs that no node could offer room for, under the nodes' present policies
        # Jobs that enforcing would keep out for good, by user and request.
        self.oversized_ended: collections.Counter[tuple[str, int]] = collections.Counter()
        self.oversized_idle: collections.Counter[tuple[str, int]] = collections.Counter()
        self.jobs = 0
        self.started = 0
        self.unmeasured = 0
        self.retried = 0  # jobs that the access point released with more memory
        # The next three are parts of the JSON as they stand.
        self.without_room = {ending: {"jobs": 0, "core_hours": 0.0} for ending in ENDINGS}
        self.incidents: dict[str, dict[str, int]] = {}  # by node and cause
        self.requests: dict[str, dict[str, float]] = collections.defaultdict(_NO_REQUESTS.copy)  # by user
        self.incidents_by_day: collections.Counter[str] = collections.Counter()
        self.lost: set[str] = set()  # jobs whose run was cut short, and that could not run again
        self._interrupted: set[tuple[str, int]] = set()  # runs, by job and start
        self._were_held: set[str] = set()
        # The start, and for one without room how it ended and its core-hours. A claim's later jobs repeat
        # what was recorded at its first match, so only its first start counts.
        self._first_starts: dict[int, tuple[int, str | None, float]] = {}
        self._read(period, limit)
        self.recorded = len(self._first_starts)
        for _, ending, core_hours in self._first_starts.values():
            if ending:
                self.without_room[ending]["jobs"] += 1
                self.without_room[ending]["core_hours"] += core_hours

    def _read(self, period: Period, limit: int) -> None:
        # These come first, since a job's own ad may repeat its last run.
        for run, keeping in period.interrupted_runs():
            self.gains.add_run(run, keeping)
            is_wanted = (
                period.has_machine(run.machine) and max(run.end_s, run.status_since_s) >= period.from_s
            )
            if is_wanted and (_cause(run) or run.is_lost):
                self._add_run(run)
        for job, keeping in period.running_jobs():
            self.gains.add_job(job, keeping)
        for job, keeping in period.ended_jobs(limit):
            self.gains.add_job(job, keeping)
            self._add_job(job)
        for request in period.idle_requests(self.largest.asking_mib) if self.largest.stock_mib else ():
            if self.largest.is_oversized(request.mib, request.asks_for_room):
                self.oversized_idle[request.user, request.mib] += 1
            self.kept_out += self._largest_now.is_oversized(request.mib, request.asks_for_room)

    def _add_job(self, job: JobRecord) -> None:
        self.jobs += 1
        self.retried += job.retries > 0
        if not job.runs_on_a_node or not job.machine:
            return
        if self.largest.is_oversized(job.asked_mib):
            self.oversized_ended[job.user, job.asked_mib] += 1
        if job.earlier_hold and job.id not in self._were_held:
            self._add_incident(UNKNOWN_NODE, job.earlier_hold.value, job.start_s)
        self._add_run(job)
        if job.did_its_work or (job.status == COMPLETED and not job.stop):
            self._add_request(job)

    def _add_run(self, run: JobRecord) -> None:
        if run.is_lost:
            self.lost.add(run.id)
        if (run.id, run.start_s) in self._interrupted:
            return
        cause = _cause(run)
        if cause:
            self._add_incident(run.machine or UNKNOWN_NODE, cause, run.start_s)
            self._interrupted.add((run.id, run.start_s))
        if run.stop:
            self._were_held.add(run.id)
        self.started += 1
        claim = hash(run.claim or self.started)
        is_first = claim not in self._first_starts or run.start_s < self._first_starts[claim][0]
        if is_first and run.was_short_at_start is not None:
            ending = ("lost_to_memory" if cause else _ending(run)) if run.was_short_at_start else None
            self._first_starts[claim] = run.start_s, ending, run.cpus * run.run_s / 3600

    def _add_incident(self, node: str, cause: str, start_s: int) -> None:
        self.incidents.setdefault(node, dict.fromkeys(CAUSES, 0))[cause] += 1
        if 0 < start_s < 2**32:
            self.incidents_by_day[time.strftime("%Y-%m-%d", time.localtime(start_s))] += 1

    def _add_request(self, job: JobRecord) -> None:
        self.forecaster.add(job)
        if not job.peak_mib or not job.request_mib:
            self.unmeasured += 1
            return
        totals = self.requests[job.user]
        totals["jobs"] += 1
        totals["requested_gib_hours"] += gib_hours(job.request_mib, job.run_s)
        totals["unused_gib_hours"] += gib_hours(max(0, job.request_mib - job.peak_mib), job.run_s)


def _cause(run: JobRecord) -> str | None:
    """One of CAUSES, or None if memory did not end the run."""
    if run.eviction or run.was_requeued:
        return "evicted" if run.eviction else "requeued"
    return run.stop.value if run.stop else None


def _ending(job: JobRecord) -> str:
    """One of ENDINGS, for a job that memory did not end."""
    if job.did_its_work:
        return "succeeded"
    return "failed_otherwise" if job.status == COMPLETED else "removed"
