"""Send jobs that were held for memory back to the queue, with a larger request.

The schedd cannot change a job as it releases it, nor see how large the pool's nodes are. So this does.
"""

from __future__ import annotations

import collections
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.base import reruns
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.htcondor.tools import run_tool

MOST_RETRIES = 3
GROWTH = 1.5  # on what the job had
HEADROOM = 1.25  # on what it was seen to use: it was stopped while it grew
STEP_MIB = 128  # HTCondor rounds a request up to this anyway
RETRIES, RAISED_AT = "HawkeyeMemRetries", "HawkeyeMemRaisedAtHold"  # in the job's ad
STATUS_FILE = "HawkeyeMemRetryStatus"  # in LOG. It is written after each round, and holds any fault
PERIOD_KNOB, _DEFAULT_PERIOD_S = "PERIODIC_EXPR_INTERVAL", 60
_JOBS_PER_CALL = 500  # the others wait for the next round
_MOST_SIZES_TRIED = 64  # against the site's submit requirements

# Code 34 is the starter's hold, and 21 the startd's. Before 24.0.12, a cgroup's limit has subcode 0.
_HELD_FOR_MEMORY = (
    "JobStatus == 5 && JobUniverse == 5 && (HoldReasonCode == 34 || HoldReasonCode == 21) && "
    "(HoldReasonSubCode == 102 || "
    'HoldReasonCode == 34 && HoldReasonSubCode == 0 && regexp("memory", HoldReason))'
)
# A periodic_release is the job's own retry rule if it would release a first such hold, after any wait.
_FIRST_HOLD = '"NumHolds=1;NumJobStarts=1;NumShadowStarts=1;JobRunCount=1;EnteredCurrentStatus=0"'
_HAS_OWN_RULE = (
    'regexp("RequestMemory", unparse(TransformOnEvict), "i") || PeriodicRelease =?= true || '
    f"{reruns.supposing([_FIRST_HOLD], reruns.any_of(['PeriodicRelease']))} =?= true"
)
# A retry whose release failed is done again, and counts once.
_RETRIES_USED = f"({RETRIES} ?: 0) - int(({RAISED_AT} == NumHolds) ?: false)"
RETRYABLE = (
    f"{_HELD_FOR_MEMORY} && {_RETRIES_USED} < {MOST_RETRIES} && !({_HAS_OWN_RULE}) && !{reruns.AFTER_A_RUN}"
)
_COLUMNS = {
    "cluster": "ClusterId",
    "process": "ProcId",
    "request_mib": "RequestMemory",
    "slot_mib": "MemoryProvisioned",
    "sampled_mib": "(ResidentSetSize_RAW ?: ResidentSetSize) / 1024",
    "stated_mib": 'replace("^.*(the job used|usage:) ", HoldReason, "")',
    "retries": _RETRIES_USED,
    "holds": "NumHolds",
    "was_killed": "HoldReasonCode == 34",
}


class HeldJob(NamedTuple):
    """A figure that is not known is 0."""

    cluster: int
    process: int
    request_mib: int
    slot_mib: int  # its limit, which on a static slot or a reused claim is more than its request
    sampled_mib: int  # by HTCondor, up to 300 s before the hold
    stated_mib: int  # in the hold's reason
    retries: int
    holds: int
    was_killed: int = 0  # by the kernel, which may have been for the node's sake: the ad does not tell

    @property
    def id(self) -> str:
        return f"{self.cluster}.{self.process}"

    @property
    def had_mib(self) -> int:
        return self.slot_mib or self.request_mib

    @property
    def used_mib(self) -> int:
        return max(self.sampled_mib, self.stated_mib)


class Retry(NamedTuple):
    request_mib: int
    number: int
    holds: int


def period_s(knob_text: str) -> int:
    """We look as often as the schedd looks at periodic_release."""
    return (int(knob_text) if knob_text.isdecimal() else 0) or _DEFAULT_PERIOD_S


