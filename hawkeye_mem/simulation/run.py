"""Run a queue through one node under one policy, skipping the seconds in which nothing happens."""

from __future__ import annotations

import collections
import enum
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.sample import Slot
from hawkeye_mem.settings import Settings
from hawkeye_mem.simulation.jobs import Job
from hawkeye_mem.simulation.machine import END_S, Machine
from hawkeye_mem.simulation.node import Claim, Node, Queued
from hawkeye_mem.simulation.policies import Policy

LOOK_AHEAD = 20  # jobs that a schedd offers in one cycle
MOST_EVICTIONS = 50  # an owner who keeps coming back can make a long job endless
_LONGEST_WAIT_S = 7 * 86400  # with nothing running


class End(enum.Enum):
    FINISHED = "finished"
    KILLED = "killed"  # by the kernel, for the machine's sake
    OVER_LIMIT = "over_limit"
    EVICTED = "evicted"
    GIVEN_UP = "given_up"  # evicted too often
    RUNNING = "running"  # when the time was up


class Run(NamedTuple):
    queued: Queued
    start_s: int
    end_s: int
    end: End
    waited_s: int = 0  # paused, or for its pages


class Simulation:
    def __init__(self, jobs: Sequence[Job], machine: Machine, policy: Policy, settings: Settings) -> None:
        self._machine = machine
        self._polling_s = settings.site.polling_s
        self._owner = iter(machine.owner())
        self._next_owner = next(self._owner, None)
        self._node = Node(machine, policy.memory_factor, policy.switches)
        self._gate = policy.gate(self._node, settings, max((job.request_mib for job in jobs), default=0))
        most_mib = self._gate.most_mib(machine.ram_mib - machine.system_mib)
        self._queue = collections.deque(
            Queued(*pair) for pair in enumerate(jobs) if pair[1].request_mib <= most_mib
        )
        self._evicting: dict[tuple[str, int], int] = {}  # when each victim's memory is free
        self._paused: set[str] = set()  # as the startd has it, which acts a second after the sampler
        self._may_match = True
        self._runs: list[Run] = []

    def run(self, until_s: float = math.inf) -> list[Run]:
        """Every run of every job, in the order of their ends."""
        node, busy_s = self._node, 0
        while (self._queue or node.claims) and node.now_s < until_s and node.now_s - busy_s < _LONGEST_WAIT_S:
            self._second()
            next_s = min(self._next_s(), until_s, node.now_s + _LONGEST_WAIT_S)
            node.coast(next_s, self._gate.plenty_mib)
            next_s = min(next_s, node.next_change_s() or math.inf)
            self._gate.catch_up(int(next_s) - 1)
            busy_s, node.now_s = int(next_s) if node.claims else busy_s, int(next_s)
        still = [Run(each.queued, each.start_s, node.now_s, End.RUNNING) for each in node.claims.values()]
        return self._runs + still

    def _second(self) -> None:
        node = self._node
        changed = node.next_change_s() == node.now_s
        while self._next_owner and self._next_owner.at_s <= node.now_s:
            node.owner, self._next_owner, changed = self._next_owner, next(self._owner, None), True
        for claim in node.advance():
            is_done = claim.steps_taken == len(claim.queued.job.times_s)
            self._end(claim, End.FINISHED if is_done else End.OVER_LIMIT)
        changed |= node.is_paging or self._paused != set(self._gate.paused())
        self._paused = set(self._gate.paused())
        node.page(self._paused)
        # The kernel comes before an eviction that lands in the same second.
        while node.available_mib < 0 and any(claim.used_mib for claim in node.claims.values()):
            self._end(max(node.claims.values(), key=lambda claim: claim.used_mib), End.KILLED)
        changed |= self._land_evictions()

        self._may_match |= self._gate.look(changed)
        for victim in self._gate.victims():
            next_poll_s = (node.now_s // self._polling_s + 1) * self._polling_s
            self._evicting.setdefault(victim, next_poll_s + END_S)
        if self._may_match and node.now_s % self._machine.negotiation_s == 0:
            self._may_match = self._negotiate()
            if self._may_match:
                self._gate.look(changed=True)

    def _next_s(self) -> float:
        """The next second at which anything but a job acts."""
        node, cycle_s = self._node, self._machine.negotiation_s
        return min(
            node.now_s + 1 if node.is_paging or self._paused != set(self._gate.paused()) else math.inf,
            self._gate.next_look_s(),
            self._next_owner.at_s if self._next_owner else math.inf,
            (node.now_s // cycle_s + 1) * cycle_s if self._may_match and self._queue else math.inf,
            min(self._evicting.values(), default=math.inf),
        )

    def _land_evictions(self) -> bool:
        due = [victim for victim, at_s in self._evicting.items() if at_s <= self._node.now_s]
        for name, start_s in due:
            del self._evicting[name, start_s]
            claim = self._node.claims.get(name)
            if claim and claim.start_s == start_s:
                gives_up = claim.queued.earlier_runs + 1 >= MOST_EVICTIONS
                self._end(claim, End.GIVEN_UP if gives_up else End.EVICTED)
        return bool(due)

    def _end(self, claim: Claim, end: End) -> None:
        now_s = self._node.now_s
        waited_s = claim.delay_s + now_s - (claim.halted_s or now_s)
        self._runs.append(Run(claim.queued, claim.start_s, now_s, end, waited_s))
        self._node.end_job(claim)
        if end is End.EVICTED:
            # In a pool it starts again on some node, and this one gets a job that another has evicted.
            self._queue.appendleft(claim.queued._replace(earlier_runs=claim.queued.earlier_runs + 1))
        successor = self._successor(claim) if end is End.FINISHED else None
        if successor:
            self._queue.remove(successor)
            self._node.activate(claim.slot, successor, claim.claimed_s)
        else:
            self._node.release(claim.slot)

    def _successor(self, claim: Claim) -> Queued | None:
        """The claim's next job: the first in the queue that fits its slot.

        No negotiation is needed for it.
        """
        slot = claim.slot
        if self._node.now_s - claim.claimed_s >= self._machine.claim_life_s:
            return None
        for queued in itertools.islice(self._queue, LOOK_AHEAD):
            if queued.job.request_mib <= slot.memory_mib and queued.job.cpus <= (slot.cpus or 0):
                return queued if queued.job.request_mib <= self._gate.accepted_mib(slot) else None
        return None

    def _negotiate(self) -> bool:
        """Whether any job got a slot."""
        passed_over: list[Queued] = []
        queued_before, rooms = len(self._queue), self._rooms()
        while self._queue and len(passed_over) < LOOK_AHEAD and rooms:
            queued = self._queue.popleft()
            job = queued.job
            fitting = [slot for slot, mib in rooms if job.request_mib <= mib and job.cpus <= (slot.cpus or 0)]
            if fitting:
                self._node.claim(fitting[0], queued)
                rooms = self._rooms()
            else:
                passed_over.append(queued)
        self._queue.extendleft(reversed(passed_over))
        return len(self._queue) < queued_before

    def _rooms(self) -> list[tuple[Slot, int]]:
        """The free slots, each with the largest request that both the negotiator and START would let in."""
        gate, slots = self._gate, self._node.free_slots()
        return [(slot, min(gate.advertised_mib(slot), gate.accepted_mib(slot))) for slot in slots]
