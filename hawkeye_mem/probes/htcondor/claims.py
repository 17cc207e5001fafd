"""The running jobs' own ads, which `condor_status -direct -snapshot` lists beside the slots."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence

from hawkeye_mem.base import reruns
from hawkeye_mem.base.job_names import CAN_PAUSE
from hawkeye_mem.base.records import OWN_RECORD, with_values
from hawkeye_mem.base.work import LOST_RUNS
from hawkeye_mem.knobs import Knobs
from hawkeye_mem.probes.htcondor.evaluator import evaluate
from hawkeye_mem.probes.htcondor.slots import Ad, integer, string

# A slot's ad has its job's id too. It is a job's text, so nothing stays that could end a column or a row.
_JOB_ID = '(isString(GlobalJobId)?replaceall("[^!-~]",substr(GlobalJobId,0,400),"?"):"")'
_IS_CLAIM = 'MyType=?="Slot.Claim"'


def _claim_columns(time_limit: str | None) -> dict[str, str]:
    needs_judging = "true" if time_limit else reruns.NEEDS_JUDGING
    return {
        "IsClaim": _IS_CLAIM,
        "GlobalJobId": _JOB_ID,
        "JudgedNames": reruns.judged_names(time_limit),
        "Record": f"({_IS_CLAIM}&&({needs_judging})?{OWN_RECORD}:undefined)",
    }


def _job_columns(knobs: Knobs) -> dict[str, str]:
    """The columns that we read from a job. Each gives a number or a switch, whatever the job's ad has."""
    return {
        "JobRequestMB": "int(RequestMemory)",
        "JobIsParallel": "member(JobUniverse,{8,11})=?=true",
        "JobEarlierRuns": f"int({LOST_RUNS})",
        "JobCanPause": f"{CAN_PAUSE}=!=false",
        "JobGpus": "ceiling(real(RequestGPUs))",
        "JobIsNice": '(NiceUser=?=true||AcctGroup=?="nice-user")',
        "JobIsInteractive": "InteractiveJob=?=true",
        "JobCheckpointTime": "int(JobLastCheckpointTime)",
        # For text, these give an error.
        "JobEvictRank": f"(({knobs.evict_rank})?:0)*1.0",
        "JobMayLend": f"(({knobs.lend_from})?:true)!=0",
    }


def _verdict_columns(verdict: reruns.Verdict) -> dict[str, str]:
    """The verdict as columns like the others, so that a capture keeps it and not the job's own text."""
    return {
        "JobRunsOnce": str(not verdict.can_run_again).lower(),
        "JobNextRequestMB": str(verdict.next_request_mib or "undefined"),
        "JobIsTimed": str(verdict.is_timed).lower(),
    }


JOB_COLUMNS = (*_job_columns(Knobs()), *_verdict_columns(reruns.Verdict()))


def with_claim_columns(
    slot_columns: Mapping[str, str], knobs: Knobs, time_limit: str | None = None
) -> dict[str, str]:
    """The columns of a query for both slots and claims."""
    # A job may give itself any attribute, so the slots' columns are read from slots only.
    guarded = {name: f'(MyType=?="Machine"?{column}:undefined)' for name, column in slot_columns.items()}
    return guarded | _claim_columns(time_limit) | _job_columns(knobs)


def slots_with_jobs(
    rows: Sequence[Ad], slot_columns: Mapping[str, str], time_limit: str | None = None
) -> list[Ad]:
    """The slots' rows, each with what we keep of its job. No name of an access point is left."""
    claims = {string(row, "GlobalJobId"): row for row in rows if row.get("IsClaim") == "true"}
    suspended = [row for row in rows if string(row, "Activity") == "Suspended"]
    verdicts = _verdicts(claims, suspended, time_limit)
    slots: list[Ad] = []
    for row in rows:
        if string(row, "SlotType"):
            slot = {name: row[name] for name in slot_columns if name in row}
            if (job_id := string(row, "GlobalJobId")) and job_id in claims:
                slot |= {name: value for name, value in claims[job_id].items() if name in JOB_COLUMNS}
                slot |= _verdict_columns(verdicts.get(job_id, reruns.Verdict()))
            slots.append(slot)
    return slots


def _verdicts(
    claims: Mapping[str | None, Ad], suspended: Sequence[Ad], time_limit: str | None
) -> dict[str | None, reruns.Verdict]:
    """The verdict on each job that has a rule, by its id. `suspended` has the rows of the suspended slots."""
    records = {job_id: record for job_id, row in claims.items() if (record := string(row, "Record"))}
    for slot in suspended:
        job_id, since_s = string(slot, "GlobalJobId"), integer(slot, "EnteredCurrentActivity")
        if job_id in records and since_s:  # only the access point's copy of the ad has that time
            records[job_id] = with_values(records[job_id], {"LastSuspensionTime": since_s})
    verdicts = reruns.judge(
        list(records.values()), int(time.time()), evaluate, on_the_node=True, time_limit=time_limit
    )
    return dict(zip(records, verdicts))
