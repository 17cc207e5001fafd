"""The modelled kernel and startd: claims, the jobs in them, and the samples that the probes would take."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

import attr

from hawkeye_mem.sample import Counters, JobFacts, Kind, Logins, Memory, Sample, Slot, Use
from hawkeye_mem.simulation import paging
from hawkeye_mem.simulation.jobs import Job
from hawkeye_mem.simulation.machine import START_S, Machine, Owner

EPOCH_S = 1_800_000_000


class Queued(NamedTuple):
    number: int
    job: Job
    earlier_runs: int = 0


@attr.define(eq=False)
class Claim:
    slot: Slot
    queued: Queued
    claimed_s: int
    start_s: int
    steps_taken: int = -1  # of the job's curve; -1 until it starts
    used_mib: int = 0
    peak_mib: int = 0
    swapped_mib: int = 0
    is_paused: bool = False
    halted_s: int | None = None  # since when it makes no progress: it is paused, or waits for pages
    delay_s: int = 0  # all such times that are over
    plan: int = 0  # its entry in the agenda that counts


class Node:
    """A modelled node. It gives the sampler its samples, as the probes do on a real machine."""

    published = None

    def __init__(self, machine: Machine, memory_factor: float, switches: Collection[str] = ()) -> None:
        lends = "overcommit" in switches
        self._machine = machine
        self._swap_mib = machine.swap_mib if "pause" in switches else 0
        self._swapped_mib = 0
        self._is_halting = False  # some job
        self.is_paging = False  # so each second must be modelled
        self._dynamic_ids, self._order = itertools.count(1), itertools.count()
        self._agenda: list[tuple[int, int, Claim]] = []  # each claim's next change
        self._jobs_mib = 0
        self.now_s = 0
        self.owner = Owner(0, 0)
        self.claims: dict[str, Claim] = {}
        kind = Kind.STATIC if machine.static_slots else Kind.PARTITIONABLE
        slot_mib = machine.slot_mib(1 if lends else memory_factor)
        raised_mib = machine.slot_mib(memory_factor) if lends and not machine.static_slots else None
        self._slots = {
            number: Slot(
                f"slot{number}",
                kind,
                number,
                slot_mib,
                slot_mib,
                cpus=machine.slot_cores,
                raised_mib=raised_mib,
            )
            for number in range(1, (machine.static_slots or 1) + 1)
        }

    @property
    def available_mib(self) -> int:
        return (
            self._machine.ram_mib
            - self._machine.system_mib
            - self.owner.mib
            - self._jobs_mib
            + self._swapped_mib
        )

    def free_slots(self) -> list[Slot]:
        return [slot for slot in self._slots.values() if slot.name not in self.claims]

    def glance(self) -> Memory:
        mib = max(0, self.available_mib)
        free_mib = self._swap_mib - self._swapped_mib
        return Memory(
            self._machine.ram_mib,
            mib,
            mib,
            swap_used_mib=self._swapped_mib,
            disk_swap_mib=self._swap_mib,
            disk_swap_free_mib=free_mib,
        )

    def expire_slots(self) -> bool:
        return False

    def sample(self, *, read_desktop: bool = False) -> Sample:
        return Sample(
            time_s=EPOCH_S + self.now_s,
            memory=self.glance(),
            counters=Counters(self.now_s),
            has_startd=True,
            slots=(*self.free_slots(), *(claim.slot for claim in self.claims.values())),
            jobs={name: _use(claim) for name, claim in self.claims.items() if claim.slot.running},
            logins=Logins(True, int(self.owner.logged_in)),
        )

    def claim(self, slot: Slot, queued: Queued) -> None:
        if slot.kind is Kind.PARTITIONABLE:
            number, mib, cpus = next(self._dynamic_ids), queued.job.request_mib, queued.job.cpus
            slot = Slot(f"slot1_{number}", Kind.DYNAMIC, 1, mib, mib, dynamic_id=number, cpus=cpus)
            self._resize_parent(-mib, -cpus)
        self.activate(slot, queued, claimed_s=self.now_s)

    def activate(self, slot: Slot, queued: Queued, claimed_s: int) -> None:
        idle = attr.evolve(slot, state="Claimed", running=False, job_id=None, job_start_s=None, job=None)
        claim = self.claims[slot.name] = Claim(idle, queued, claimed_s, self.now_s + START_S)
        self._plan(claim, claim.start_s)

    def end_job(self, claim: Claim) -> None:
        """End the claim's job. The caller must then activate the slot again, or release it."""
        self._jobs_mib -= claim.used_mib
        self._swapped_mib -= claim.swapped_mib
        claim.plan = -1
        del self.claims[claim.slot.name]

    def release(self, slot: Slot) -> None:
        if slot.kind is Kind.DYNAMIC:
            self._resize_parent(slot.memory_mib, slot.cpus or 0)

    def next_change_s(self) -> int | None:
        return self._agenda[0][0] if self._agenda else None

    def advance(self) -> Iterator[Claim]:
        """Let each job do what is due now. Yields those that have finished, or passed their limit."""
        while self._agenda and self._agenda[0][0] <= self.now_s:
            _, plan, claim = heapq.heappop(self._agenda)
            if plan != claim.plan:
                continue
            if not self._step(claim):
                yield claim
            elif self._swap_mib and self.available_mib < 0:
                self._overflow([claim])

    def page(self, paused: Collection[str]) -> None:
        """One second of the kernel's work. `paused` has the slots that the startd has suspended."""
        if not self._swap_mib or not (paused or self._is_halting or self.available_mib < 0):
            return
        claims = list(self.claims.values())
        self._overflow(claims[::-1])
        for claim in claims:
            claim.is_paused = claim.slot.name in paused
        is_thrashing = paging.page_in(claims, self.available_mib, self._machine.swap_mib_per_s)
        self._swapped_mib = sum(claim.swapped_mib for claim in claims)
        self.is_paging = any(claim.swapped_mib and not claim.is_paused for claim in claims)
        for claim in claims:
            self._halt(
                claim, claim.slot.running and (is_thrashing or claim.is_paused or claim.swapped_mib > 0)
            )
        self._is_halting = any(claim.halted_s is not None for claim in claims)

    def _overflow(self, claims: list[Claim]) -> None:
        mib = max(0, min(-self.available_mib, self._swap_mib - self._swapped_mib))
        self._swapped_mib += paging.page_out(claims, mib)
        self._is_halting = True

    def _halt(self, claim: Claim, halts: bool) -> None:
        if halts and claim.halted_s is None:
            claim.halted_s, claim.plan = self.now_s, -1
        elif not halts and claim.halted_s is not None:
            claim.delay_s += self.now_s - claim.halted_s
            claim.halted_s = None
            self._plan_next(claim)

    def coast(self, until_s: float, plenty_mib: float) -> None:
        """Pass over the changes that no policy acts on: below a job's own peak, with plenty available."""
        agenda, spare_mib = self._agenda, self.available_mib - plenty_mib
        while agenda and agenda[0][0] < until_s and spare_mib > 0:
            _, plan, claim = agenda[0]
            uses_mib, step = claim.queued.job.uses_mib, claim.steps_taken
            if not 0 <= step < len(uses_mib) or plan != claim.plan:
                return
            spare_mib -= uses_mib[step] - claim.used_mib
            if spare_mib <= 0 or uses_mib[step] > claim.peak_mib:
                return
            heapq.heappop(agenda)
            self._step(claim)

    def _step(self, claim: Claim) -> bool:
        """Whether the job runs on."""
        number, job, earlier_runs = claim.queued
        if claim.steps_taken == len(job.times_s):
            return False
        if claim.steps_taken < 0:
            facts = JobFacts(job.request_mib, earlier_runs=earlier_runs)
            started = {"job_id": str(number), "job_start_s": EPOCH_S + self.now_s, "job": facts}
            claim.slot = attr.evolve(claim.slot, running=True, **started)  # type: ignore[arg-type]
        else:
            mib = job.uses_mib[claim.steps_taken]
            if mib > claim.slot.memory_mib:
                return False
            self._jobs_mib += mib - claim.used_mib
            claim.used_mib, claim.peak_mib = mib, max(mib, claim.peak_mib)
        claim.steps_taken += 1
        self._plan_next(claim)
        return True

    def _plan_next(self, claim: Claim) -> None:
        job = claim.queued.job
        after_s = job.run_s if claim.steps_taken == len(job.times_s) else job.times_s[claim.steps_taken]
        self._plan(claim, claim.start_s + claim.delay_s + after_s)

    def _plan(self, claim: Claim, at_s: int) -> None:
        claim.plan = next(self._order)
        heapq.heappush(self._agenda, (at_s, claim.plan, claim))

    def _resize_parent(self, by_mib: int, by_cpus: int) -> None:
        parent = self._slots[1]
        self._slots[1] = attr.evolve(
            parent, memory_mib=parent.memory_mib + by_mib, cpus=(parent.cpus or 0) + by_cpus
        )


def _use(claim: Claim) -> Use:
    mib = claim.used_mib - claim.swapped_mib
    return Use(mib, 0, claim.swapped_mib, mib, claim.used_mib, exact=True)
