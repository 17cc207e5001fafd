"""What a job's ad says about its memory."""

from hawkeye_mem.ad.expressions import EVICTED_BY_US
from hawkeye_mem.base import versions
from hawkeye_mem.install.access_point.configuration import ASKED_FOR
from hawkeye_mem.pool import endings
from hawkeye_mem.pool.bindings import Ad, flag, integer, real, text

IDLE, RUNNING, REMOVED, COMPLETED, HELD = 1, 2, 3, 4, 5
SCHEDULER, GRID, LOCAL = 7, 9, 12  # universes
DAG_STATES = ("Total", "Done", "Queued", "Ready", "Unready", "Failed", "Futile")
NAMES = (
    *("ClusterId", "ProcId", "JobStatus", "Cmd", "JobBatchName", "Owner", "User", "EnteredCurrentStatus"),
    *("RequestMemory", "MemoryProvisioned", "MemoryUsage", "ResidentSetSize", "ResidentSetSize_RAW"),
    *("RemoteHost", "LastRemoteHost", "RemoteWallClockTime", "LastRemoteWallClockTime"),
    *("ExitCode", "ExitBySignal", "ExitSignal", "VacateReason", "VacateReasonCode", "VacateReasonSubCode"),
    *("HoldReason", "HoldReasonCode", "HoldReasonSubCode"),
    *("LastHoldReason", "LastHoldReasonCode", "LastHoldReasonSubCode"),
    *("MachineAttrAvailMemPerSlot0", "MachineAttrMemoryStarved0", "MachineAttrCondorVersion0"),
    *("RequestCpus", "JobUniverse", "JobCurrentStartDate", "NumJobStarts", "DAGNodeName", ASKED_FOR),
    *(f"DAG_Nodes{state}" for state in DAG_STATES),
)
# The starter first looks at a job after 8 s. Before that, its figure is that of a process just starting.
MEASURED_AFTER_S = 10


class Job:
    def __init__(self, ad: Ad) -> None:
        self.id = job_id(ad)
        self.status = integer(ad, "JobStatus")
        self.status_since_s = integer(ad, "EnteredCurrentStatus") or 0
        self.is_running = self.status not in (IDLE, HELD, COMPLETED, REMOVED)
        self.user = text(ad, "User") or text(ad, "Owner") or ""
        self.program = text(ad, "Cmd") or ""
        self.batch_name = text(ad, "JobBatchName")
        self.dag_node = text(ad, "DAGNodeName")
        universe = integer(ad, "JobUniverse")
        self.runs_on_a_node = universe not in (SCHEDULER, GRID, LOCAL)
        is_dag = universe == SCHEDULER and "condor_dagman" in self.program
        self.dag = {state: integer(ad, f"DAG_Nodes{state}") or 0 for state in DAG_STATES} if is_dag else None
        self.cpus = integer(ad, "RequestCpus") or 1
        self.request_mib = integer(ad, "RequestMemory") or 0
        self.limit_mib = integer(ad, "MemoryProvisioned") or self.request_mib
        self.asked_by_access_point = bool(flag(ad, ASKED_FOR))
        self.starts = integer(ad, "NumJobStarts") or 0

        # Its last run. The node's state and version are known only where the site records them.
        self.slot = text(ad, "RemoteHost") or text(ad, "LastRemoteHost") or ""
        self.machine = self.slot.partition("@")[2] or self.slot
        self.node_version = versions.parse(text(ad, "MachineAttrCondorVersion0") or "")
        offer_mib = integer(ad, "MachineAttrAvailMemPerSlot0")
        was_short = None if offer_mib is None else offer_mib < self.request_mib
        self.was_short_at_start = flag(ad, "MachineAttrMemoryStarved0") or was_short
        self.start_s = integer(ad, "JobCurrentStartDate") or 0
        self.run_s = real(ad, "LastRemoteWallClockTime") or real(ad, "RemoteWallClockTime") or 0
        # The schedd rounds ResidentSetSize up by as much as a quarter, and keeps the real figure beside it.
        self.use_mib = (integer(ad, "ResidentSetSize_RAW") or integer(ad, "ResidentSetSize") or 0) / 1024
        self.unused_mib = max(0, self.request_mib - self.use_mib)
        self.was_measured = self.use_mib > 0 and self.run_s >= MEASURED_AFTER_S

        # How that run ended.
        hold = "HoldReason" if self.status == HELD else "LastHoldReason"
        self.hold_reason = text(ad, hold) or ""
        self.hold_code = integer(ad, "HoldReasonCode")
        self.failed = bool(flag(ad, "ExitBySignal") or integer(ad, "ExitCode"))
        self.stop = endings.killed(ad) if self.status == COMPLETED else endings.held(ad, hold)
        self.earlier_hold = endings.held(ad, hold) if self.status == COMPLETED else None
        self.eviction = (text(ad, "VacateReason") or "").partition(f"{EVICTED_BY_US}: ")[2]  # the reason

    def gib_hours(self, mib: float) -> float:
        return mib / 1024 * self.run_s / 3600


def read_run(ad: Ad) -> Job:
    """From the epoch history, whose record of a run is written before the job's status changes."""
    run = Job(ad)
    run.stop = endings.held(ad, "VacateReason") or endings.held(ad, "HoldReason")
    return run


def job_id(ad: Ad) -> str:
    return f"{integer(ad, 'ClusterId')}.{integer(ad, 'ProcId')}"
