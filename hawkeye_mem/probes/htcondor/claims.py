"""The running jobs' own ads, which `condor_status -direct -snapshot` lists beside the slots."""

from collections.abc import Mapping, Sequence

from hawkeye_mem.base import reruns
from hawkeye_mem.knobs import Knobs
from hawkeye_mem.probes.htcondor.slots import Ad, string

# A slot's ad has its job's id too. It is a job's text, so nothing stays that could end a column or a row.
_JOB_ID = '(isString(GlobalJobId)?replaceall("[^!-~]",substr(GlobalJobId,0,400),"?"):"")'
_IS_CLAIM = 'MyType=?="Slot.Claim"'


def _job_columns(knobs: Knobs) -> dict[str, str]:
    """Each gives a number or a switch, whatever a job has put in its ad."""
    return {
        "JobRequestMB": "int(RequestMemory)",
        "JobIsParallel": "member(JobUniverse,{8,11})=?=true",
        "JobEarlierRuns": "int(NumJobStarts)",  # the node's copy lacks the present run
        "JobRunsOnce": f"{_IS_CLAIM}&&{reruns.RUNS_ONCE_IN_A_CLAIM}",
        "JobNextRequestMB": f"({_IS_CLAIM}?{reruns.NEXT_REQUEST_IN_A_CLAIM}:undefined)",
        "JobIsTimed": f"{_IS_CLAIM}&&{reruns.IS_TIMED_IN_A_CLAIM}" if knobs.pause else "false",
        "JobGpus": "ceiling(real(RequestGPUs))",
        "JobIsNice": '(NiceUser=?=true||AcctGroup=?="nice-user")',
        "JobIsInteractive": "InteractiveJob=?=true",
        "JobCheckpointTime": "int(JobLastCheckpointTime)",
        # For text, these give an error.
        "JobEvictRank": f"(({knobs.evict_rank})?:0)*1.0",
        "JobMayLend": f"(({knobs.lend_from})?:true)!=0",
    }


JOB_COLUMNS = tuple(_job_columns(Knobs()))


def with_claim_columns(slot_columns: Mapping[str, str], knobs: Knobs) -> dict[str, str]:
    """A job may give itself any attribute, so the slots' columns are read from slots only."""
    guarded = {name: f'(MyType=?="Machine"?{column}:undefined)' for name, column in slot_columns.items()}
    return guarded | {"IsClaim": _IS_CLAIM, "GlobalJobId": _JOB_ID} | _job_columns(knobs)


def slots_with_jobs(rows: Sequence[Ad], slot_columns: Mapping[str, str]) -> list[Ad]:
    """The slots' rows, each with what we keep of its job. No name of an access point is left."""
    claims = {string(row, "GlobalJobId"): row for row in rows if row.get("IsClaim") == "true"}
    slots: list[Ad] = []
    for row in rows:
        if string(row, "SlotType"):
            slot = {name: row[name] for name in slot_columns if name in row}
            if (job_id := string(row, "GlobalJobId")) and job_id in claims:
                slot |= {name: value for name, value in claims[job_id].items() if name in JOB_COLUMNS}
            slots.append(slot)
    return slots
