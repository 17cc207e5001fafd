"""Machines on which jobs fail fast far more often than the same batches do elsewhere."""

from __future__ import annotations

import collections
from collections.abc import Iterable

import attr

from hawkeye_mem.pool.jobs import Job
from hawkeye_mem.pool.schedd import COMPLETED

RECENT_S = 24 * 3600
FAST_S = 60
LEAST_FAILURES = 5  # and as many runs elsewhere to compare with
LEAST_SHARE = 0.5
TIMES_PEERS = 3


@attr.frozen
class BlackHole:
    machine: str
    runs: int
    fast_failures: int
    peer_failure_share: float
    recorded: int  # failures for which the site recorded our attributes
    short_of_memory: int  # of those


@attr.define
class _Tally:
    runs: int = 0
    failures: int = 0
    recorded: int = 0
    short: int = 0


def find_black_holes(jobs: Iterable[Job]) -> list[BlackHole]:
    by_machine: dict[str, dict[str, _Tally]] = collections.defaultdict(
        lambda: collections.defaultdict(_Tally)
    )
    by_batch: dict[str, _Tally] = collections.defaultdict(_Tally)
    for job in jobs:
        # A short job that succeeds is no evidence, and neither is one that its owner removed.
        if job.machine and (job.status == COMPLETED or job.stopped):
            failed = (job.failed or job.stopped is not None) and (job.run_s or 0) < FAST_S
            batch = f"{job.user} {job.batch}"
            for tally in (by_machine[job.machine][batch], by_batch[batch]):
                tally.runs += 1
                tally.failures += failed
                tally.recorded += failed and job.was_short_at_start is not None
                tally.short += failed and bool(job.was_short_at_start)
    suspects = (_judge(machine, batches, by_batch) for machine, batches in by_machine.items())
    return sorted(filter(None, suspects), key=lambda hole: (-hole.fast_failures, hole.machine))


def _judge(machine: str, here: dict[str, _Tally], everywhere: dict[str, _Tally]) -> BlackHole | None:
    # Only batches that also ran elsewhere count: a broken program fails wherever it lands.
    shared = [(own, everywhere[batch]) for batch, own in here.items() if everywhere[batch].runs > own.runs]
    runs, failures = sum(own.runs for own, _ in shared), sum(own.failures for own, _ in shared)
    peer_runs = sum(whole.runs - own.runs for own, whole in shared)
    expected = sum(
        own.runs * (whole.failures - own.failures) / (whole.runs - own.runs) for own, whole in shared
    )
    if peer_runs < LEAST_FAILURES or failures < max(
        LEAST_FAILURES, LEAST_SHARE * runs, TIMES_PEERS * expected
    ):
        return None
    recorded, short = sum(own.recorded for own, _ in shared), sum(own.short for own, _ in shared)
    return BlackHole(machine, runs, failures, round(expected / runs, 3), recorded, short)
