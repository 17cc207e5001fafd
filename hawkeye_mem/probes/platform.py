"""What each platform's probes provide."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Protocol

from hawkeye_mem.probes.htcondor.starters import Starter
from hawkeye_mem.probes.programs import Programs
from hawkeye_mem.sample import Counters, Logins, Memory, Use


class Probes(Protocol):
    scanned_processes: int  # how many the last call of programs() had to look at

    def limits_passed(self) -> list[str]:
        """Why the last readings left something unknown, where our own limits are the cause."""

    def memory(self, quick: bool = False) -> Memory:
        """`quick` may assume that the machine's limits are what they were last time."""

    def counters(self, steady_s: float) -> Counters: ...

    def starters(self) -> frozenset[Starter] | None:
        """None if they cannot be seen."""

    def jobs(
        self, starters: Collection[Starter], sizes_mib: Mapping[str, int] | None = None
    ) -> dict[str, Use | None]:
        """Both are by slot name. `sizes_mib` has each slot's Memory."""

    def start_and_size(self, starter: Starter) -> tuple[int, int | None]:
        """Its start in Unix time and its slot's Memory, for when the startd cannot be asked."""

    def unseen_jobs(self, slot_names: Collection[str]) -> dict[str, Use | None]:
        """The jobs on these slots, as far as they can be measured without seeing their starters."""

    def programs(self) -> Programs | None: ...

    def logins(self) -> Logins: ...
