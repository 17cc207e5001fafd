"""What a job should request next. `why`, `advise` and `--retry` all go by this."""

from __future__ import annotations

import math

SLOT_STEP_MIB = 128  # dynamic slots come in these steps
_GROWTH = 1.5  # a job that passed its limit needed more than it had, by an unknown amount


def request_for(needed_mib: float, margin: float, most_mib: int) -> int:
    """The need times the margin, rounded up to a slot's step.

    The margin stops at `most_mib`, the most that the job could get. Give 0 if that is not known.
    """
    wanted_mib = SLOT_STEP_MIB * math.ceil(margin * needed_mib / SLOT_STEP_MIB)
    return max(math.ceil(needed_mib), min(wanted_mib, most_mib or wanted_mib))


def larger_request_mib(needed_mib: float, most_mib: int) -> int:
    """The next request of a job that had too little.

    `needed_mib` is its limit, or its use if that was more.
    """
    return request_for(needed_mib, _GROWTH, most_mib)


def dependable_mib(slot_mib: int, ceiling_mib: int | None) -> int:
    """The largest request that we would give a job for this slot. `ceiling_mib` is HawkeyeMemCeilingMB."""
    if ceiling_mib is None:
        return slot_mib
    # The ceiling is a measurement. A job that requests all of it is stranded as soon as the system grows.
    return max(0, min(slot_mib, ceiling_mib - notable_mib(ceiling_mib)))


def notable_mib(capacity_mib: int) -> int:
    """A change of memory that is more than drift. An idle node of 2 GB drifts by under 20 MB."""
    return max(32, capacity_mib // 200)
