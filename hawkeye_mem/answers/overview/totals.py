"""The whole pool, with its totals."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.answers.overview import black_holes
from hawkeye_mem.answers.overview.black_holes import Suspect
from hawkeye_mem.base.job_names import RETRIES
from hawkeye_mem.pool import oversized
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.machines import MODES, MachineState, MachineStatus, Overuse
from hawkeye_mem.pool.nodes import read_nodes
from hawkeye_mem.pool.schedd import Schedd

_SEVERITY = {state: place for place, state in enumerate(MachineState)}


class ScheddTotals(NamedTuple):
    """What one schedd's queue and recent history add to the overview."""

    black_holes: Sequence[Suspect]
    oversized_jobs: int = 0  # idle, because no node could offer room for them
    retried_jobs: int = 0  # that the access point has given more memory


def read_schedd_totals(
    schedd: Schedd, pool: str | None, machines: Sequence[MachineStatus], limit: int, now_s: float
) -> ScheddTotals:
    """From the queue, and from at most `limit` jobs of the last day. `machines` need not be all."""
    recent = f"EnteredCurrentStatus > {int(now_s) - black_holes.RECENT_S}"
    ended = list(map(JobRecord, schedd.history(recent, limit)))
    retried = sum(job.retries > 0 for job in ended) + len(schedd.queue(f"{RETRIES} > 0", ["ProcId"]))

    # Nearly always, every idle job fits one of these machines, and the nodes need not be read again.
    fitting_mib = max((machine.ceiling_mib or 0 for machine in machines), default=0)
    large = list(oversized.idle_requests(schedd, fitting_mib))
    limits = oversized.largest_requests(read_nodes(pool) if large else [], if_all_enforce=False)
    stuck = sum(limits.is_oversized(request.mib, request.asks_for_room) for request in large)
    return ScheddTotals(black_holes.find_black_holes(ended), stuck, retried)


class Overview:
    """The machines, the worst first, and their sums. `schedd` is None if none could be read."""

    def __init__(
        self, machines: Sequence[MachineStatus], overuse: Sequence[Overuse], schedd: ScheddTotals | None
    ) -> None:
        self.machines = sorted(machines, key=_worst_first)
        self.overuse = sorted(overuse, key=lambda job: -job.use_mib / max(1, job.memory_mib))
        self.schedd = schedd
        self.by_state = {
            state.value: sum(machine.state is state for machine in machines) for state in MachineState
        }
        self.by_mode = {mode: sum(mode in machine.modes for machine in machines) for mode in MODES}
        self.with_faults = sum(bool(machine.faults) for machine in machines)
        self.idle_cores = sum(machine.idle_cores for machine in machines)
        self.held_back_cores = {
            reason: sum(machine.held_back_cores for machine in machines if machine.held_back_for == reason)
            for reason in ("no_room", "desktop", "starved", "stale", "unreadable")
        }
        self.lent_mib = sum(machine.lent_mib or 0 for machine in machines)
        self.evictions = sum(machine.evictions or 0 for machine in machines)
        self.paused_jobs = sum(machine.paused_jobs or 0 for machine in machines)
        self.gained_core_hours = round(sum(machine.gained_core_hours or 0 for machine in machines), 4)
        lost = (machine.evicted_core_hours or 0 for machine in machines)
        paused = (machine.paused_core_hours or 0 for machine in machines)
        self.lost_core_hours = round(sum(lost) + sum(paused), 4)
        versions = collections.Counter(machine.version for machine in machines if machine.version)
        self.usual_version = max(versions, key=lambda version: (versions[version], version), default=None)
        usual = (None, self.usual_version)
        self.on_another_version = [machine for machine in self.machines if machine.version not in usual]


def _worst_first(machine: MachineStatus) -> tuple[int, bool, float, float, str]:
    available_share = (machine.available_mib or 0) / (machine.total_mib or 1)
    severity = -1 if machine.unprotected else _SEVERITY[machine.state], not machine.faults
    return *severity, -(machine.swap_pressure or 0), available_share, machine.name
