"""Measure jobs that have no cgroup of their own, by their processes."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from hawkeye_mem.probes.files import Files, field, total
from hawkeye_mem.probes.htcondor.starters import Starter
from hawkeye_mem.probes.linux.cgroups import Cgroups
from hawkeye_mem.probes.linux.processes import Family, read_stat
from hawkeye_mem.probes.linux.shared_cgroup import SharedCgroup
from hawkeye_mem.sample import Use

Statuses = dict[int, str]  # each process's status file


class Trees:
    def __init__(self, files: Files, cgroups: Cgroups, startd_pid: int, most_processes: int) -> None:
        self._files = files
        self._cgroups = cgroups
        self._startd_pid = startd_pid
        self._most_processes = most_processes
        self._last_seen: dict[Starter, set[int]] = {}
        self.limits_passed: list[str] = []

    def measure(self, children: Mapping[Starter, list[int]], family: Family) -> dict[Starter, Use | None]:
        """`children` are each starter's own."""
        self.limits_passed = []
        if not children:
            return {}
        shared = SharedCgroup(self._files, self._cgroups, self._startd_pid)
        trees = {}
        for starter, pids in children.items():
            tree = self.descendants(pids, family)
            if tree is None:
                self.limits_passed.append(
                    f"{starter.slot_name} has over {self._most_processes} processes to sum"
                )
            elif tree or not pids:
                trees[starter] = tree
        self._adopt_orphans(trees, children, shared, family)
        self._last_seen = {starter: set(tree) for starter, tree in trees.items()}

        everyone = {pid: status for tree in trees.values() for pid, status in tree.items()}
        repeated_mib = (
            shared.repeated_mib(everyone) if any(len(tree) > 1 for tree in trees.values()) else None
        )
        lazy_mib = shared.lazy_mib()
        uses: dict[Starter, Use | None] = dict.fromkeys(children)
        for starter, tree in trees.items():
            begun = any(not _is_starter(tree[pid]) for pid in children[starter] if pid in tree)
            uses[starter] = use = _sum_of(tree.values(), begun, repeated_mib, lazy_mib)
            lazy_mib -= use.lazy_mib  # nothing says whose they are, so they are charged once
        return uses

    def descendants(self, pids: list[int], family: Family) -> Statuses | None:
        """These processes and all below them; None if there are too many."""
        statuses: Statuses = {}
        waiting = list(pids)
        while waiting:
            if len(statuses) + len(waiting) > self._most_processes:
                return None
            pid = waiting.pop()
            if pid not in statuses and (status := self._files.read(f"/proc/{pid}/status")):
                statuses[pid] = status
                waiting += family.children(pid, threaded=field(status, "Threads") != 1)
        return statuses

    def _adopt_orphans(
        self,
        trees: Mapping[Starter, Statuses],
        children: Mapping[Starter, list[int]],
        shared: SharedCgroup,
        family: Family,
    ) -> None:
        """A process whose parent has ended is still its job's: by its session, or since it was before."""
        known = {starter.pid for starter in children}.union(*trees.values())
        leaders = {pid: starter for starter in trees for pid in children[starter]}
        owners = {pid: leaders[session] for pid, session in shared.orphans(leaders, known).items()}
        for starter in trees:
            for pid in self._last_seen.get(starter, set()) - known:
                stat = read_stat(self._files, pid)
                if stat and stat.start_ticks >= starter.started:
                    owners[pid] = starter
        for pid, starter in owners.items():
            if pid not in trees[starter]:
                trees[starter].update(self.descendants([pid], family) or {})


def _is_starter(status: str) -> bool:
    """A starter forks to move files."""
    return status.startswith("Name:\tcondor_starter\n")


def _sum_of(statuses: Collection[str], begun: bool, repeated_mib: int | None, lazy_mib: int) -> Use:
    shared_kib = [total(status, "RssShmem") for status in statuses]
    rss_kib = [total(status, "RssAnon") + shared for status, shared in zip(statuses, shared_kib)]
    swap_kib = [total(status, "VmSwap") for status in statuses]
    certain_mib = max(rss_kib, default=0) // 1024
    if repeated_mib is not None:
        certain_mib = max(certain_mib, (sum(rss_kib) - sum(shared_kib)) // 1024 - repeated_mib)
    return Use(
        rss_mib=sum(rss_kib) // 1024,
        shared_mib=sum(shared_kib) // 1024,
        swap_mib=sum(swap_kib) // 1024,
        certain_mib=certain_mib,
        certain_with_swap_mib=max(certain_mib, max(map(sum, zip(rss_kib, swap_kib)), default=0) // 1024),
        begun=begun,
        lazy_mib=min(lazy_mib, certain_mib),
    )
