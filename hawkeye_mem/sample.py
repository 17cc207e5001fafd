"""What the probes hand to the decisions. None always means "could not be measured"."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import NamedTuple

import attr

# A table of this many slots still fits the startd's limit of 64 KiB for a line.
MAX_SLOTS = 4096


@attr.frozen
class Memory:
    """The machine's memory at one instant."""

    total_mib: int | None = None
    free_mib: int | None = None
    reported_available_mib: int | None = None
    min_free_mib: int = 0
    cache_mib: int = 0  # file cache and reclaimable slab; tmpfs is not cache
    anonymous_mib: int | None = None
    shared_mib: int = 0
    huge_pages_mib: int = 0
    kernel_mib: int = 0
    zfs_mib: int = 0
    zfs_reclaimable_mib: int = 0
    swap_total_mib: int | None = None
    swap_used_mib: int | None = None
    # The next three are None where no such limit applies. A limit with no room could not be measured.
    commit_room_mib: int | None = None
    cgroup_limit_mib: int | None = None
    cgroup_room_mib: int | None = None
    cut_short: bool = False  # the kernel's list ended early, so a missing figure must not be estimated
    tightest_cgroup: str | None = None  # the one whose limit leaves cgroup_room_mib
    # Of the NUMA nodes to which a cpuset confines the jobs; None where they may use all.
    numa_total_mib: int | None = None
    numa_room_mib: int | None = None
    lazy_mib: int = 0  # anonymous pages that their programs have allowed the kernel to drop
    # The swap that frees RAM, as far as the jobs' cgroups may use it.
    disk_swap_mib: int = 0
    disk_swap_free_mib: int = 0
    zram_mib: int = 0
    avoids_swap: bool = False  # vm.swappiness is 0
    has_cgroup_v1: bool = False

    @property
    def capacity_mib(self) -> int | None:
        """RAM, or the jobs' cgroup limit or NUMA nodes where that is less."""
        if not self.total_mib:
            return self.total_mib
        return min(filter(None, (self.total_mib, self.cgroup_limit_mib, self.numa_total_mib)))

    @property
    def unaccounted_mib(self) -> int | None:
        """RAM that no field shows, as a balloon or a GPU driver holds it. Negative if the fields overlap."""
        if self.total_mib is None or self.free_mib is None or self.anonymous_mib is None:
            return None
        held_mib = self.anonymous_mib + self.shared_mib + self.huge_pages_mib + self.kernel_mib + self.zfs_mib
        return self.total_mib - self.free_mib - self.cache_mib - held_mib


@attr.frozen
class Counters:
    """The kernel's running totals. Only their differences mean anything."""

    steady_s: float
    swapped_in_mib: float | None = None
    swapped_out_mib: float | None = None
    reread_mib: float | None = None  # file cache that was dropped and then needed again
    scanned_mib: float | None = None  # machine-wide reclaim; a cgroup at its own limit adds nothing
    stalled_s: float | None = None
    oom_kills: int | None = None  # these include kills at a cgroup's own limit
    limit_ooms: int | None = None  # times that a cgroup ran out at its own limit
    allocation_stalls: int | None = None  # times that a process found no free page on the machine
    all_stalled_s: float | None = None  # time in which every task waited for memory
    # The same totals for the tightest cgroup, since reclaim at its limit is in none of the machine's.
    inside: Counters | None = None
    cgroup: str | None = None  # whose these are; None for the machine's
    limit_hits: int | None = None  # times that this cgroup itself had to give pages up


@attr.frozen
class Use:
    """One job's memory, without file cache."""

    rss_mib: int
    shared_mib: int  # the part of rss_mib that is tmpfs or shared memory
    swap_mib: int | None
    # What the job has for certain. Without a cgroup, rss_mib may count a page once per process.
    certain_mib: int
    certain_with_swap_mib: int
    exact: bool = False  # measured by the job's own cgroup
    begun: bool = True  # false while HTCondor moves the job's files, and no program of its own runs
    lazy_mib: int = 0  # the part of rss_mib that also counts as available, until the job writes to it again
    limit_mib: int | None = None  # of its cgroup, on RAM alone
    may_swap: bool = True
    in_engine: bool = False  # Docker or Podman runs the job, and sets its limits
    locked_mib: int = 0  # the part of rss_mib that cannot go to swap

    @property
    def taken_mib(self) -> int:
        """The memory that the job certainly holds, without the pages that it has lazily freed."""
        return self.certain_mib - self.lazy_mib

    @property
    def whole_mib(self) -> int:
        """The same as taken_mib, plus the job's swap."""
        return self.certain_with_swap_mib - self.lazy_mib


@attr.frozen
class Desktop:
    """The memory and load of people's own programs."""

    memory_mib: int
    shared_mib: int  # the part of memory_mib that is shared memory
    load_cores: float | None


@attr.frozen
class Logins:
    has_desktop: bool | None = None
    user_count: int | None = None


class Kind(enum.Enum):
    STATIC = "Static"
    PARTITIONABLE = "Partitionable"
    DYNAMIC = "Dynamic"


@attr.frozen
class JobFacts:
    """What the startd knows from a job's own ad."""

    request_mib: int | None
    parallel: bool = False
    can_run_again: bool = True  # see base/reruns.py
    earlier_runs: int = 0  # that lost their work, on any node
    next_request_mib: int | None = None  # after an eviction, where the request is an expression
    is_timed: bool = False  # within a day, a limit on its run time would end it
    can_pause: bool = True
    gpus: int = 0
    nice: bool = False
    interactive: bool = False
    checkpoint_s: int | None = None  # when it last saved its work, in Unix time
    evict_rank: float = 0  # HAWKEYE_MEM_EVICT_RANK
    may_lend: bool = True  # HAWKEYE_MEM_LEND_FROM
    bad_knobs: tuple[str, ...] = ()  # those of these two that give an error for it


