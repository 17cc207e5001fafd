"""Find our startd's jobs on Linux, and measure them."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.starters import Starter, slot_name_in
from hawkeye_mem.probes.linux.cgroups import Cgroups, contains, lineage
from hawkeye_mem.probes.linux.containers import CLIENTS, Containers
from hawkeye_mem.probes.linux.processes import Family, numbers_in, read_stat
from hawkeye_mem.probes.linux.trees import Trees
from hawkeye_mem.sample import Use

# For one job without a cgroup. A read takes about 20 us, so past this its use is undefined.
MAX_JOB_PROCESSES = 10_000


class JobProbe:
    def __init__(self, files: Files, cgroups: Cgroups, startd_pid: int) -> None:
        self._files = files
        self._cgroups = cgroups
        self._startd_pid = startd_pid
        self._starters: dict[int, tuple[Starter, int | None]] = {}  # by pid, with its CPU time
        self._own_cgroups: dict[Starter, str] = {}
        self._misses: dict[Starter, tuple[list[int], int]] = {}  # its children, and vain looks for a cgroup
        self._containers = Containers(files, cgroups, startd_pid)
        self._in_engine: set[Starter] = set()
        self._trees = Trees(files, cgroups, startd_pid, MAX_JOB_PROCESSES)
        self.parents: set[str] = set()  # the cgroups in which HTCondor has made its jobs' own
        self.limits_passed: list[str] = []

    def starters(self) -> frozenset[Starter] | None:
        """None if the startd's processes cannot be seen."""
        if read_stat(self._files, self._startd_pid) is None:
            return None
        found = {}
        for pid in Family(self._files, self._startd_pid).children(self._startd_pid):
            known, known_cpu_ns = self._starters.get(pid, (None, None))
            cpu_ns = self._files.cpu_ns(pid)
            # Starters mostly sleep, and a pid that has not run cannot have passed to another process.
            has_run = not cpu_ns or cpu_ns != known_cpu_ns
            starter = self._identify(pid, known) if has_run else known
            if starter:
                found[pid] = starter, cpu_ns
        self._starters = found
        return frozenset(starter for starter, _ in found.values())

    def measure(
        self, starters: Collection[Starter], sizes_mib: Mapping[str, int] | None = None
    ) -> dict[str, Use | None]:
        """`sizes_mib` has each slot's Memory."""
        self._own_cgroups = {key: path for key, path in self._own_cgroups.items() if key in starters}
        self._misses = {key: miss for key, miss in self._misses.items() if key in starters}
        self._in_engine &= set(starters)
        in_order = sorted(starters, key=lambda starter: starter.started)
        uses = {starter: self._cgroup_use(starter) for starter in in_order}
        rest = [starter for starter, use in uses.items() if use is None]
        self.limits_passed = []
        if rest:
            family = Family(self._files, self._startd_pid)
            children = {starter: family.children(starter.pid) for starter in rest}
            self._look_for_cgroups(children, family, sizes_mib or {})
            uses |= {starter: self._cgroup_use(starter) for starter in rest}
            bare = {each: children[each] for each in rest if not uses[each] and each not in self._in_engine}
            uses |= self._trees.measure(bare, family)
            self.limits_passed = self._trees.limits_passed
        return {starter.slot_name: use for starter, use in uses.items()}

    def measure_unseen(self, slot_names: Collection[str]) -> dict[str, Use | None]:
        """Under `hidepid`, look where HTCondor puts job cgroups: beside the daemons', or at the top."""
        own = self._cgroups.of_process("self") or "/"
        bases = [ancestor.rstrip("/") + "/htcondor" for ancestor in lineage(own)]
        cgroups = [f"{base}/{name}" for base in bases for name in self._cgroups.children(base) or ()]
        uses: dict[str, Use | None] = {}
        for slot_name in slot_names:
            named = [cgroup for cgroup in cgroups if _names_slot(cgroup, slot_name)]
            uses[slot_name] = self._cgroups.use(named[0]) if len(named) == 1 else None
        return uses

    def _identify(self, pid: int, known: Starter | None) -> Starter | None:
        stat = read_stat(self._files, pid)
        if stat is None or stat.name != "condor_starter":
            return None
        if known and known.started == stat.start_ticks:
            return known
        # The one read here that can block, so it is made once per starter.
        name = slot_name_in(self._files.read(f"/proc/{pid}/cmdline").split("\0"))
        return Starter(pid, stat.start_ticks, name) if name else None

    def _cgroup_use(self, starter: Starter) -> Use | None:
        cgroup = self._own_cgroups.get(starter)
        return self._cgroups.use(cgroup) if cgroup else None

    def _look_for_cgroups(
        self, children: Mapping[Starter, list[int]], family: Family, sizes_mib: Mapping[str, int]
    ) -> None:
        for starter, pids in children.items():
            if not self._worth_looking(starter, pids):
                continue
            if any(stat and stat.name in CLIENTS for stat in (read_stat(self._files, pid) for pid in pids)):
                self._in_engine.add(starter)
            elif cgroup := self._named_cgroup(starter, pids) or self._exclusive_cgroup(pids, family):
                self._own_cgroups[starter] = cgroup
                self.parents.add(cgroup.rpartition("/")[0] or "/")
        waiting = {each: sizes_mib.get(each.slot_name) for each in children if each in self._in_engine}
        if waiting:
            self._own_cgroups |= self._containers.find(waiting, set(self._own_cgroups.values()))

    def _worth_looking(self, starter: Starter, children: list[int]) -> bool:
        """Twice for each child, since the first look may fall between its fork and its move to a cgroup."""
        earlier, looks = self._misses.get(starter, ([], 0))
        looks = looks + 1 if children == earlier else 1
        self._misses[starter] = children, looks
        return bool(children) and looks <= 2

    def _named_cgroup(self, starter: Starter, children: list[int]) -> str | None:
        """The topmost cgroup that is named after the slot. The job may have made others below it."""
        for child in children:
            for cgroup in lineage(self._cgroups.of_process(child) or "/"):
                # A glidein's own starters live in a cgroup named after the outer pool's slot.
                if _names_slot(cgroup, starter.slot_name) and not self._holds(cgroup, starter.pid):
                    return cgroup
        return None

    def _exclusive_cgroup(self, children: list[int], family: Family) -> str | None:
        """A cgroup of any name that has this job's processes in it, and no others."""
        cgroup = self._cgroups.of_process(children[0])
        if not cgroup or self._holds(cgroup, self._startd_pid) or "htcondor" not in cgroup.split("/")[:-1]:
            return None
        members = numbers_in(self._cgroups.read(cgroup, "cgroup.procs").split())
        job_pids = self._trees.descendants(children, family) or ()
        return cgroup if members and all(pid in job_pids for pid in members) else None

    def _holds(self, cgroup: str, pid: int) -> bool:
        return contains(cgroup, self._cgroups.of_process(pid) or "/")


def _names_slot(cgroup: str, slot_name: str) -> bool:
    return f"_{slot_name}@" in cgroup.rpartition("/")[2]
