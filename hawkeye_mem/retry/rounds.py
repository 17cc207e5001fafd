"""One round: find the jobs that are held for memory, and release each with its next request."""

from __future__ import annotations

import collections
import math
import re
import sys
from collections.abc import Iterator, Sequence

from hawkeye_mem.base import reruns
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.holds import NODE_POLICY, OUT_OF_RESOURCES, Hold
from hawkeye_mem.base.job_names import RAISED_AT, RETRIES
from hawkeye_mem.base.requests import SLOT_STEP_MIB
from hawkeye_mem.probes.htcondor.tools import run_tool
from hawkeye_mem.retry.rule import MOST_RETRIES, HeldJob, Retry, next_retry

STATUS_FILE = "HawkeyeMemRetryStatus"  # in LOG. It is written after each round, and holds any fault
_DEFAULT_PERIOD_S = 60
_JOBS_PER_CALL = 500  # the others wait for the next round
_MOST_SIZES_TRIED = 64  # against the site's submit requirements

_HELD_BY_A_NODE = (
    f"JobStatus == 5 && JobUniverse == 5 && member(HoldReasonCode, {{{NODE_POLICY}, {OUT_OF_RESOURCES}}})"
)
# A periodic_release is the job's own retry rule if it would release a first such hold, after any wait.
_FIRST_HOLD = "NumHolds=1;NumJobStarts=1;NumShadowStarts=1;JobRunCount=1;EnteredCurrentStatus=0"
_HAS_OWN_RULE = (
    'regexp("RequestMemory", unparse(TransformOnEvict), "i") || PeriodicRelease =?= true || '
    f"{reruns.supposing(_FIRST_HOLD, 'PeriodicRelease')}"
)
# A retry whose release failed is done again, and counts once.
_RETRIES_USED = f"({RETRIES} ?: 0) - int(({RAISED_AT} == NumHolds) ?: false)"
_CANDIDATES = f"{_HELD_BY_A_NODE} && !({_HAS_OWN_RULE}) && !{reruns.RUNS_ONCE_IN_THE_QUEUE}"
# In the order of HeldJob's figures.
_FIGURES = (
    "RequestMemory",
    "MemoryProvisioned",
    "(ResidentSetSize_RAW ?: ResidentSetSize) / 1024",
    _RETRIES_USED,
    "NumHolds",
)


def period_s(knob_text: str) -> int:
    """We look as often as the schedd looks at periodic_release."""
    return (int(knob_text) if knob_text.isdecimal() else 0) or _DEFAULT_PERIOD_S


def retry_held_jobs(submit_requirements: Sequence[str]) -> None:
    """Raises the first Failure once all jobs have been tried, so that one job holds up no other."""
    jobs = [job for job in _held_jobs() if next_retry(job, sys.maxsize)]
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


def _held_jobs() -> Iterator[HeldJob]:
    columns = ("ClusterId", "ProcId", "HoldReasonCode", "HoldReasonSubCode", *_FIGURES)
    rows = _rows("condor_q", ["-allusers", "-constraint", _CANDIDATES], columns, text="HoldReason")
    for (cluster, process, code, subcode, *figures), reason in rows:
        yield HeldJob(f"{cluster}.{process}", Hold(code, subcode, reason), *figures)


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
        stride_mib = SLOT_STEP_MIB * max(
            1, math.ceil((wanted_mib - had_mib) / SLOT_STEP_MIB / _MOST_SIZES_TRIED)
        )
        tests = (f"{_passes(rules, mib)} ? {mib} : " for mib in range(wanted_mib, had_mib, -stride_mib))
        columns = ("ClusterId", "ProcId", "".join(tests) + str(had_mib))
        for (cluster, process, mib), _ in _rows("condor_q", job_ids[:_JOBS_PER_CALL], columns):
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
    column = "min({TotalSlotMemory, HawkeyeMemCeilingMB ?: TotalSlotMemory})"
    rows = _rows("condor_status", ["-constraint", "DynamicSlot =!= true"], [column])
    return max((mib for (mib,), _ in rows), default=0)


def _rows(
    tool: str, arguments: Sequence[str], columns: Sequence[str], text: str = '""'
) -> Iterator[tuple[list[int], str]]:
    """Whole numbers and then one line of text, whatever a job has put in its ad."""
    numbers = (f"int({column})" for column in columns)
    output = run_tool(tool, *arguments, "-af:t", *numbers, f'replaceall("[^ -~]", strcat({text}), "?")')
    for line in output.splitlines():
        *words, last = line.split("\t")
        if len(words) == len(columns):
            yield [int(word) if word.isdecimal() else 0 for word in words], last
