"""The whole pool, with its totals."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from hawkeye_mem.answers.overview.black_holes import Suspect
from hawkeye_mem.pool.machines import MODES, MachineState, MachineStatus, Overuse


class Overview:
    def __init__(
        self,
        machines: Sequence[MachineStatus],
        overuse: Sequence[Overuse],
        black_holes: Sequence[Suspect] | None,
    ) -> None:
        self.machines = sorted(machines, key=_worst_first)
        self.overuse = sorted(overuse, key=lambda job: -job.use_mib / max(1, job.memory_mib))
        self.black_holes = black_holes  # None if the history could not be read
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
    severity = list(MachineState).index(machine.state), not machine.faults
    return *severity, -(machine.swap_pressure or 0), available_share, machine.name
