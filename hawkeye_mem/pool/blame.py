"""Did a stopped job pass its own limit, or did its node run out? And what should it request next?"""

from __future__ import annotations

import enum
import math
import time
from collections.abc import Iterable
from typing import NamedTuple

from hawkeye_mem.base.holds import Hold, MemoryStop
from hawkeye_mem.base.requests import larger_request_mib
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.machines import REPORTING, MachineState, MachineStatus, read_named

_NOTICE_S = 15  # a starvation this soon after a kill is about that kill
_REOPENS_WITHIN_S = 90  # the cool-down, and time for a sample
_COLLECTOR_LAG_S = 30  # a closure reaches it sooner than this
_NEAR_LIMIT = 0.9


class Party(enum.Enum):
    """Who ran out of memory. The values are answers of `why`."""

    JOB = "over_request"
    NODE = "node_ran_out"
    UNCLEAR = "unclear"


class Blame(NamedTuple):
    party: Party
    evidence: str
    needed_mib: float  # at least
    next_request_mib: int


def weigh_all(pool: str | None, jobs: Iterable[JobRecord], largest_mib: int) -> dict[str, Blame]:
    """The blame for each job that memory stopped, by the job's id."""
    stopped = [job for job in jobs if job.stop]
    machines = read_named(pool, {job.machine for job in stopped}) if stopped else {}
    return {job.id: weigh(job, machines.get(job.machine), largest_mib, time.time()) for job in stopped}


def weigh(job: JobRecord, machine: MachineStatus | None, largest_mib: int, now_s: float) -> Blame:
    """The blame for one job. `machine` is the one that the job last ran on, as it is now."""
    party, evidence = _party(job, machine, now_s)
    if party is not Party.JOB:
        return Blame(party, evidence, job.use_mib, max(job.request_mib, math.ceil(job.use_mib)))
    # HTCondor kills at the slot's size. A rule goes by the request, which a static slot may far exceed.
    had_mib = job.limit_mib if job.stop is MemoryStop.OOM_HOLD else job.asked_mib
    needed_mib = max(had_mib, job.use_mib, Hold(job.hold_code, None, job.reason).stated_mib)
    return Blame(party, evidence, needed_mib, larger_request_mib(needed_mib, largest_mib))


def _party(job: JobRecord, machine: MachineStatus | None, now_s: float) -> tuple[Party, str]:
    """Who ran out of memory, and the evidence in words."""
    if job.stop not in (MemoryStop.OOM_HOLD, MemoryStop.KILLED):
        return Party.JOB, ""  # a policy measured the job itself
    if machine and (evidence := _ran_out(job, machine)):
        return Party.NODE, evidence

    had_memory = machine is not None and _had_memory(job, machine, now_s)
    state = "had not run out at the time" if had_memory else "may have run out, which looks the same"
    # A node that has been starved since may have been at the kill too: it keeps only its last change.
    has_changed = machine is not None and (machine.since_s or 0) > job.status_since_s
    near_mib = _NEAR_LIMIT * job.limit_mib
    is_doubtful = has_changed and 0 < job.possible_mib < near_mib
    if is_doubtful or (job.stop is MemoryStop.KILLED and job.use_mib < near_mib):
        return Party.UNCLEAR, f"the job was not seen near its limit, and {job.machine} {state}"
    if job.was_short_at_start and not had_memory:
        return Party.UNCLEAR, f"{job.machine} was short of room at the start, and {state}"
    return Party.JOB, f"{job.machine} {state}"


def _had_memory(job: JobRecord, machine: MachineStatus, now_s: float) -> bool:
    """Whether the machine's state has not changed since before the kill, although it had time to."""
    # Such a machine may be starved all the same, by a large reserve.
    stopped_s = job.status_since_s
    is_current = (machine.sampled_s or 0) >= stopped_s or now_s - stopped_s >= _COLLECTOR_LAG_S
    return is_current and machine.state in REPORTING and 0 < (machine.since_s or 0) <= stopped_s


def _ran_out(job: JobRecord, machine: MachineStatus) -> str | None:
    """The evidence that the machine ran out of memory at the kill, or None."""
    stopped_s, since_s = job.status_since_s, machine.since_s or 0
    is_near = abs((machine.sampled_s or 0) - stopped_s) <= _REOPENS_WITHIN_S
    if is_near and machine.available_mib is not None and machine.jobs_mib is not None:
        most_mib = machine.available_mib + machine.jobs_mib
        if most_mib < _NEAR_LIMIT * job.limit_mib:
            return f"{job.machine} had only {most_mib:,} MB for all its jobs, less than this one's limit"
    if machine.state is MachineState.OPEN and 0 < since_s - stopped_s <= _REOPENS_WITHIN_S:
        return f"{job.machine} was starved until {since_s - stopped_s} s after the kill"
    if machine.state is not MachineState.STARVED or not 0 < since_s <= stopped_s + _NOTICE_S:
        return None
    has_plenty = (machine.available_mib or 0) > (machine.total_mib or 0) / 10
    if has_plenty and since_s < job.start_s:
        return None  # a large reserve had closed it all along
    return f"{job.machine} was starved at the time ({machine.reason})"
