"""One round: find the jobs that are held for memory, and release each with its next request."""

from __future__ import annotations

import collections
import math
import re
import sys
import time
from collections.abc import Iterator, Sequence

from hawkeye_mem.ad import empty_slot
from hawkeye_mem.base import reruns
from hawkeye_mem.base.capped_log import append_line
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.holds import NODE_POLICY, OUT_OF_RESOURCES, Hold
from hawkeye_mem.base.job_names import RAISED_AT, RETRIES
from hawkeye_mem.base.records import OWN_RECORD, with_values
from hawkeye_mem.base.requests import SLOT_STEP_MIB
from hawkeye_mem.probes.htcondor.evaluator import evaluate
from hawkeye_mem.probes.htcondor.tools import evaluate_knob, run_tool
from hawkeye_mem.retry.rule import MOST_RETRIES, HeldJob, Retry, next_retry

STATUS_FILE = "HawkeyeMemRetryStatus"  # in LOG. It is written after each round, and holds any fault
LOG_FILE = "HawkeyeMemRetryLog"  # in LOG. It has a line for each request that we rewrite
_DEFAULT_PERIOD_S = 60
_JOBS_PER_CALL = 500  # the others wait for the next round
_MOST_SIZES_TRIED = 64  # against the site's submit requirements

_HELD_BY_A_NODE = (
    f"JobStatus == 5 && JobUniverse == 5 && member(HoldReasonCode, {{{NODE_POLICY}, {OUT_OF_RESOURCES}}})"
)
_RETRIES_ITSELF = 'regexp("RequestMemory", unparse(TransformOnEvict), "i")'  # retry_request_memory
# A periodic_release is the job's own retry rule if it would release a first such hold, after any wait.
_FIRST_HOLD = {
    "NumHolds": 1,
    "NumJobStarts": 1,
    "NumShadowStarts": 1,
    "JobRunCount": 1,
    "EnteredCurrentStatus": 0,
}
# A retry whose release failed is done again, and counts once.
_RETRIES_USED = f"({RETRIES} ?: 0) - int(({RAISED_AT} == NumHolds) ?: false)"
# In the order of HeldJob's figures.
_FIGURES = (
    "RequestMemory",
    "MemoryProvisioned",
    "(ResidentSetSize_RAW ?: ResidentSetSize) / 1024",
    _RETRIES_USED,
    "NumHolds",
)


def period_s(knob_text: str) -> int:
    """The time between two rounds, from the knob that says how often the schedd tests periodic_release."""
    return max(0, evaluate_knob(knob_text) or 0) or _DEFAULT_PERIOD_S


def retry_held_jobs(submit_requirements: Sequence[str], log_path: str) -> None:
    """Do one round. A Failure is raised only after every job has been tried."""
    jobs = _without_own_rules([job for job in _held_jobs() if next_retry(job, sys.maxsize)])
    largest_mib = _largest_slot_mib() if jobs else 0
    if not largest_mib:
        return
    allowed_mib = _allowed_mib(jobs, largest_mib, submit_requirements)
    alike = collections.defaultdict(list)
    for job in jobs:
        if job.id in allowed_mib and (retry := next_retry(job, allowed_mib[job.id])):
            alike[retry].append(job)
    failures = []
    for retry, held in alike.items():
        try:
            _release(held[:_JOBS_PER_CALL], retry, log_path)
        except Failure as failure:
            failures.append(failure)
    if failures:
        raise failures[0]


def _held_jobs() -> Iterator[HeldJob]:
    """The jobs that a node has held, and that have no retry_request_memory."""
    columns = ("ClusterId", "ProcId", "HoldReasonCode", "HoldReasonSubCode", *_FIGURES)
    selection = ["-allusers", "-constraint", f"{_HELD_BY_A_NODE} && !{_RETRIES_ITSELF}"]
    for numbers, (reason, user) in _rows("condor_q", selection, columns, "HoldReason", "User"):
        cluster, process, code, subcode, request_mib, slot_mib, sampled_mib, retries, holds = numbers
        hold = Hold(code, subcode, reason)
        yield HeldJob(f"{cluster}.{process}", hold, request_mib, slot_mib, sampled_mib, retries, holds, user)


