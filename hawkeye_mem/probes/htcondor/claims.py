"""The running jobs' own ads, which `condor_status -direct -snapshot` lists beside the slots."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from hawkeye_mem.probes.htcondor.slots import Ad, integer, string

_PARALLEL_UNIVERSES = (8, 11)


def _word(expression: str) -> str:
    """A job's text, with nothing in it that could end a column or a row."""
    return f'(isString({expression})?replaceall("[^!-~]",substr({expression},0,400),"?"):"")'


_CLAIM_COLUMNS = {
    "IsClaim": 'MyType=?="Slot.Claim"',
    **{name: _word(name) for name in ("GlobalJobId", "User", "JobBatchName", "DAGNodeName", "Cmd")},
    "JobRequestMB": "int(RequestMemory)",
    "JobUniverse": "int(JobUniverse)",
}


def with_claim_columns(slot_columns: Mapping[str, str]) -> dict[str, str]:
    """A job may give itself any attribute, so the slots' columns are read from slots only."""
    guarded = {name: f'(MyType=?="Machine"?{column}:undefined)' for name, column in slot_columns.items()}
    return guarded | _CLAIM_COLUMNS


def slots_with_jobs(rows: Sequence[Ad]) -> list[Ad]:
    """The slots' rows, each with what we keep of its job. No name of a user or a program is left."""
    jobs = {string(row, "GlobalJobId"): _kept(row) for row in rows if row.get("IsClaim") == "true"}
    slots: list[Ad] = []
    for row in rows:
        if string(row, "SlotType"):
            own = {name: value for name, value in row.items() if name not in _CLAIM_COLUMNS}
            slots.append(own | jobs.get(string(row, "GlobalJobId") or None, {}))
    return slots


def _kept(claim: Ad) -> dict[str, str]:
    job_id = string(claim, "GlobalJobId") or ""  # schedd#12.3#1798348839
    cluster = job_id.rpartition("#")[0].rpartition(".")[0]
    stage = re.sub("[0-9]+", "", string(claim, "DAGNodeName") or "")  # align_12 is of the stage align_
    program = re.split(r"[/\\]", string(claim, "Cmd") or "")[-1]
    request = claim.get("JobRequestMB", "undefined")
    batch = (string(claim, "User") or "", string(claim, "JobBatchName") or cluster, stage, program, request)
    return {
        "JobKey": f'"{_hashed(job_id)}"',
        "JobBatchKey": f'"{_hashed(batch[0])}{_hashed(" ".join(batch[1:]))}"',
        "JobRequestMB": request,
        "JobIsParallel": str(integer(claim, "JobUniverse") in _PARALLEL_UNIVERSES).lower(),
    }


def _hashed(text: str) -> str:
    """A residue modulo a prime of 61 bits. hashlib would add 4 MiB to the sampler."""
    return f"{int.from_bytes(text.encode(), 'big') * 0x9E3779B97F4A7C15 % (2**61 - 2373):016x}"