_ORDINARY_JOB = JobFacts(None)


@attr.frozen
class Slot:
    """What the startd says about one slot."""

    name: str  # slot1_2, without the host
    kind: Kind
    slot_id: int  # a dynamic slot has its parent's
    memory_mib: int  # on a partitionable slot, what is still unclaimed; negative once lent memory is claimed
    total_mib: int  # its stock size
    state: str = "Unclaimed"
    running: bool = False
    dynamic_id: int = 0
    backfill: bool = False
    job_id: str | None = None
    job_start_s: int | None = None
    request_mib: int | None = None
    keyboard_idle_s: int | None = None
    has_recheck: bool | None = None
    draining: bool = False
    closed: bool = False  # it takes no job at all, as in a plain drain or a shutdown
    cpus: int | None = None  # on a partitionable slot, those that are still unclaimed
    job: JobFacts | None = None
    raised_mib: int | None = None  # under a MEMORY that is raised for lending: the most that claims can have
    start_is_false: bool = False  # with no job to look at. It may refuse every job, or take only special ones
    type_id: int | None = None  # the n of SLOT_TYPE_n
    holds_data: bool = False  # its starter runs no job, and holds the common input files of other jobs
    is_suspended: bool = False
    site_suspends: bool = False  # the site's own SUSPEND is true. This is known only around a pause of ours

    @property
    def asked_mib(self) -> int | None:
        """The request of the slot's job, and at most the slot's Memory. None if it is unknown."""
        if self.kind is Kind.DYNAMIC:
            return self.memory_mib
        request_mib = self.job.request_mib if self.job and self.request_mib is None else self.request_mib
        return None if request_mib is None else min(request_mib, self.memory_mib)

    @property
    def job_facts(self) -> JobFacts:
        """The facts about the slot's job. If its ad is unknown, those of an ordinary job."""
        return self.job or _ORDINARY_JOB

    @property
    def runs_once(self) -> bool:
        """Whether an eviction would be the end of the slot's job."""
        return not self.job_facts.can_run_again

    @property
    def keeps_request(self) -> bool:
        """Whether the slot's job lends nothing, so that its whole request is set aside."""
        return self.runs_once or not self.job_facts.may_lend

    @property
    def is_stuck_suspended(self) -> bool:
        """Whether it is suspended, although the site's policy does not ask for that."""
        return self.is_suspended and not self.site_suspends

    @property
    def is_unmatchable(self) -> bool:
        return self.state in ("Owner", "Drained")

    @property
    def lacks_recheck(self) -> bool:
        return self.has_recheck is False and not self.closed

    @property
    def claimed(self) -> bool:
        return self.kind is not Kind.PARTITIONABLE and (
            self.kind is Kind.DYNAMIC or self.running or self.state in ("Claimed", "Preempting")
        )


@attr.frozen
class Published:
    """What a sampler last told the startd, while that is still fresh."""

    rooms_mib: Mapping[str, int]
    starved: bool | None
    reason: str
    since_s: int | None
    version: str | None = None
    lent_mib: int | None = None
    evictions: int | None = None
    unasked: bool = False  # that sampler cannot ask the startd
    wakes: bool = False  # it makes the startd evict at once
    closing: bool = False  # for `hawkeye-mem restart`
    fault: str = ""
    paused_jobs: int = 0


class Turn(NamedTuple):
    """A startd's part in a shortage of its host."""

    place: int = 0  # the highest goes first
    frees_mib: int = 0  # with all the jobs that it would evict
    is_settling: bool = False  # it has just named a job, which the host's rates do not show yet


class Share(NamedTuple):
    """What a sampler tells those of the other startds on its host."""

    limit: str  # the name of what bounds its jobs. Only startds under the same limit share it
    available_mib: int  # under that limit, at its sample
    set_aside_mib: int  # for its jobs, and not yet used
    wanted_mib: int  # what its slots could take on top of that
    taken_mib: int  # what it has set aside, with its slots' room
    turn: Turn = Turn()


@attr.frozen
class Sample:
    """Everything that is known about the node at one instant."""

    time_s: int | None
    memory: Memory
    counters: Counters
    has_startd: bool = False
    slots: tuple[Slot, ...] | None = ()
    jobs: Mapping[str, Use | None] | None = attr.Factory(dict)  # by slot name
    desktop: Desktop | None = None
    logins: Logins = Logins()
    problems: tuple[str, ...] = ()
    # Why the startd cannot be asked. `slots` then has only those with a starter, and 0 for an unknown size.
    unasked: str | None = None
    neighbours: tuple[Share, ...] = ()
    is_closing: bool = False  # `hawkeye-mem restart` waits for the last job
    slots_age_s: float = 0  # since the startd was last asked about every slot

    @property
    def asked_steady_s(self) -> float:
        return self.counters.steady_s - self.slots_age_s

    @property
    def uses(self) -> list[Use]:
        """The use of each job that could be measured."""
        return [use for use in (self.jobs or {}).values() if use]

    def use_of(self, slot: Slot) -> Use | None:
        return self.jobs.get(slot.name) if self.jobs else None
