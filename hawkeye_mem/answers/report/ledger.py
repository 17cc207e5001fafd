"""Running totals over a period's jobs. Only numbers are kept, so a long history takes little memory."""

from __future__ import annotations

import collections
import random
import time
from collections.abc import Iterable

from hawkeye_mem.answers.report.gains import UNKNOWN_NODE, Gains
from hawkeye_mem.base.holds import MemoryStop
from hawkeye_mem.pool.jobs import COMPLETED, JobRecord
from hawkeye_mem.pool.machines import NodeSpec
from hawkeye_mem.pool.period import Period

MODELLED_JOBS = 2000  # drawn evenly from all that finished
CAUSES = (*(stop.value for stop in MemoryStop), "evicted", "requeued")
ENDINGS = ("lost_to_memory", "failed_otherwise", "removed", "succeeded")
_NO_REQUESTS = {"jobs": 0, "requested_gib_hours": 0.0, "unused_gib_hours": 0.0}


class Ledger:
    def __init__(self, period: Period, limit: int, nodes: Iterable[NodeSpec]) -> None:
        self.gains = Gains(nodes, period.from_s, period.to_s)
        self.jobs = 0
        self.started = 0
        self.unmeasured = 0
        self.retried = 0  # jobs that the access point released with more memory
        # The next three are parts of the JSON as they stand.
        self.without_room = {ending: {"jobs": 0, "core_hours": 0.0} for ending in ENDINGS}
        self.incidents: dict[str, dict[str, int]] = {}  # by node and cause
        self.requests: dict[str, dict[str, float]] = collections.defaultdict(_NO_REQUESTS.copy)  # by user
        self.incidents_by_day: collections.Counter[str] = collections.Counter()
        self.modelled: list[JobRecord] = []
        self._finished, self._random = 0, random.Random(0)
        self.lost: set[str] = set()  # jobs whose run was cut short, and that could not run again
        self._interrupted: set[tuple[str, int]] = set()  # runs, by job and start
        self._were_held: set[str] = set()
        # The start, and for one without room how it ended and its core-hours. A claim's later jobs repeat
        # what was recorded at its first match, so only its first start counts.
        self._first_starts: dict[int, tuple[int, str | None, float]] = {}
        # These come first, since a job's own ad may repeat its last run.
        for run in period.interrupted_runs():
            self.gains.add_run(run)
            if _cause(run) or run.is_lost:
                self._add_run(run)
        for job in period.running_jobs():
            self.gains.add_job(job, period.has_runs)
        for job in period.ended_jobs(limit):
            self.gains.add_job(job, period.has_runs)
            self._add_job(job)
        self.recorded = len(self._first_starts)
        for _, ending, core_hours in self._first_starts.values():
            if ending:
                self.without_room[ending]["jobs"] += 1
                self.without_room[ending]["core_hours"] += core_hours

    def _add_job(self, job: JobRecord) -> None:
        self.jobs += 1
        self.retried += job.retries > 0
        if not job.runs_on_a_node or not job.machine:
            return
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
        self._finished += 1
        if len(self.modelled) < MODELLED_JOBS:
            self.modelled.append(job)
        elif (place := self._random.randrange(self._finished)) < MODELLED_JOBS:
            self.modelled[place] = job
        if not job.peak_mib or not job.request_mib:
            self.unmeasured += 1
            return
        totals = self.requests[job.user]
        totals["jobs"] += 1
        totals["requested_gib_hours"] += job.gib_hours(job.request_mib)
        totals["unused_gib_hours"] += job.gib_hours(job.unused_mib)


def _cause(run: JobRecord) -> str | None:
    if run.eviction or run.was_requeued:
        return "evicted" if run.eviction else "requeued"
    return run.stop.value if run.stop else None


def _ending(job: JobRecord) -> str:
    if job.did_its_work:
        return "succeeded"
    return "failed_otherwise" if job.status == COMPLETED else "removed"
