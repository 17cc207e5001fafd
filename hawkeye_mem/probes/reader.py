"""Take a Sample: every probe, in the order that keeps their figures consistent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from hawkeye_mem.probes.clock import Clock
from hawkeye_mem.probes.htcondor.slot_list import SlotList
from hawkeye_mem.probes.htcondor.starters import Starter, slots_of
from hawkeye_mem.probes.programs import DesktopMeter, Scan
from hawkeye_mem.probes.time_limit import TimeLimited
from hawkeye_mem.sample import Counters, Logins, Memory, Published, Sample, Slot, Use


class Probes(Protocol):
    """What each platform provides."""

    def memory(self, quick: bool = False) -> Memory:
        """The machine's memory. With `quick`, the limits may be those of the last reading."""

    def counters(self, steady_s: float, tightest_cgroup: str | None) -> Counters: ...

    def starters(self) -> frozenset[Starter] | None:
        """The startd's starters. None if they cannot be seen."""

    def jobs(self, slots: Sequence[Slot]) -> dict[str, Use | None] | None:
        """By slot name, the jobs of the starters that were last found."""

    def start_and_size(self, starter: Starter) -> tuple[int, int | None]:
        """The starter's start in Unix time, and its slot's Memory. Used when the startd cannot be asked."""

    def logins(self) -> Logins: ...

    def programs(self) -> Scan:
        """The programs of ordinary accounts, and of the people that `logins` last found."""

    def limits_passed(self) -> list[str]:
        """Why the last readings left something unknown, where our own limits are the cause."""


class SampleReader:
    def __init__(
        self, probes: Probes, clock: Clock, slot_list: SlotList | None, interval_s: float, patience_s: float
    ) -> None:
        """`slot_list` is None without a startd. No probe delays a sample by much more than `patience_s`."""
        self._probes = probes
        self._clock = clock
        self._slot_list = slot_list
        # A machine that pages hard is slow to answer, and that is when the jobs' sizes matter most.
        self._job_reading = TimeLimited(max(patience_s, interval_s / 2))
        self._desktop = DesktopMeter(probes.programs, interval_s, patience_s)

    @property
    def published(self) -> Published | None:
        return self._slot_list.published if self._slot_list else None

    def glance(self) -> Memory:
        return self._probes.memory(quick=True)

    def expire_slots(self) -> bool:
        return self._slot_list is not None and self._slot_list.expire(self._clock.steady_s())

    def sample(self, *, read_desktop: bool = False) -> Sample:
        # The time comes first, so any job that started before it has its starter found.
        time_s = self._clock.wall_s()
        starters = self._job_reading.run(self._probes.starters)
        # Read before the slots, since a late answer can arrive at any moment.
        asked_s = self._slot_list.all_asked_s if self._slot_list else 0
        slots, problem, unasked = self._slots(starters)

        # Nothing slow may come between these two: memory that a job takes meanwhile is counted twice.
        memory = self._probes.memory()
        jobs = self._job_reading.run(lambda: self._probes.jobs(slots or ()))

        counters = self._probes.counters(self._clock.steady_s(), memory.tightest_cgroup)
        logins = self._probes.logins()
        jobs_mib = sum(use.certain_mib for use in (jobs or {}).values() if use)
        desktop = self._desktop.reading(memory, jobs_mib, counters.steady_s, force=read_desktop)
        problems = ([problem] if problem else []) + self._probes.limits_passed()
        if self._job_reading.late:
            problems.append("reading the jobs' processes is blocked")
        return Sample(
            time_s=time_s,
            memory=memory,
            counters=counters,
            has_startd=self._slot_list is not None,
            slots=slots,
            jobs=jobs,
            desktop=desktop,
            logins=logins,
            problems=tuple(problems),
            unasked=unasked,
            slots_age_s=counters.steady_s - asked_s,
        )

    def _slots(
        self, starters: frozenset[Starter] | None
    ) -> tuple[tuple[Slot, ...] | None, str | None, str | None]:
        """The slots, why they are unknown, and why the starters have to stand in for the startd."""
        slot_list, facts_of = self._slot_list, self._probes.start_and_size
        if slot_list is None:
            return (), None, None
        slots = slot_list.current(starters, self._clock.steady_s())
        if slot_list.refusal and slot_list.may_be_inferred and starters is not None:
            facts = self._job_reading.run(lambda: {starter: facts_of(starter) for starter in starters})
            if facts is not None:
                return slots_of(facts), None, slot_list.refusal
        return slots, slot_list.problem, None
