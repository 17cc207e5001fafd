"""Measure jobs that have no cgroup of their own, by their processes."""

from __future__ import annotations

from collections.abc import Collection

import attr

from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.starters import Starter
from hawkeye_mem.probes.linux.cgroups import Cgroups, lineage
from hawkeye_mem.probes.linux.processes import Family, Status, Statuses, read_stat, read_status
from hawkeye_mem.sample import Use

MAX_JOB_PROCESSES = 10_000  # a read takes about 20 us, so past this a job's use is undefined
_MOST_OTHERS = 512  # in a shared cgroup. Each is read at each sample; a pilot has about ten.
_STARTER = "condor_starter"  # it forks to move files, before the job's program begins


@attr.define(eq=False)
class JobProcesses:
    """What we remember of one job's processes, for as long as its starter lives."""

    starter: Starter
    cpu_ns: int | None  # the starter's
    size_mib: int | None = None
    cgroup: str | None = None
    # The rest is kept up only while it has no cgroup.
    children: list[int] = attr.Factory(list)  # the starter's
    children_cpu_ns: int | None = None  # the starter's time when they were listed
    looks: int = 0  # for a cgroup of these children
    in_engine: bool = False
    last_seen: set[int] = attr.Factory(set)
    has_too_many: bool = False


def measure_trees(
    jobs: Collection[JobProcesses], files: Files, cgroups: Cgroups, family: Family
) -> dict[JobProcesses, Use]:
    shared = _SharedCgroup(files, cgroups)
    trees = {}
    for job in jobs:
        tree = family.descendants(job.children, MAX_JOB_PROCESSES)
        job.has_too_many = tree is None
        if tree or not job.children:
            trees[job] = tree or {}
    known = {job.starter.pid for job in jobs}.union(*trees.values())
    for pid, job in _orphans(files, trees, known, shared).items():
        if pid not in trees[job]:
            trees[job].update(family.descendants([pid], MAX_JOB_PROCESSES) or {})

    everyone = {pid: status for tree in trees.values() for pid, status in tree.items()}
    repeated_mib = shared.repeated_mib(everyone) if any(len(tree) > 1 for tree in trees.values()) else None
    lazy_mib = shared.use.lazy_mib if shared.use else 0
    uses = {}
    for job, tree in trees.items():
        job.last_seen = set(tree)
        begun = any(tree[pid].name != _STARTER for pid in job.children if pid in tree)
        uses[job] = _sum_of(tree.values(), begun, _private_mib(files, tree), repeated_mib, lazy_mib)
        lazy_mib -= uses[job].lazy_mib  # nothing says whose they are, so they are charged once
    return uses


def _orphans(
    files: Files, jobs: Collection[JobProcesses], known: set[int], shared: _SharedCgroup
) -> dict[int, JobProcesses]:
    """The job of each process whose parent has ended, by pid."""
    # Such a process is a job's if it has the job's session, or if it was the job's before.
    leaders = {pid: job for job in jobs for pid in job.children}  # each job leads a session
    owners = {}
    for pid in shared.others(known) or ():
        if (stat := read_stat(files, pid)) and stat.session in leaders:
            owners[pid] = leaders[stat.session]
    for job in jobs:
        for pid in job.last_seen - known:
            if (stat := read_stat(files, pid)) and stat.start_ticks >= job.starter.started:
                owners[pid] = job
    return owners


class _SharedCgroup:
    """The cgroup that the jobs share with the startd, as in a glidein. Read it before the jobs."""

    def __init__(self, files: Files, cgroups: Cgroups) -> None:
        self._files = files
        self._cgroups = cgroups
        self._members: list[int] = []
        self.use: Use | None = None
        for cgroup in reversed(list(lineage(cgroups.of_startd or "/"))):
            is_machine = cgroup == "/" and not cgroups.v1 and not cgroups.read(cgroup, "memory.current")
            if not is_machine and _anonymous_mib(use := cgroups.use(cgroup)):
                self._cgroup, self._members, self.use = cgroup, cgroups.members(cgroup), use
                break

    def others(self, known: Collection[int]) -> list[int] | None:
        others = [pid for pid in self._members if pid not in known]
        return others if len(others) <= _MOST_OTHERS else None

    def repeated_mib(self, statuses: Statuses) -> int | None:
        """The most that a sum over these processes counts twice: what all members have over the cgroup."""
        others = self.others(statuses)
        if self.use is None or others is None or not set(statuses) <= set(self._members):
            return None
        theirs = {pid: status for pid in others if (status := read_status(self._files, pid))}
        if 0 in others or any(self._files.exists(f"/proc/{pid}") for pid in others if pid not in theirs):
            return None  # some are hidden from us
        summed_mib = sum(status.anonymous_kib for status in (statuses | theirs).values()) // 1024
        # The lesser of two readings, since a job may have grown while the processes were read.
        held_mib = min(_anonymous_mib(self.use), _anonymous_mib(self._cgroups.use(self._cgroup)))
        return max(0, summed_mib - held_mib)


def _anonymous_mib(use: Use | None) -> int:
    return use.rss_mib - use.shared_mib if use else 0


def _private_mib(files: Files, tree: Statuses) -> int:
    """The memory in this tree that no two processes can share."""
    # A child has inherited at most what its parent ever had.
    private_kib = 0
    for pid, status in tree.items() if len(tree) > 1 else ():
        parent = tree.get(status.parent)
        if parent is None or parent.peak_kib is None or status.anonymous_kib <= parent.peak_kib:
            continue
        # A worker that an init has adopted shares with its siblings what its dead parent had.
        if status.name == parent.name or ((stat := read_stat(files, pid)) and stat.has_own_program):
            private_kib += status.anonymous_kib - parent.peak_kib
    return private_kib // 1024


def _sum_of(
    statuses: Collection[Status], begun: bool, private_mib: int, repeated_mib: int | None, lazy_mib: int
) -> Use:
    anonymous_kib = shared_kib = swap_kib = locked_kib = largest_kib = largest_with_swap_kib = 0
    for status in statuses:
        anonymous_kib += status.anonymous_kib
        shared_kib += status.shared_kib
        swap_kib += status.swap_kib
        locked_kib += status.locked_kib
        rss_kib = status.anonymous_kib + status.shared_kib
        largest_kib = max(largest_kib, rss_kib)
        largest_with_swap_kib = max(largest_with_swap_kib, rss_kib + status.swap_kib)
    certain_mib = max(private_mib, largest_kib // 1024)
    if repeated_mib is not None:
        certain_mib = max(certain_mib, anonymous_kib // 1024 - repeated_mib)
    return Use(
        rss_mib=(anonymous_kib + shared_kib) // 1024,
        shared_mib=shared_kib // 1024,
        swap_mib=swap_kib // 1024,
        certain_mib=certain_mib,
        certain_with_swap_mib=max(certain_mib, largest_with_swap_kib // 1024),
        begun=begun,
        lazy_mib=min(lazy_mib, certain_mib),
        locked_mib=locked_kib // 1024,
    )
