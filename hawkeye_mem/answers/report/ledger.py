"""Running totals over a period's jobs. Only numbers are kept, so a long history takes little memory."""

from __future__ import annotations

import collections
import enum
import time

import attr

from hawkeye_mem.pool.jobs import Job, Stopped
from hawkeye_mem.pool.schedd import COMPLETED

UNKNOWN_NODE = "(not recorded)"
MODELLED_JOBS = 500  # the newest that finished
CAUSES = {
    Stopped.KILLED: "killed",
    Stopped.OOM_HOLD: "held_by_htcondor",
    Stopped.OUR_HOLD: "held_by_hawkeye_mem",
    Stopped.SITE_HOLD: "held_by_site",
}
EVICTED = "evicted"


class Ending(enum.Enum):
    MEMORY = "lost_to_memory"
    FAILED = "failed_otherwise"
    REMOVED = "removed"
    SUCCEEDED = "succeeded"


@attr.define
class Runs:
    jobs: int = 0
    core_hours: float = 0


@attr.define
class Requests:
    """One user's, over the jobs that finished and were measured."""

    jobs: int = 0
    requested_gib_hours: float = 0
    unused_gib_hours: float = 0


@attr.define
class Ledger:
    jobs: int = 0
    started: int = 0
    unrecorded: int = 0  # starts at which the node's state was not recorded
    unmeasured: int = 0
    without_room: dict[Ending, Runs] = attr.Factory(lambda: {ending: Runs() for ending in Ending})
    incidents: collections.Counter[tuple[str, str]] = attr.Factory(collections.Counter)  # by node and cause
    incidents_by_day: collections.Counter[str] = attr.Factory(collections.Counter)
    requests: dict[str, Requests] = attr.Factory(lambda: collections.defaultdict(Requests))
    modelled: list[Job] = attr.Factory(list)
    _interrupted: set[tuple[str, int | None]] = attr.Factory(set)  # runs, by job and start
    _were_held: set[str] = attr.Factory(set)

    def add_interrupted(self, run: Job) -> None:
        """A run that was held or evicted. These must come first, since a job's own ad may repeat its last."""
        if run.stopped or run.eviction:
            self._add_run(run)

    def add(self, job: Job) -> None:
        """A job from the history, or one that is held in the queue."""
        self.jobs += 1
        if not job.runs_on_a_node or not job.machine:
            return
        self._add_run(job)
        if job.status != COMPLETED:
            return
        if job.earlier_hold and job.id not in self._were_held:
            self._add_incident(UNKNOWN_NODE, CAUSES[job.earlier_hold], job.start_s)
        if not job.stopped:
            self._add_request(job)

    def _add_run(self, run: Job) -> None:
        if (run.id, run.start_s) in self._interrupted:
            return
        cause = EVICTED if run.eviction else CAUSES[run.stopped] if run.stopped else None
        if cause:
            self._add_incident(run.machine or UNKNOWN_NODE, cause, run.start_s)
        if cause and run.stopped is not Stopped.KILLED:
            self._interrupted.add((run.id, run.start_s))
            self._were_held.update([run.id] if run.stopped else [])
        self.started += 1
        self.unrecorded += run.was_short_at_start is None
        if run.was_short_at_start:
            runs = self.without_room[Ending.MEMORY if cause else _ending(run)]
            runs.jobs += 1
            runs.core_hours += run.core_hours

    def _add_incident(self, node: str, cause: str, start_s: int | None) -> None:
        self.incidents[node, cause] += 1
        if start_s and start_s < 2**32:
            self.incidents_by_day[time.strftime("%Y-%m-%d", time.localtime(start_s))] += 1

    def _add_request(self, job: Job) -> None:
        if len(self.modelled) < MODELLED_JOBS:
            self.modelled.append(job)
        if not job.was_measured or not job.request_mib:
            self.unmeasured += 1
            return
        requests, gib_hours_per_mib = self.requests[job.user], (job.run_s or 0) / 3600 / 1024
        requests.jobs += 1
        requests.requested_gib_hours += job.request_mib * gib_hours_per_mib
        requests.unused_gib_hours += max(0, job.request_mib - (job.use_mib or 0)) * gib_hours_per_mib


def _ending(job: Job) -> Ending:
    if job.status != COMPLETED:
        return Ending.REMOVED
    return Ending.FAILED if job.failed else Ending.SUCCEEDED
