"""What a job's ad says about its memory."""

from __future__ import annotations

import functools
import sys
from typing import NamedTuple

from hawkeye_mem.base import versions, work
from hawkeye_mem.base.holds import SCHEDDS_RULES
from hawkeye_mem.base.job_names import ASKED_FOR, RETRIES
from hawkeye_mem.base.requests import SLOT_STEP_MIB
from hawkeye_mem.pool import endings
from hawkeye_mem.pool.bindings import Ad, classad2, flag, integer, is_expression, real, result_of, text

IDLE, RUNNING, REMOVED, COMPLETED, HELD, SENDING_OUTPUT, SUSPENDED, FAILED, BLOCKED, PREPARING = range(1, 11)
ON_A_SLOT = (RUNNING, SENDING_OUTPUT, SUSPENDED)
SCHEDULER, GRID, LOCAL = 7, 9, 12  # universes
NOT_ON_A_NODE = f"member(JobUniverse, {{{SCHEDULER}, {GRID}, {LOCAL}}}) =?= true"
DAG_STATES = ("Total", "Done", "Queued", "Ready", "Unready", "Failed", "Futile")
# Where Toil, Pegasus, LSST's BPS, and CMS's WMAgent and CRAB name a job's stage.
_TOOLS_STAGES = (
    "ToilJobName",
    "pegasus_wf_xformation",
    "bps_job_label",
    "WMAgent_SubTaskName",
    "CRAB_ReqName",
)
NAMES = (
    *("ClusterId", "ProcId", "JobStatus", "Cmd", "JobBatchName", "Owner", "User", "EnteredCurrentStatus"),
    *("RequestMemory", "MemoryProvisioned", "MemoryUsage", "ResidentSetSize", "ResidentSetSize_RAW"),
    *("RemoteHost", "LastRemoteHost", "RemoteWallClockTime", "LastRemoteWallClockTime"),
    *("ExitCode", "ExitBySignal", "ExitSignal", "VacateReason", "VacateReasonCode", "VacateReasonSubCode"),
    *("HoldReason", "HoldReasonCode", "HoldReasonSubCode"),
    *("LastHoldReason", "LastHoldReasonCode", "LastHoldReasonSubCode"),
    *("MachineAttrAvailMemPerSlot0", "MachineAttrMemoryStarved0", "MachineAttrCondorVersion0"),
    *("RequestCpus", "JobUniverse", "JobCurrentStartDate", "NumJobStarts", "DAGNodeName", ASKED_FOR),
    *("ImageSize", "ImageSize_RAW", "LastJobStatus", "RemoveReason", "LastPublicClaimId", "PublicClaimId"),
    *("JobSubmitFile", "TotalSubmitProcs", "DaskWorkerMemory", RETRIES, *_TOOLS_STAGES),
    *("CumulativeSuspensionTime", "LastSuspensionTime", "JobLastCheckpointTime", "EpochWriteDate"),
    *(
        "NumVacatesByReason",
        "CommittedTime",
        "JobStartDate",
        "DAGManJobId",
        "CondorVersion",
        "NumShadowStarts",
    ),
    *(f"DAG_Nodes{state}" for state in DAG_STATES),
)
# HTCondor reads ResidentSetSize 8 s after the start and then every 300 s, so a short run's is no peak.
# ImageSize is a true maximum, of a reading every 15 s or sooner, but without cgroups it counts address space.
LONG_RUN_S, LEAST_RUN_S = 600, 30
_LOST_RUNS = classad2.ExprTree(work.LOST_RUNS)
_version = functools.lru_cache(maxsize=256)(versions.parse)


class JobNames(NamedTuple):
    """All that tells which work a job does. stages.py groups jobs by these."""

    user: str
    program: str
    submit_file: str
    batch: str
    tools_stage: str | None  # the stage's name, where a workflow tool gives one
    dag_node: str | None
    is_alone_in_cluster: bool
    request_mib: int


