"""What a job's ad says about its memory."""

from __future__ import annotations

import enum
import re

import attr

from hawkeye_mem.ad.expressions import EVICTED_BY_US
from hawkeye_mem.base import versions
from hawkeye_mem.install.access_point.configuration import ASKED_FOR
from hawkeye_mem.pool.bindings import Ad, flag, integer, real, text
from hawkeye_mem.pool.schedd import COMPLETED, HELD

NAMES = (
    *("ClusterId", "ProcId", "JobStatus", "Cmd", "JobBatchName", "Owner", "EnteredCurrentStatus"),
    *("RequestMemory", "MemoryProvisioned", "MemoryUsage", "ResidentSetSize", "ResidentSetSize_RAW"),
    *("RemoteHost", "LastRemoteHost", "RemoteWallClockTime", "LastRemoteWallClockTime"),
    *("ExitCode", "ExitBySignal", "ExitSignal"),
    *("HoldReason", "HoldReasonCode", "HoldReasonSubCode"),
    *("LastHoldReason", "LastHoldReasonCode", "LastHoldReasonSubCode"),
    *("MachineAttrAvailMemPerSlot0", "MachineAttrMemoryStarved0", "VacateReason"),
    *("User", "RequestCpus", "JobUniverse", "JobCurrentStartDate", "NumJobStarts", "DAGNodeName"),
    *("MachineAttrCondorVersion0", ASKED_FOR),
)
_OUT_OF_RESOURCES, _MEMORY_SUBCODE = 34, 102
_SIGKILL = 9
SCHEDULER, GRID, LOCAL = 7, 9, 12  # universes
# The starter first looks at a job after 8 s. Before that, its figure is that of a process just starting.
MEASURED_AFTER_S = 10


class Stopped(enum.Enum):
    """How memory ended the job's last run."""

    OUR_HOLD = "held by hawkeye-mem"
    OOM_HOLD = "held by HTCondor for memory"
    SITE_HOLD = "held by the site's memory policy"
    KILLED = "killed by SIGKILL, as the OOM killer does"


@attr.frozen
class Job:
    id: str
    status: int | None
    batch: str
    machine: str | None
    slot: str | None
    request_mib: int | None
    limit_mib: int | None
    use_mib: float | None  # the most that HTCondor saw
    run_s: float | None
    failed: bool
    stopped: Stopped | None
    hold_reason: str
    status_since_s: int | None
    was_short_at_start: bool | None  # known only where the site records our attributes
    eviction: str | None = None  # why we last evicted it, where its node could say
    user: str = ""
    program: str = ""
    cpus: int = 1
    universe: int | None = None
    start_s: int | None = None  # of its last run
    starts: int = 0
    dag_node: str | None = None
    node_version: versions.Version = ()  # of HTCondor there, where the site records it
    asked_by_access_point: bool = False
    earlier_hold: Stopped | None = None  # of a job that was released and has finished since

    @property
    def runs_on_a_node(self) -> bool:
        return self.universe not in (SCHEDULER, GRID, LOCAL)

    @property
    def core_hours(self) -> float:
        return self.cpus * (self.run_s or 0) / 3600

    @property
    def was_measured(self) -> bool:
        return bool(self.use_mib) and (self.run_s or 0) >= MEASURED_AFTER_S

    @property
    def needs_at_least_mib(self) -> float | None:
        """For a job that memory stopped."""
        if self.stopped is Stopped.OUR_HOLD and (
            used := re.search(r"used ([0-9]{1,12}) MB", self.hold_reason)
        ):
            return int(used[1])
        reached_limit = self.stopped is Stopped.OOM_HOLD
        return max(self.use_mib or 0, (self.limit_mib or 0) if reached_limit else 0) or None


def read_job(ad: Ad) -> Job:
    status = integer(ad, "JobStatus")
    slot = text(ad, "RemoteHost") or text(ad, "LastRemoteHost")
    request_mib = integer(ad, "RequestMemory")
    # The schedd rounds ResidentSetSize up by as much as a quarter, and keeps the real figure beside it.
    use_kib = integer(ad, "ResidentSetSize_RAW") or integer(ad, "ResidentSetSize")
    hold = "HoldReason" if status == HELD else "LastHoldReason"
    offer_mib, starved = integer(ad, "MachineAttrAvailMemPerSlot0"), flag(ad, "MachineAttrMemoryStarved0")
    short = None if offer_mib is None or request_mib is None else offer_mib < request_mib
    return Job(
        id=f"{integer(ad, 'ClusterId')}.{integer(ad, 'ProcId')}",
        status=status,
        batch=text(ad, "JobBatchName") or text(ad, "Cmd") or "(unnamed)",
        machine=(slot.partition("@")[2] or slot) if slot else None,
        slot=slot,
        request_mib=request_mib,
        limit_mib=integer(ad, "MemoryProvisioned") or request_mib,
        use_mib=use_kib / 1024 if use_kib else None,
        run_s=real(ad, "LastRemoteWallClockTime") or real(ad, "RemoteWallClockTime"),
        failed=bool(flag(ad, "ExitBySignal") or integer(ad, "ExitCode")),
        stopped=_killed(ad) if status == COMPLETED else _held(ad, hold),
        hold_reason=text(ad, hold) or "",
        status_since_s=integer(ad, "EnteredCurrentStatus"),
        was_short_at_start=True if starved else short,
        eviction=_eviction(text(ad, "VacateReason") or ""),
        user=text(ad, "User") or text(ad, "Owner") or "",
        program=text(ad, "Cmd") or "",
        cpus=integer(ad, "RequestCpus") or 1,
        universe=integer(ad, "JobUniverse"),
        start_s=integer(ad, "JobCurrentStartDate"),
        starts=integer(ad, "NumJobStarts") or 0,
        dag_node=text(ad, "DAGNodeName"),
        node_version=versions.parse(text(ad, "MachineAttrCondorVersion0") or ""),
        asked_by_access_point=bool(flag(ad, ASKED_FOR)),
        earlier_hold=_held(ad, hold) if status == COMPLETED else None,
    )


def read_run(ad: Ad) -> Job:
    """From the epoch history, whose record of a run is written before the job's status changes."""
    job = read_job(ad)
    return attr.evolve(job, stopped=_held(ad, "VacateReason") or _held(ad, "HoldReason"))


def _eviction(vacate_reason: str) -> str | None:
    return vacate_reason.partition(f"{EVICTED_BY_US}: ")[2] or None


def _killed(ad: Ad) -> Stopped | None:
    by_signal = flag(ad, "ExitBySignal") and integer(ad, "ExitSignal") == _SIGKILL
    return Stopped.KILLED if by_signal or integer(ad, "ExitCode") == 128 + _SIGKILL else None


def _held(ad: Ad, prefix: str) -> Stopped | None:
    reason = text(ad, prefix) or ""
    code, subcode = integer(ad, prefix + "Code"), integer(ad, prefix + "SubCode")
    if "hawkeye-mem: the job used" in reason:
        return Stopped.OUR_HOLD
    if code == _OUT_OF_RESOURCES and (subcode == _MEMORY_SUBCODE or "memory" in reason.lower()):
        return Stopped.OOM_HOLD
    return Stopped.SITE_HOLD if subcode == _MEMORY_SUBCODE and "memory" in reason.lower() else None
