"""Did a job that was killed pass its own limit, or did its node run out? Only the end is evidence."""

from __future__ import annotations

import enum
import time
from typing import NamedTuple

from hawkeye_mem.pool.jobs import Job, Stopped
from hawkeye_mem.pool.machines import Machine, State

_NOTICE_S = 15  # a verdict this soon after a kill is about that kill
_REOPENS_WITHIN_S = 90  # the cool-down, and time for a sample
_COLLECTOR_LAG_S = 30  # a closure reaches it sooner than this
_NEAR_LIMIT = 0.9


class Party(enum.Enum):
    JOB = "job"
    NODE = "node"


class Blame(NamedTuple):
    party: Party | None  # None where the evidence does not settle it
    evidence: str = ""


def weigh(job: Job, machine: Machine | None) -> Blame:
    """`machine` is the one that the job last ran on, as it is now."""
    if job.stopped not in (Stopped.OOM_HOLD, Stopped.KILLED):
        return Blame(Party.JOB)  # a policy measured the job itself
    if machine and (evidence := _ran_out(job, machine)):
        return Blame(Party.NODE, evidence)

    had_memory = machine is not None and _had_memory(job, machine)
    if job.stopped is Stopped.KILLED and (job.use_mib or 0) < _NEAR_LIMIT * (job.limit_mib or 0):
        if had_memory:
            return Blame(
                None, "the node had memory, and the job was not seen near its limit; anyone can send SIGKILL"
            )
        return Blame(
            None, "the job was not seen near its limit, and the node's state at the end is not known"
        )
    if had_memory:
        return Blame(Party.JOB, f"{job.machine} had not run out at the time.")
    if job.was_short_at_start:
        return Blame(
            None, f"{job.machine} was short of room at the start, and its state at the end is not known"
        )
    return Blame(
        Party.JOB, "A node that runs out of memory looks the same, and its state at the end is not known."
    )


def _had_memory(job: Job, machine: Machine) -> bool:
    """Its verdict is from before the kill, and would have changed by now. It may be starved by a reserve."""
    stopped_s = job.status_since_s or 0
    is_current = (machine.sampled_s or 0) >= stopped_s or time.time() - stopped_s >= _COLLECTOR_LAG_S
    is_unchanged = machine.state in (State.OPEN, State.STARVED) and 0 < (machine.since_s or 0) <= stopped_s
    return is_current and is_unchanged


def _ran_out(job: Job, machine: Machine) -> str | None:
    stopped_s, since_s = job.status_since_s or 0, machine.since_s or 0
    is_near = abs((machine.sampled_s or 0) - stopped_s) <= _REOPENS_WITHIN_S
    if is_near and machine.available_mib is not None and machine.jobs_mib is not None:
        most_mib = machine.available_mib + machine.jobs_mib
        if most_mib < _NEAR_LIMIT * (job.limit_mib or 0):
            return f"{job.machine} had only {most_mib:,} MB for all its jobs, less than this one's limit"
    if machine.state is State.OPEN and 0 < since_s - stopped_s <= _REOPENS_WITHIN_S:
        return f"{job.machine} was starved until {since_s - stopped_s} s after the kill"
    if machine.state is not State.STARVED or not 0 < since_s <= stopped_s + _NOTICE_S:
        return None
    has_plenty = (machine.available_mib or 0) > (machine.total_mib or 0) / 10
    if has_plenty and since_s < (job.start_s or 0):
        return None  # a large reserve had closed it all along
    return f"{job.machine} was starved at the time ({machine.reason})"