def next_retry(job: HeldJob, most_mib: int) -> Retry | None:
    """`most_mib` is the largest request that a node can take and the site allows."""
    wanted_mib = max(GROWTH * job.had_mib, HEADROOM * job.used_mib, job.request_mib)
    request_mib = STEP_MIB * min(math.ceil(wanted_mib / STEP_MIB), most_mib // STEP_MIB)
    if request_mib > job.had_mib and request_mib >= max(job.used_mib, job.request_mib):
        return Retry(request_mib, job.retries + 1, job.holds)
    if job.was_killed and job.used_mib <= job.had_mib:
        return Retry(job.request_mib, job.retries + 1, job.holds)
    return None


def retry_held_jobs(submit_requirements: Sequence[str]) -> None:
    """Raises the first Failure once all jobs have been tried, so that one job holds up no other."""
    jobs = [HeldJob(*row) for row in _numbers("condor_q", ["-allusers", "-constraint", RETRYABLE], _COLUMNS)]
    largest_mib = _largest_slot_mib() if jobs else 0
    if not largest_mib:
        return
    allowed_mib = _allowed_mib(jobs, largest_mib, submit_requirements)
    alike = collections.defaultdict(list)
    for job in jobs:
        if job.id in allowed_mib and (retry := next_retry(job, allowed_mib[job.id])):
            alike[retry].append(job.id)
    failures = []
    for retry, job_ids in alike.items():
        try:
            _release(job_ids[:_JOBS_PER_CALL], retry)
        except Failure as failure:
            failures.append(failure)
    if failures:
        raise failures[0]


def _allowed_mib(jobs: Sequence[HeldJob], largest_mib: int, requirements: Sequence[str]) -> dict[str, int]:
    """By job: the most that it may request. The schedd tests its submit requirements only at submission."""
    rules = [rule for rule in requirements if "requestmemory" in rule.lower()]
    if not rules:
        return {job.id: largest_mib for job in jobs}
    by_range = collections.defaultdict(list)
    for job in jobs:
        retry = next_retry(job, largest_mib)
        by_range[job.had_mib, retry.request_mib if retry else 0].append(job.id)
    allowed_mib = {}
    for (had_mib, wanted_mib), job_ids in by_range.items():
        stride_mib = STEP_MIB * max(1, math.ceil((wanted_mib - had_mib) / STEP_MIB / _MOST_SIZES_TRIED))
        tests = (f"{_passes(rules, mib)} ? {mib} : " for mib in range(wanted_mib, had_mib, -stride_mib))
        columns = {"cluster": "ClusterId", "process": "ProcId", "mib": "".join(tests) + "0"}
        for cluster, process, mib in _numbers("condor_q", job_ids[:_JOBS_PER_CALL], columns):
            allowed_mib[f"{cluster}.{process}"] = mib
    return allowed_mib


def _passes(rules: Sequence[str], request_mib: int) -> str:
    """In a rule, the job is TARGET. What it reads of the schedd is undefined here, and so allows nothing."""
    unscoped = (re.sub(r"(?i)\bTARGET\.", "", rule) for rule in rules)
    passes = " && ".join(f"({rule}\n)" for rule in unscoped)
    return f"([RequestMemory = {request_mib}; HawkeyeMemResult = {passes}].HawkeyeMemResult =?= true)"


def _release(job_ids: Sequence[str], retry: Retry) -> None:
    edits = (f"RequestMemory={retry.request_mib}", f"{RETRIES}={retry.number}", f"{RAISED_AT}={retry.holds}")
    run_tool("condor_qedit", *job_ids, *edits)
    reason = f"hawkeye-mem: retry {retry.number} of {MOST_RETRIES}, with request_memory = {retry.request_mib}"
    run_tool("condor_release", "-reason", reason, *job_ids)


def _largest_slot_mib() -> int:
    """What the best node could give one job when it is empty."""
    column = {"mib": "min({TotalSlotMemory, HawkeyeMemCeilingMB ?: TotalSlotMemory})"}
    rows = _numbers("condor_status", ["-constraint", "DynamicSlot =!= true"], column)
    return max((mib for (mib,) in rows), default=0)


def _numbers(tool: str, arguments: Sequence[str], columns: Mapping[str, str]) -> Iterator[list[int]]:
    """Only whole numbers come out, whatever a job has put in its ad."""
    output = run_tool(tool, *arguments, "-af", *(f"int({column})" for column in columns.values()))
    for line in output.splitlines():
        words = line.split()
        if len(words) == len(columns):
            yield [int(word) if word.isdecimal() else 0 for word in words]