class JobRecord:
    """A job in the queue or the history. Figures of a run are those of its present or last run."""

    def __init__(self, ad: Ad) -> None:
        self.id = job_id(ad)
        status = integer(ad, "JobStatus")
        self.status = COMPLETED if status == FAILED else status
        self.status_since_s = integer(ad, "EnteredCurrentStatus") or 0
        self.is_running = self.status in ON_A_SLOT
        self.user = sys.intern(text(ad, "User") or text(ad, "Owner") or "")
        self.program = text(ad, "Cmd") or "(unnamed)"
        self.submit_file = text(ad, "JobSubmitFile") or ""
        self.cluster_size = integer(ad, "TotalSubmitProcs")
        self.dag_node = text(ad, "DAGNodeName")
        self.dag_cluster = integer(ad, "DAGManJobId")
        universe = integer(ad, "JobUniverse")
        self.runs_on_a_node = universe not in (SCHEDULER, GRID, LOCAL)
        is_dag = universe == SCHEDULER and "condor_dagman" in self.program
        self.dag = {state: integer(ad, f"DAG_Nodes{state}") or 0 for state in DAG_STATES} if is_dag else None
        self.cpus = integer(ad, "RequestCpus") or 1
        self.asked_by_access_point = bool(flag(ad, ASKED_FOR))
        self.starts = integer(ad, "NumJobStarts") or 0
        # The queue learns of a start only at the shadow's next update, which can take 15 minutes.
        if self.is_running and self.starts < (integer(ad, "NumShadowStarts") or 0):
            self.starts += 1
        self.retries = integer(ad, RETRIES) or 0  # by `setup --access-point --retry`
        self._read_start(ad)
        self._read_times(ad)
        self._read_ending(ad)
        self._read_use(ad)
        self.names = self._read_names(ad)

    def _read_names(self, ad: Ad) -> JobNames:
        # Many jobs have the same names, and `advise` keeps those of each job.
        tools_stage = next((text(ad, name) for name in _TOOLS_STAGES if name in ad), None)
        return JobNames(
            self.user,
            sys.intern(self.program),
            sys.intern(self.submit_file),
            sys.intern(text(ad, "JobBatchName") or ""),
            sys.intern(tools_stage) if tools_stage else None,
            self.dag_node,
            self.cluster_size == 1,
            self.request_mib,
        )

    def _read_start(self, ad: Ad) -> None:
        self.start_s = integer(ad, "JobCurrentStartDate") or 0
        self.run_s = real(ad, "LastRemoteWallClockTime") or real(ad, "RemoteWallClockTime") or 0
        self.slot = text(ad, "RemoteHost") or text(ad, "LastRemoteHost") or ""
        self.machine = self.slot.partition("@")[2] or self.slot
        self.claim = text(ad, "LastPublicClaimId") or text(ad, "PublicClaimId")
        # The MachineAttr figures are there only where the site records them.
        self.node_version = _version(text(ad, "MachineAttrCondorVersion0") or "")
        self.own_version = _version(text(ad, "CondorVersion") or "")  # of its submitter, or its schedd
        # An expression may read the slot or grow with the job, so only the slot tells what it gave.
        got_mib = integer(ad, "MemoryProvisioned") or 0
        goes_by_slot = got_mib and self.status != IDLE and is_expression(ad, "RequestMemory")
        self.request_mib = got_mib if goes_by_slot else integer(ad, "RequestMemory") or 0
        self.limit_mib = got_mib or self.request_mib
        self.asked_mib = min(self.request_mib, self.limit_mib)  # the request may have been raised since

        room_mib = integer(ad, "MachineAttrAvailMemPerSlot0")
        was_short = None if room_mib is None else room_mib < self.asked_mib
        is_dynamic = "_" in self.slot.partition("@")[0]
        if was_short and goes_by_slot and not (is_dynamic and got_mib - (room_mib or 0) >= SLOT_STEP_MIB):
            was_short = None  # the slot may be larger than the request, and the room between the two
        self.was_short_at_start = flag(ad, "MachineAttrMemoryStarved0") or was_short

    def _read_times(self, ad: Ad) -> None:
        self.first_start_s = integer(ad, "JobStartDate") or self.start_s
        self._checkpoint_s = integer(ad, "JobLastCheckpointTime")
        self.lost_runs, self.lost_s = 0, 0.0  # the runs that were cut short, and their unsaved time
        # A job that is back in the queue has lost its last run too.
        self.is_between_runs = self.status in (IDLE, BLOCKED)
        if self.starts > (not self.is_between_runs):
            self._read_lost_runs(ad)
        self._suspensions_s = real(ad, "CumulativeSuspensionTime") or 0  # it grows only at a resumption
        self.suspended_since_s = integer(ad, "LastSuspensionTime") if self.status == SUSPENDED else None
        self.evicted_runs: list[JobRecord] = []  # `why` fills this from the epoch history
        self.pause = ""  # why we have paused it. Only its slot knows

    def _read_lost_runs(self, ad: Ad) -> None:
        counted, lost = integer(ad, "NumJobStarts") or 0, result_of(_LOST_RUNS, ad)
        saved_runs = counted - lost if type(lost) is int else 0  # those that ended at a checkpoint
        self.lost_runs = max(0, self.starts - saved_runs - (not self.is_between_runs))
        ended_s = real(ad, "RemoteWallClockTime") or 0  # of all runs that have ended
        lost_s = ended_s if self.is_running or self.is_between_runs else ended_s - self.run_s
        if self._checkpoint_s:  # HTCondor adds up the time that was saved
            lost_s = min(lost_s, ended_s - (real(ad, "CommittedTime") or ended_s))
        self.lost_s = max(0, lost_s) if self.lost_runs else 0

    @property
    def end_s(self) -> float:
        """When its last run ended, if it has."""
        return self.start_s + self.run_s

    @property
    def unsaved_s(self) -> float:
        """The work that its last run would lose, or did lose, if it were cut short at its end."""
        return work.unsaved_s(self.start_s, self.end_s, self._checkpoint_s)

    def suspended_s(self, now_s: float) -> float:
        """How long it has been suspended, over all its runs."""
        return self._suspensions_s + self.present_suspension_s(now_s)

    def present_suspension_s(self, now_s: float) -> float:
        return max(0, now_s - (self.suspended_since_s or now_s))

    def _read_ending(self, ad: Ad) -> None:
        hold = "HoldReason" if self.status == HELD else "LastHoldReason"
        self.reason, self.hold_code = text(ad, hold) or "", integer(ad, hold + "Code")
        self.stop = endings.held(ad, hold, self.asked_mib) if self.reason or self.hold_code else None
        self.earlier_hold = None
        was_removed_while_held = self.status == REMOVED and integer(ad, "LastJobStatus") in (HELD, None)
        if self.status != HELD and not was_removed_while_held:
            self.stop, self.earlier_hold = None, self.stop
        if self.status == COMPLETED:
            self.stop = endings.killed(ad)
        if self.status == REMOVED and not self.stop:
            self.stop, self.reason = endings.removed(ad, self.asked_mib), text(ad, "RemoveReason") or ""

        self.failed = bool(flag(ad, "ExitBySignal") or integer(ad, "ExitCode"))
        self.did_its_work = self.status == COMPLETED and not self.failed
        if self.status == REMOVED and not self.stop:  # which is how the workers of Dask and Parsl end
            self.did_its_work = bool(integer(ad, "DaskWorkerMemory")) or "/parsl." in self.submit_file

        self.eviction, self.was_requeued = endings.eviction(ad), endings.was_requeued(ad)
        self.was_saved = endings.was_requeued_at_a_checkpoint(ad)  # and so it lost nothing
        self.is_lost = self.starts > 0 and not self.stop and self._was_refused_a_rerun(ad)

    def _was_refused_a_rerun(self, ad: Ad) -> bool:
        """Whether a run was cut short, and the job's requirements or a rule then kept it from another."""
        if self.status not in (HELD, REMOVED):
            return self.status == IDLE and endings.is_stranded(ad)
        if self.eviction or self.was_requeued:
            return "evaluated to TRUE" in self.reason or self.hold_code in SCHEDDS_RULES
        had_just_restarted = self.starts > 1 and self.run_s < LONG_RUN_S
        was_cut_short = integer(ad, "LastJobStatus") == IDLE or had_just_restarted
        return was_cut_short and bool(endings.RESTART_WORDS.search(self.reason))

    def _read_use(self, ad: Ad) -> None:
        self.use_mib = _size_mib(ad, "ResidentSetSize")  # it used at least this
        image_mib, is_long = _size_mib(ad, "ImageSize"), self.run_s >= LONG_RUN_S
        is_plausible = 0 < self.use_mib <= image_mib <= max(self.limit_mib, 2 * self.use_mib)
        self.peak_mib = self.use_mib if is_long else 0  # 0 where it is not known
        if is_plausible and LEAST_RUN_S <= self.run_s < LONG_RUN_S:
            self.peak_mib = image_mib
        # It may have used this much between two readings. A request that was enough also bounds that.
        is_possible = is_plausible or (self.did_its_work and not is_long)
        self.possible_mib = max(self.use_mib, min(image_mib, self.request_mib) if is_possible else 0)


def gib_hours(mib: float, seconds: float) -> float:
    return mib / 1024 * seconds / 3600


def read_run(ad: Ad) -> JobRecord:
    """One run of a job, from the epoch history."""
    run = JobRecord(ad)
    # The record is written before the job's status and times change.
    if end_s := integer(ad, "EpochWriteDate"):
        run.run_s, run.status_since_s = max(0, end_s - run.start_s), end_s
    run.is_between_runs = False
    run.stop = endings.held(ad, "VacateReason", run.asked_mib)
    run.stop = run.stop or endings.held(ad, "HoldReason", run.asked_mib)
    return run


def _size_mib(ad: Ad, name: str) -> float:
    # The schedd rounds a size up by as much as a quarter, and keeps the real figure beside it.
    return (integer(ad, f"{name}_RAW") or integer(ad, name) or 0) / 1024


def job_id(ad: Ad) -> str:
    """The cluster and the process, such as 12.3."""
    return f"{integer(ad, 'ClusterId')}.{integer(ad, 'ProcId')}"
