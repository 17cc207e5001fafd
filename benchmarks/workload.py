"""A seeded queue of jobs, and an owner who comes and goes."""

import random
from typing import NamedTuple

CORES = 4
GUEST_SEEDS = (1, 2, 3)
GUEST_POLICIES = ("stock", "script+recheck", "evict")


class Job(NamedTuple):
    mib: int
    late_s: int  # before it takes its memory
    run_s: int  # after that


class Span(NamedTuple):
    """One of the owner's programs."""

    mib: int
    start_s: float
    end_s: float


DURATION_S = 420  # and then it begins again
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
