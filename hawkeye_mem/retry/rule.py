"""Which held job runs again, and with what request."""

from __future__ import annotations

from typing import NamedTuple

from hawkeye_mem.base.holds import SCHEDDS_RULES, Hold, MemoryStop
from hawkeye_mem.base.requests import larger_request_mib

MOST_RETRIES = 3


class HeldJob(NamedTuple):
    """A job that a node has held. A figure that is not known is 0."""

    id: str
    hold: Hold
    request_mib: int
    slot_mib: int  # its limit, which on a static slot or a reused claim is more than its request
    sampled_mib: int  # by HTCondor, up to 300 s before the hold
    retries: int
    holds: int
    user: str = ""

    @property
    def had_mib(self) -> int:
        return self.slot_mib or self.request_mib


class Retry(NamedTuple):
    request_mib: int
    number: int  # 1 for the job's first retry
    holds: int  # the job's NumHolds, by which we know a retry whose release failed


def next_retry(job: HeldJob, most_mib: int) -> Retry | None:
    """The job's next retry, or None if it stays held. `most_mib` is the largest request that we may give."""
    stop, used_mib = job.hold.stop(), max(job.sampled_mib, job.hold.stated_mib)
    if stop is None or job.hold.code in SCHEDDS_RULES or job.retries >= MOST_RETRIES:
        return None
    request_mib = max(job.request_mib, larger_request_mib(max(job.had_mib, used_mib), most_mib))
    if job.had_mib < request_mib <= most_mib:
        return Retry(request_mib, job.retries + 1, job.holds)
    # The kernel may have killed it for the node's sake. Its ad does not tell.
    if stop is MemoryStop.OOM_HOLD and used_mib <= job.had_mib:
        return Retry(job.request_mib, job.retries + 1, job.holds)
    return None
