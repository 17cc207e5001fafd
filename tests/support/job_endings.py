"""Attributes of jobs whose runs ended in various ways, and short ways to ask a paper pool about them."""

ON_MEMORY = "expression 'MemoryUsage > RequestMemory || CpusUsage > RequestCpus' evaluated to TRUE"
ON_TIME = "expression 'time() - JobStartDate > 86400' evaluated to TRUE"
ON_RERUN = "expression 'JobStatus == 1 && NumJobStarts > 0' evaluated to TRUE"
OOM_HOLD = {
    "JobStatus": 5,
    "HoldReasonCode": 34,
    "HoldReasonSubCode": 102,
    "HoldReason": "over its memory limit",
}
EVICTED = {"VacateReason": "Error from slot1_1@host: hawkeye-mem evicted the job: 20 MB were left"}
REQUEUED = {"VacateReason": "Job not found at execution machine", "VacateReasonCode": 1008}


def hold(code, reason):
    return {"JobStatus": 5, "HoldReasonCode": code, "HoldReasonSubCode": 0, "HoldReason": reason}


def removal(reason):
    return {"JobStatus": 3, "LastJobStatus": 2, "RemoveReason": reason}


def stopped(pool, use_mib, **attributes):
    """Add job 99, to the queue or the history as its status has it."""
    into = pool.history if attributes.get("JobStatus", 4) in (3, 4) else pool.queue
    pool.ran(use_mib, into=into, **{"ClusterId": 99, "ExitCode": None, **attributes})


def advice(pool):
    """What `advise` says of the pool's only stage."""
    (found,) = pool.answer("advise")["batches"]
    return found


def incidents(pool):
    """The causes that `report` has counted."""
    return {cause: n for cause, n in pool.answer("report")["incidents"]["by_cause"].items() if n}
