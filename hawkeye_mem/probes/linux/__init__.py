"""The Linux probes behind the one interface of probes/reader.py."""

from __future__ import annotations

from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.linux.cgroups import Cgroups
from hawkeye_mem.probes.linux.counters import CounterProbe
from hawkeye_mem.probes.linux.desktop import DesktopProbe
from hawkeye_mem.probes.linux.jobs import JobProbe
from hawkeye_mem.probes.linux.logins import People, read_logins
from hawkeye_mem.probes.linux.memory import MemoryProbe
from hawkeye_mem.probes.linux.pins import PinProbe
from hawkeye_mem.probes.programs import Scan
from hawkeye_mem.sample import Logins, Memory


class LinuxProbes:
    def __init__(
        self, files: Files, startd_pid: int | None, page_bytes: int, base_cgroup: str, finds_pins: bool = True
    ) -> None:
        """`finds_pins` costs a read of each job's processes, and only a node that pauses needs it."""
        cgroups = Cgroups(files, startd_pid)
        self._files = files
        self._memory = MemoryProbe(files, cgroups, startd_pid, base_cgroup)
        self._counters = CounterProbe(files, cgroups, page_bytes)
        pins = PinProbe(files, cgroups, page_bytes) if finds_pins else None
        self._jobs = JobProbe(files, cgroups, startd_pid, pins)
        self._desktop = DesktopProbe(files, cgroups, startd_pid)
        self._people = People()
        self.counters = self._counters.read
        self.starters = self._jobs.starters
        self.jobs = self._jobs.measure
        self.start_and_size = self._jobs.start_and_size

    def limits_passed(self) -> list[str]:
        return self._jobs.limits_passed() + self._desktop.limits_passed

    def memory(self, quick: bool = False) -> Memory:
        if not quick:
            self._memory.find_limits(self._jobs.parents.copy())
        return self._memory.read()

    def logins(self) -> Logins:
        logins, self._people = read_logins(self._files)
        return logins

    def programs(self) -> Scan:
        swapped_out_mib = self._counters.last.swapped_out_mib or 0
        return self._desktop.read(self._people, self._memory.limits_mib, swapped_out_mib)