def _without_own_rules(jobs: Sequence[HeldJob]) -> list[HeldJob]:
    """The jobs that can run again, and that no rule of their own would release."""
    if not jobs:
        return []
    columns = ("ClusterId", "ProcId", "PeriodicRelease", reruns.judged_names())
    rows = _rows("condor_q", ["-allusers", "-constraint", _HELD_BY_A_NODE], columns, OWN_RECORD)
    by_id = {f"{cluster}.{process}": record for (cluster, process, *_), (record,) in rows}
    jobs = [job for job in jobs if job.id in by_id]
    records = [by_id[job.id] for job in jobs]
    verdicts = reruns.judge(records, int(time.time()), evaluate)
    as_it_is = evaluate(records, ["PeriodicRelease"])
    at_first_hold = evaluate([with_values(record, _FIRST_HOLD) for record in records], ["PeriodicRelease"])
    return [
        job
        for job, verdict, (now,), (later,) in zip(jobs, verdicts, as_it_is, at_first_hold)
        if verdict.can_run_again and not now and not later
    ]


def _allowed_mib(jobs: Sequence[HeldJob], largest_mib: int, requirements: Sequence[str]) -> dict[str, int]:
    """The most that each job may request, by the job's id."""
    # The schedd tests its submit requirements only at submission, so we must keep to them ourselves.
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
    """An expression that is true for a job which would pass all the rules with this request."""
    # In a rule, the job is TARGET. What a rule reads of the schedd is undefined here, and so allows nothing.
    unscoped = (re.sub(r"(?i)\bTARGET\.", "", rule) for rule in rules)
    passes = " && ".join(f"({rule}\n)" for rule in unscoped)
    return f"([RequestMemory = {request_mib}; HawkeyeMemResult = {passes}].HawkeyeMemResult =?= true)"


def _release(jobs: Sequence[HeldJob], retry: Retry, log_path: str) -> None:
    job_ids, which = [job.id for job in jobs], f"retry {retry.number} of {MOST_RETRIES}"
    edits = (f"RequestMemory={retry.request_mib}", f"{RETRIES}={retry.number}", f"{RAISED_AT}={retry.holds}")
    run_tool("condor_qedit", *job_ids, *edits)
    for job in jobs:
        change = f"request_memory from {job.request_mib} to {retry.request_mib} MB"
        append_line(log_path, None, f"job {job.id} of {job.user}: {which}, {change}: {job.hold.reason[:200]}")
    reason = f"hawkeye-mem: {which}, with request_memory = {retry.request_mib}"
    run_tool("condor_release", "-reason", reason, *job_ids)


def _largest_slot_mib() -> int:
    """The largest request that we would give a job in this pool. 0 if no node is known."""
    # A node whose sampler is silent is left out, since a job might never start there.
    is_known = "DynamicSlot =!= true && (HasHawkeyeMem =!= true || isInteger(HawkeyeMemCeilingMB))"
    # One is added, since `_rows` gives 0 for what is undefined.
    columns = ("HasHawkeyeMem", *(f"{name} + 1" for name in empty_slot.NAMES))
    largest_mib = 0
    for (has_plugin, *numbers), _ in _rows("condor_status", ["-constraint", is_known], columns):
        figures = {name: number - 1 for name, number in zip(empty_slot.NAMES, numbers) if number}
        largest_mib = max(largest_mib, empty_slot.empty_slot(figures.get, bool(has_plugin)).advised_mib)
    return largest_mib


def _rows(
    tool: str, arguments: Sequence[str], numbers: Sequence[str], *texts: str
) -> Iterator[tuple[list[int], list[str]]]:
    """For each ad that the tool lists, the values of these expressions. A number that is undefined is 0."""
    # A job's ad can have any text, so all but printable ASCII is replaced.
    columns = [f"int({each})" for each in numbers]
    columns += (f'replaceall("[^ -~]", strcat({each}), "?")' for each in texts)
    for line in run_tool(tool, *arguments, "-af:t", *columns).splitlines():
        words = line.split("\t")
        if len(words) == len(columns):
            values = [int(word) if word.isdecimal() else 0 for word in words[: len(numbers)]]
            yield values, words[len(numbers) :]
