"""Take a Sample: every probe, in the order that keeps their figures consistent."""

from __future__ import annotations

import attr

from hawkeye_mem.probes.clock import Clock
from hawkeye_mem.probes.htcondor.slot_list import Ask, JobQuestion, SlotList
from hawkeye_mem.probes.htcondor.starters import Starter, slots_of
from hawkeye_mem.probes.platform import Probes
from hawkeye_mem.probes.programs import DesktopMeter
from hawkeye_mem.probes.time_limit import TimeLimited
from hawkeye_mem.sample import Desktop, Memory, Published, Sample, Slot, Use

DESKTOP_MAX_AGE_S = 30
# A scan of every process is spread to this rate, about 0.05% of a core, while the age limit allows.
_SCANNED_PROCESSES_PER_S = 40

Jobs = dict[str, "Use | None"]


@attr.frozen
class _DesktopReading:
    desktop: Desktop | None
    steady_s: float
    outside_jobs_mib: int


class SampleReader:
    def __init__(
        self,
        machine: Probes,
        clock: Clock,
        ask: Ask | None,
        interval_s: float,
        patience_s: float,
        jobs: JobQuestion | None = None,
        infers_slots: bool = False,
    ) -> None:
        """`ask` is None where there is no startd. No probe delays a sample by more than `patience_s`.

        With `infers_slots`, the starters stand in for a startd that has never answered.
        """
        self._infers_slots = infers_slots
        self._starter_facts: dict[Starter, tuple[int, int | None]] = {}
        self._probes = machine
        self._clock = clock
        self._interval_s = interval_s
        self._slot_list = SlotList(ask, patience_s, jobs) if ask else None
        self._job_reading = TimeLimited(patience_s)
        self._desktop_reading = TimeLimited(patience_s)
        self._meter = DesktopMeter()
        self._reading: _DesktopReading | None = None

    @property
    def published(self) -> Published | None:
        return self._slot_list.published if self._slot_list else None

    def glance(self) -> Memory:
        return self._probes.memory(quick=True)

    def sample(self, ask_startd: bool = False, read_desktop: bool = False) -> Sample:
        # The time comes first, so any job that started before it has its starter found.
        time_s = self._clock.wall_s()
        starters = self._job_reading.run(self._probes.starters)
        if self._slot_list:
            self._slot_list.refresh(starters, self._clock.steady_s(), ask_startd)
        slots = _with_starters(self._slot_list.slots, starters) if self._slot_list else ()
        unasked = self._slot_list.refusal if self._slot_list and self._infers_slots else None
        if unasked:
            slots = None if starters is None else self._job_reading.run(lambda: self._inferred(starters))
            unasked = None if slots is None else unasked

        # Nothing slow may come between these two: memory that a job takes meanwhile is counted twice.
        memory = self._probes.memory()
        jobs = self._job_reading.run(lambda: self._measure(starters, slots))

        counters = self._probes.counters(self._clock.steady_s())
        desktop = self._desktop(_outside_jobs_mib(memory, jobs), memory, counters.steady_s, read_desktop)
        problems = (
            [self._slot_list.problem] if self._slot_list and self._slot_list.problem and not unasked else []
        )
        problems += self._probes.limits_passed()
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
            logins=self._probes.logins(),
            problems=tuple(problems),
            unasked=unasked,
        )

    def _inferred(self, starters: frozenset[Starter]) -> tuple[Slot, ...]:
        known = {starter: facts for starter, facts in self._starter_facts.items() if facts[1]}
        self._starter_facts = {
            each: known.get(each) or self._probes.start_and_size(each) for each in starters
        }
        return slots_of(self._starter_facts)

    def _measure(self, starters: frozenset[Starter] | None, slots: tuple[Slot, ...] | None) -> Jobs | None:
        if starters is not None:
            return self._probes.jobs(starters, {slot.name: slot.memory_mib for slot in slots or ()})
        return self._probes.unseen_jobs([slot.name for slot in slots if slot.running]) if slots else None

    def _desktop(self, outside_jobs_mib: int, memory: Memory, steady_s: float, force: bool) -> Desktop | None:
        def read() -> None:
            programs = self._probes.programs()
            desktop = None if programs is None else self._meter.add(programs, steady_s)
            self._reading = _DesktopReading(desktop, steady_s, outside_jobs_mib)

        if force or self._desktop_due(outside_jobs_mib, memory, steady_s):
            self._desktop_reading.run(read)
        reading = self._reading
        return reading.desktop if reading and steady_s - reading.steady_s <= DESKTOP_MAX_AGE_S else None

    def _desktop_due(self, outside_jobs_mib: int, memory: Memory, steady_s: float) -> bool:
        if self._reading is None:
            return True
        period_s = min(
            self._probes.scanned_processes / _SCANNED_PROCESSES_PER_S,
            DESKTOP_MAX_AGE_S - self._interval_s - 1,
        )
        # Whoever has just taken a twentieth of the machine must be named at once.
        moved = abs(outside_jobs_mib - self._reading.outside_jobs_mib) > (memory.total_mib or 0) / 20
        return moved or steady_s - self._reading.steady_s >= period_s


def _with_starters(
    slots: tuple[Slot, ...] | None, starters: frozenset[Starter] | None
) -> tuple[Slot, ...] | None:
    """A slot with a starter is running a job, whatever a late answer from the startd says."""
    if slots is None or not starters:
        return slots
    started = {starter.slot_name for starter in starters}
    return tuple(
        attr.evolve(slot, running=True) if slot.name in started and not slot.running else slot
        for slot in slots
    )


def _outside_jobs_mib(memory: Memory, jobs: Jobs | None) -> int:
    jobs_mib = sum(use.certain_mib for use in (jobs or {}).values() if use)
    return (memory.anonymous_mib or 0) + memory.shared_mib - jobs_mib
