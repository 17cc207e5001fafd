"""The whole pool, with its totals."""

from __future__ import annotations

import collections
from collections.abc import Sequence

import attr

from hawkeye_mem.answers.overview.black_holes import BlackHole
from hawkeye_mem.pool.machines import MODES, Machine, Overuse, State


@attr.frozen
class Overview:
    machines: Sequence[Machine]  # worst first
    overuse: Sequence[Overuse]
    black_holes: Sequence[BlackHole] | None  # None if the history could not be read
    history_note: str

    @property
    def machines_by_state(self) -> dict[str, int]:
        counts = collections.Counter(machine.state for machine in self.machines)
        return {state.value: counts[state] for state in State}

    @property
    def machines_by_mode(self) -> dict[str, int]:
        return {mode: sum(mode in machine.modes for machine in self.machines) for mode in MODES}

    @property
    def with_faults(self) -> list[Machine]:
        return [machine for machine in self.machines if machine.faults]

    @property
    def idle_cores(self) -> int:
        return sum(machine.idle_cores for machine in self.machines)

    @property
    def held_back_cores(self) -> dict[str, int]:
        cores = dict.fromkeys(("no_room", "desktop", "starved", "stale", "unreadable"), 0)
        for machine in self.machines:
            if machine.held_back_cores:
                cores[machine.held_back_for] += machine.held_back_cores
        return cores

    @property
    def lent_mib(self) -> int:
        return sum(machine.lent_mib or 0 for machine in self.machines)

    @property
    def evictions(self) -> int:
        return sum(machine.evictions or 0 for machine in self.machines)

    @property
    def usual_version(self) -> str | None:
        counts = collections.Counter(machine.version for machine in self.machines if machine.version)
        return max(counts, key=lambda version: (counts[version], version), default=None)

    @property
    def on_another_version(self) -> list[Machine]:
        usual = self.usual_version
        return [machine for machine in self.machines if machine.version not in (None, usual)]
