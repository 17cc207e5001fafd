"""Find our startd's jobs on Linux, and measure them."""

from __future__ import annotations

from collections.abc import Collection

from hawkeye_mem.probes.files import Files, field, total
from hawkeye_mem.probes.htcondor.starters import Starter, slot_name_in
from hawkeye_mem.probes.linux.cgroups import Cgroups, contains, lineage
from hawkeye_mem.probes.linux.processes import Family, numbers_in, read_stat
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

    def measure(self, starters: Collection[Starter]) -> dict[str, Use | None]:
        self._own_cgroups = {key: path for key, path in self._own_cgroups.items() if key in starters}
        self._misses = {key: miss for key, miss in self._misses.items() if key in starters}
        self.limits_passed = []
        family = None
        uses = {}
        for starter in sorted(starters, key=lambda starter: starter.started):
            use = self._cgroup_use(starter)
            if use is None:
                family = family or Family(self._files, self._startd_pid)
                use = self._first_look(starter, family)
            uses[starter.slot_name] = use
        return uses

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

    def _first_look(self, starter: Starter, family: Family) -> Use | None:
        """Measure a job for which no cgroup is known, and note its cgroup if it turns out to have one."""
        children = family.children(starter.pid)
        looking = self._worth_looking(starter, children)
        if cgroup := self._named_cgroup(starter, children if looking else []):
            self._own_cgroups[starter] = cgroup
            if use := self._cgroup_use(starter):
                return use
        statuses = self._descendants(children, family)
        if statuses is None:
            self.limits_passed.append(f"{starter.slot_name} has over {MAX_JOB_PROCESSES} processes to sum")
            return None
        if any(_is_docker_client(statuses.get(pid, "")) for pid in children):
            return None
        if looking and not cgroup:
            cgroup = self._exclusive_cgroup(children[0], statuses)
            if cgroup:
                self._own_cgroups[starter] = cgroup
        if use := self._cgroup_use(starter):
            return use
        unreadable = children and not statuses
        begun = any(not _is_starter(statuses[pid]) for pid in children if pid in statuses)
        return None if unreadable else _sum_of(statuses.values(), begun)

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

    def _exclusive_cgroup(self, child: int, job_pids: Collection[int]) -> str | None:
        """A cgroup of any name that has this job's processes in it, and no others."""
        cgroup = self._cgroups.of_process(child)
        if not cgroup or self._holds(cgroup, self._startd_pid) or "htcondor" not in cgroup.split("/")[:-1]:
            return None
        members = numbers_in(self._cgroups.read(cgroup, "cgroup.procs").split())
        return cgroup if members and all(pid in job_pids for pid in members) else None

    def _holds(self, cgroup: str, pid: int) -> bool:
        return contains(cgroup, self._cgroups.of_process(pid) or "/")

    def _descendants(self, children: list[int], family: Family) -> dict[int, str] | None:
        """The status file of each process; None if there are too many."""
        statuses: dict[int, str] = {}
        waiting = list(children)
        while waiting:
            if len(statuses) + len(waiting) > MAX_JOB_PROCESSES:
                return None
            pid = waiting.pop()
            if pid not in statuses and (status := self._files.read(f"/proc/{pid}/status")):
                statuses[pid] = status
                waiting += family.children(pid, threaded=field(status, "Threads") != 1)
        return statuses


def _names_slot(cgroup: str, slot_name: str) -> bool:
    return f"_{slot_name}@" in cgroup.rpartition("/")[2]


def _is_starter(status: str) -> bool:
    """A starter forks to move files."""
    return status.startswith("Name:\tcondor_starter\n")


def _is_docker_client(status: str) -> bool:
    """A Docker job runs under the engine. All that the starter has below it is the client."""
    return status.startswith("Name:\tdocker\n")


def _sum_of(statuses: Collection[str], begun: bool) -> Use:
    shared_kib = [total(status, "RssShmem") for status in statuses]
    rss_kib = [total(status, "RssAnon") + shared for status, shared in zip(statuses, shared_kib)]
    swap_kib = [total(status, "VmSwap") for status in statuses]
    return Use(
        rss_mib=sum(rss_kib) // 1024,
        shared_mib=sum(shared_kib) // 1024,
        swap_mib=sum(swap_kib) // 1024,
        certain_mib=max(rss_kib, default=0) // 1024,
        certain_with_swap_mib=max(map(sum, zip(rss_kib, swap_kib)), default=0) // 1024,
        begun=begun,
    )
