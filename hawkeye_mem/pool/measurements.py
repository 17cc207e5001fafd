"""What jobs have used, for `advise`. Only a few figures of each job are kept, so that 100,000 fit."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from hawkeye_mem.base import versions
from hawkeye_mem.base.holds import MemoryStop
from hawkeye_mem.pool.blame import Blame, weigh_all
from hawkeye_mem.pool.jobs import IDLE, JobNames, JobRecord
from hawkeye_mem.pool.machines import update_from_slots
from hawkeye_mem.pool.nodes import largest_advised_mib, read_nodes
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.selection import all_of

_MOST_QUEUED = 10_000


class Measurement(NamedTuple):
    """One job. The sizes mean what they do in JobRecord."""

    names: JobNames
    use_mib: float
    peak_mib: float  # 0 unless the job did its work and its peak is known
    possible_mib: float
    run_s: float
    may_include_cache: bool
    met_a_sites_rule: bool  # a rule on memory has held or removed it
    blame: Blame | None  # if memory stopped it

    @property
    def request_mib(self) -> int:
        return self.names.request_mib


class Measurements(NamedTuple):
    jobs: list[Measurement]
    largest_mib: int  # the largest request that we would advise in this pool, or 0 if that is not known
    can_retry: bool  # the schedd knows retry_request_memory


def measure(job: JobRecord, blame: Blame | None = None) -> Measurement:
    return Measurement(
        job.names,
        job.use_mib,
        job.peak_mib if job.did_its_work else 0,
        job.possible_mib,
        job.run_s,
        versions.within(job.node_version, versions.COUNTS_FILE_CACHE),
        (job.stop or job.earlier_hold) in (MemoryStop.SITE_HOLD, MemoryStop.SITE_REMOVAL),
        blame,
    )


def read_measurements(schedd: Schedd, pool: str | None, wanted: str, limit: int) -> Measurements:
    """The wanted jobs in the queue that have run, and the newest `limit` in the history."""
    nodes = read_nodes(pool)
    node_versions, largest_mib = {node.name: node.version for node in nodes}, largest_advised_mib(nodes)
    # The history lacks jobs that are held or still run, and those that a tool leaves in the queue.
    queued = schedd.jobs(all_of(wanted, f"JobStatus != {IDLE} || NumJobStarts > 0"), _MOST_QUEUED)
    update_from_slots(pool, queued)
    queued_ids = {job.id for job in queued}
    ended = (job for job in map(JobRecord, schedd.history(wanted, limit)) if job.id not in queued_ids)

    jobs, stopped = [], []
    for job in itertools.chain(queued, ended):
        job.node_version = job.node_version or node_versions.get(job.machine, ())
        if job.stop and job.runs_on_a_node:
            stopped.append(job)
        elif job.runs_on_a_node:
            jobs.append(measure(job))
    blames = weigh_all(pool, stopped, largest_mib)
    jobs += (measure(job, blames[job.id]) for job in stopped)
    return Measurements(jobs, largest_mib, schedd.version >= versions.RETRIES_WITH_MORE_MEMORY)
