"""The jobs that someone asks `why` about, with what the pool knows of each."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.holds import EVICTED_BY_US
from hawkeye_mem.base.job_names import CAN_PAUSE
from hawkeye_mem.pool import match_limit, shapes
from hawkeye_mem.pool.blame import weigh_all
from hawkeye_mem.pool.collector import Collector
from hawkeye_mem.pool.jobs import IDLE, JobRecord, read_run
from hawkeye_mem.pool.machines import update_from_slots
from hawkeye_mem.pool.nodes import largest_advised_mib, read_nodes
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.selection import all_of
from hawkeye_mem.pool.subjects import Subject
from hawkeye_mem.pool.surveys import Survey, survey_all

_MOST_ENDED = 10_000


class Workload:
    """`idle` has a survey and the members of each shape, and `others` has every job that is not idle."""

    def __init__(self, schedd: Schedd, pool: str | None, subject: Subject, slot_constraint: str) -> None:
        wanted = subject.constraint(schedd, with_earlier_runs=False)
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

        update_from_slots(pool, self.others)
        _add_evicted_runs(schedd, wanted, [*self.others, *(survey.job for survey, _ in self.idle)])
        nodes = read_nodes(pool) if any(job.stop or job.is_lost for job in self.others) else []
        self.largest_mib = largest_advised_mib(nodes)
        self.blames = weigh_all(pool, self.others, self.largest_mib)
        # Whether a submit file can have `can_pause` without `MY.`. Only the owner of a paused job is told.
        commands = schedd.setting("EXTENDED_SUBMIT_COMMANDS") if any(job.pause for job in self.others) else ""
        self.knows_can_pause = CAN_PAUSE in (commands or "")
        if surveys := [survey for survey, _ in self.idle]:
            survey_all(Collector(pool), slot_constraint, surveys)
            match_limit.count_ahead(schedd, surveys)


def _add_evicted_runs(schedd: Schedd, wanted: str, jobs: Sequence[JobRecord]) -> None:
    """Fill each job's `evicted_runs` from the epoch history."""
    # A job's own ad forgets an eviction at its next start.
    restarted = {job.id: job for job in jobs if job.starts > 1 and job.lost_runs}
    if not restarted or not schedd.setting("JOB_EPOCH_HISTORY"):
        return
    was_evicted = f'regexp("{EVICTED_BY_US}", VacateReason)'
    with contextlib.suppress(Failure):
        for run in map(read_run, schedd.history(all_of(wanted, was_evicted), _MOST_ENDED, "-epochs")):
            if run.id in restarted:
                restarted[run.id].evicted_runs.append(run)
