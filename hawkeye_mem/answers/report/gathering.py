"""Fill a ledger from a schedd, and keep note of what could not be read."""

from __future__ import annotations

import collections
import contextlib
from typing import NamedTuple

from hawkeye_mem.answers.report.ledger import Ledger
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.knobs import read_settings
from hawkeye_mem.pool import jobs
from hawkeye_mem.pool.bindings import integer
from hawkeye_mem.pool.collector import NOT_DYNAMIC, Collector
from hawkeye_mem.pool.schedd import HELD, IDLE, Schedd
from hawkeye_mem.pool.selection import all_of
from hawkeye_mem.simulation import history, outcome
from hawkeye_mem.simulation.machine import Machine
from hawkeye_mem.simulation.policies import POLICIES

# The history is in the order in which jobs left the queue, which some do long after their end.
_OLDER_IN_A_ROW = 1000
_MOST_INTERRUPTED = 100_000
_INTERRUPTED = 'regexp("hawkeye-mem|memory", strcat(VacateReason ?: "", HoldReason ?: ""), "i")'
_RUN_NAMES = (*jobs.NAMES, "VacateReasonCode", "VacateReasonSubCode")


class Coverage(NamedTuple):
    from_s: int
    to_s: int
    read_back_to_s: int | None  # None where the history reaches back past from_s
    reached_limit: bool
    has_runs: bool  # the schedd keeps a record of each run, and not only of each job


class Gain(NamedTuple):
    """What the model makes of the newest jobs under HAWKEYE_MEM_OVERCOMMIT."""

    jobs: int
    memory_mib: int
    cores: int
    throughput: float
    failed: int
    evicted: int


def gather(schedd: Schedd, constraint: str, from_s: int, to_s: int, limit: int) -> tuple[Ledger, Coverage]:
    ledger = Ledger()
    has_runs = _add_runs(ledger, schedd, constraint, from_s)
    waiting = (
        f"EnteredCurrentStatus >= {from_s} && (JobStatus == {HELD} || JobStatus == {IDLE}) && {_INTERRUPTED}"
    )
    for ad in schedd.queue(all_of(constraint, waiting), jobs.NAMES, _MOST_INTERRUPTED):
        job = jobs.read_job(ad)
        if job.status == HELD or job.eviction:
            ledger.add_interrupted(job)

    count, older, oldest_s = 0, 0, to_s
    with contextlib.closing(schedd.rows(constraint, jobs.NAMES, limit)) as rows:
        for row in rows:
            job = jobs.read_job(row)
            count, oldest_s = count + 1, min(oldest_s, job.status_since_s or to_s)
            older = older + 1 if (job.status_since_s or 0) < from_s else 0
            if older == 0:
                ledger.add(job)
            elif older >= _OLDER_IN_A_ROW:
                break
    is_whole = older > 0
    return ledger, Coverage(
        from_s, to_s, None if is_whole else oldest_s, count >= limit and not is_whole, has_runs
    )


def _add_runs(ledger: Ledger, schedd: Schedd, constraint: str, from_s: int) -> bool:
    if not schedd.setting("JOB_EPOCH_HISTORY"):
        return False
    wanted = all_of(constraint, f"(EpochWriteDate ?: JobCurrentStartDate) >= {from_s}", _INTERRUPTED)
    try:
        for row in schedd.rows(wanted, _RUN_NAMES, _MOST_INTERRUPTED, "-epochs"):
            ledger.add_interrupted(jobs.read_run(row))
    except Failure:
        return False
    return True


def modelled_gain(ledger: Ledger, pool: str | None) -> Gain | None:
    """On the pool's commonest kind of node. None without one, or without a job that fits it."""
    try:
        ads = Collector(pool).query(f"SlotID == 1 && {NOT_DYNAMIC}", ["DetectedMemory", "TotalCpus"])
    except Failure:
        return None
    kinds = collections.Counter((integer(ad, "DetectedMemory"), integer(ad, "TotalCpus")) for ad in ads)
    for (memory_mib, cores), _ in kinds.most_common():
        if memory_mib and cores:
            return _gain(ledger, Machine(memory_mib, cores))
    return None


def _gain(ledger: Ledger, machine: Machine) -> Gain | None:
    queue = [job for job in history.from_jobs(ledger.modelled).jobs if outcome.fits(job, machine)]
    if not queue:
        return None
    policies = {"overcommit": POLICIES["overcommit"]}
    found = outcome.compare(queue, machine, policies, read_settings({"POLLING_INTERVAL": "1"}))["overcommit"]
    if found.throughput is None:
        return None
    return Gain(len(queue), machine.ram_mib, machine.cores, found.throughput, found.failed, found.evicted)
