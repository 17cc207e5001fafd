"""A seeded queue of jobs, an owner who comes and goes, and what a perfect scheduler would make of them."""

import math
import random
from typing import NamedTuple

CORES = 4
RESERVE_MIB = 64  # the default on this machine
NOTICE_S = 3  # 2 s for START to refuse, and 1 s for a job that it had just accepted to get going
GUEST_SEEDS = (1, 2, 3)
GUEST_POLICIES = ("stock", "script+recheck", "evict")


class Job(NamedTuple):
    mib: int
    late_s: int  # before it takes its memory
    run_s: int  # after that


class Span(NamedTuple):
    """Memory that a run of a job had asked for, or that one of the owner's programs held."""

    mib: int
    start_s: float
    end_s: float
    killed: bool = False
    planned_s: float = math.inf


DURATION_S = 420
OWNER = [Span(750, 0, DURATION_S), Span(350, 0, 90), Span(400, 180, 260), Span(250, 340, DURATION_S)]
JOB_OVERHEAD_MIB = 16  # its interpreter, its starter and its shadow


def queue(count, least_s, most_s, seed):
    seeded = random.Random(seed)
    return [
        Job(
            seeded.choice((128, 256, 384, 384)),
            seeded.choice((0, 0, least_s // 2)),
            seeded.randint(least_s, most_s),
        )
        for _ in range(count)
    ]


def held_mib(spans, at_s):
    return sum(span.mib for span in spans if span.start_s <= at_s < span.end_s)


def started_without_room(runs, owner, capacity_mib):
    noticed = [span._replace(start_s=span.start_s + NOTICE_S) for span in owner]
    return [run for run in runs if held_mib([*runs, *noticed], run.start_s) > capacity_mib]


def work_mib_s(runs, end_s):
    """A job that thrashes runs for longer than it planned, and that is no more work."""
    kept = [run for run in runs if not run.killed]
    return sum(run.mib * min(min(run.end_s, end_s) - run.start_s, run.planned_s) for run in kept)


def perfect_runs(jobs, owner, capacity_mib, end_s):
    """Each second, start the first jobs that fit. When the owner needs room, the largest job dies."""
    waiting, runs = list(jobs), []
    for now_s in range(end_s):
        running = [run for run in runs if run.end_s > now_s]
        free_mib = capacity_mib - held_mib([*running, *owner], now_s)
        while free_mib < 0 and running:
            running.remove(victim := max(running))
            runs[runs.index(victim)] = victim._replace(end_s=now_s, killed=True)
            free_mib += victim.mib
        for job in list(waiting):
            if len(running) < CORES and job.mib <= free_mib - RESERVE_MIB:
                waiting.remove(job)
                running.append(Span(job.mib, now_s, now_s + job.late_s + job.run_s))
                runs.append(running[-1])
                free_mib -= job.mib
    return runs
