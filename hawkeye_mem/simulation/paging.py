"""The modelled swap: one disk, on which jobs wait for their pages.

A job that grows into full RAM pays for each page twice, out and in. While the running jobs do not fit,
none of them makes any progress. A real kernel is slower still, since it also takes running jobs' pages.
"""

from collections.abc import Sequence
from typing import Protocol


class Paged(Protocol):
    used_mib: int
    swapped_mib: int  # the part of that which is not in RAM
    is_paused: bool


def page_out(jobs: Sequence[Paged], mib: int) -> int:
    """Move up to `mib` to swap, from the jobs in their order. Returns how much was moved."""
    left_mib = mib
    for job in jobs:
        taken_mib = min(left_mib, job.used_mib - job.swapped_mib)
        job.swapped_mib += taken_mib
        left_mib -= taken_mib
    return mib - left_mib


def page_in(jobs: Sequence[Paged], free_mib: int, disk_mib: int) -> bool:
    """Read pages back for one second, in which the disk moves `disk_mib`.

    Returns whether the node thrashes.
    """
    paused = [job for job in jobs if job.is_paused]
    is_thrashing = False
    for job in jobs:
        if job.is_paused or not job.swapped_mib:
            continue
        into_free_mib = max(0, min(job.swapped_mib, free_mib, disk_mib))
        free_mib, disk_mib = free_mib - into_free_mib, disk_mib - into_free_mib
        wanted_mib = min(job.swapped_mib - into_free_mib, disk_mib // 2)
        traded_mib = page_out(paused, wanted_mib)
        disk_mib -= 2 * traded_mib
        job.swapped_mib -= into_free_mib + traded_mib
        is_thrashing |= traded_mib < wanted_mib
    return is_thrashing
