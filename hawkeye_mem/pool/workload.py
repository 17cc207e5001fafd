"""The jobs that someone asks about, with what the pool knows of each."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.holds import EVICTED_BY_US, PAUSED_BY_US
from hawkeye_mem.base.versions import RETRIES_WITH_MORE_MEMORY
from hawkeye_mem.pool import match_limit, shapes
from hawkeye_mem.pool.bindings import integer, text
from hawkeye_mem.pool.blame import weigh_all
from hawkeye_mem.pool.collector import Collector, among, ask
from hawkeye_mem.pool.jobs import IDLE, SCHEDULER, JobRecord, read_run
from hawkeye_mem.pool.machines import read_nodes
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.selection import Subject, all_of
from hawkeye_mem.pool.surveys import Survey, survey_all

_MOST_ENDED = 10_000


class Workload:
    def __init__(self, schedd: Schedd, pool: str | None, subject: Subject, slot_constraint: str) -> None:
        wanted = subject.constraint if subject.is_user else _with_inner_dags(schedd, subject.constraint)
        # The idle ones are read first, so that a job which starts between the two queries is not missed.
        found = shapes.idle_shapes(schedd, wanted)
        queued = schedd.jobs(all_of(wanted, f"JobStatus != {IDLE}"))
        if not found and not queued:  # it may have been evicted between them
            found = shapes.idle_shapes(schedd, wanted)
        self.idle = [(Survey(ad), members) for ad, members in found if ad is not None]
        self.unexamined = [member for ad, members in found if ad is None for member in members]
        idle_ids = {member.id for _, members in found for member in members}
        self.others = [job for job in queued if job.id not in idle_ids]

        if not subject.is_user and any(job.dag and job.dag["Failed"] for job in self.others):
            failed = all_of(wanted, "ExitBySignal || ExitCode != 0")
            self.others += map(JobRecord, schedd.history(failed, _MOST_ENDED))
        if not subject.is_user and not found and not self.others:
            self.others += map(JobRecord, schedd.history(wanted, 1 if subject.is_one_job else _MOST_ENDED))
            if not self.others:
                raise Failure(f"job {subject.typed} is in neither the queue nor the history")
        _add_use_now(pool, self.others)
        _add_evicted_runs(schedd, wanted, [*self.others, *(survey.job for survey, _ in self.idle)])
        nodes = read_nodes(pool) if any(job.stop for job in self.others) else []
        self.blames = weigh_all(pool, self.others, max((node.most_mib for node in nodes), default=0))
        if surveys := [survey for survey, _ in self.idle]:
            survey_all(Collector(pool), slot_constraint, surveys)
            match_limit.count_ahead(schedd, surveys)


class Runs:
    """What advice can be drawn from."""

    def __init__(self, schedd: Schedd, pool: str | None, wanted: str, limit: int) -> None:
        # The history lacks jobs that are held or still run, and those that a tool leaves in the queue.
        self.jobs = schedd.jobs(all_of(wanted, f"JobStatus != {IDLE} || NumJobStarts > 0"), _MOST_ENDED)
        _add_use_now(pool, self.jobs)
        queued = {job.id for job in self.jobs}
        self.jobs += (job for job in map(JobRecord, schedd.history(wanted, limit)) if job.id not in queued)
        nodes = {node.name: node for node in read_nodes(pool)}
        for job in self.jobs:
            if not job.node_version and job.machine in nodes:
                job.node_version = nodes[job.machine].version
        self.largest_mib = max((node.most_mib for node in nodes.values()), default=0)
        self.blames = weigh_all(pool, self.jobs, self.largest_mib)
        self.can_retry = schedd.version >= RETRIES_WITH_MORE_MEMORY


def _add_use_now(pool: str | None, jobs: Sequence[JobRecord]) -> None:
    """A running job gets our sampler's figure, since HTCondor's own is up to 15 minutes old."""
    slots = [job.slot for job in jobs if job.is_running and job.slot]
    machines = ask(pool, among(slots), ["JobId", "SlotRssMB", "HawkeyeMemPauseReason"]) if slots else {}
    ads = {(text(ad, "Name"), text(ad, "JobId")): ad for each in machines.values() for ad in each}
    for job in jobs:
        if (ad := ads.get((job.slot, job.id))) is not None:
            job.use_mib = max(job.use_mib, integer(ad, "SlotRssMB") or 0)
            job.pause = (text(ad, "HawkeyeMemPauseReason") or "").partition(f"{PAUSED_BY_US}: ")[2]


def _add_evicted_runs(schedd: Schedd, wanted: str, jobs: Sequence[JobRecord]) -> None:
    """A job's own ad forgets an eviction at its next start."""
    restarted = {job.id: job for job in jobs if job.starts > 1}
    if not restarted or not schedd.setting("JOB_EPOCH_HISTORY"):
        return
    was_evicted = f'regexp("{EVICTED_BY_US}", VacateReason)'
    with contextlib.suppress(Failure):
        for run in map(read_run, schedd.history(all_of(wanted, was_evicted), _MOST_ENDED, "-epochs")):
            if run.id in restarted:
                restarted[run.id].evicted_runs.append(run)


def _with_inner_dags(schedd: Schedd, wanted: str) -> str:
    """A DAG's nodes can be DAGs themselves."""
    clusters: list[str] = []
    while dags := schedd.jobs(all_of(wanted, f"JobUniverse == {SCHEDULER}", *clusters)):
        for dag in dags:
            wanted += f" || DAGManJobId =?= {dag.id.partition('.')[0]}"
            clusters.append(f"ClusterId != {dag.id.partition('.')[0]}")
    return wanted
