"""What the sampler has concluded from one sample."""

from __future__ import annotations

import functools
from collections.abc import Mapping

import attr

from hawkeye_mem.base.text import counted
from hawkeye_mem.decisions.eviction import pauses
from hawkeye_mem.decisions.eviction.evictions import Evictions
from hawkeye_mem.decisions.eviction.naming import Victim
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.health.pressure import Pressure
from hawkeye_mem.decisions.health.starvation import Health
from hawkeye_mem.decisions.jobs.account import Account
from hawkeye_mem.decisions.room import stock
from hawkeye_mem.decisions.room.admission import Rooms
from hawkeye_mem.decisions.room.budget import Budget
from hawkeye_mem.decisions.room.empty_node import Exemption
from hawkeye_mem.decisions.room.lending import NOTHING_LENT, Lending
from hawkeye_mem.decisions.room.set_aside import Demand
from hawkeye_mem.decisions.room.swap import lack_for_pauses
from hawkeye_mem.sample import Sample, Share, Slot
from hawkeye_mem.settings import Settings

LOST_RECHECK = "START has lost the re-check: a later configuration file replaces it"
CANNOT_LEND = "HAWKEYE_MEM_OVERCOMMIT lends nothing: it needs condor_status -direct"
CANNOT_RANK = "HAWKEYE_MEM_EVICT_RANK does not work: it needs condor_status -direct"


@attr.frozen(slots=False)
class Report:
    sample: Sample
    settings: Settings
    pressure: Pressure
    evictions: Evictions
    health: Health | None = None  # None where the machine's memory cannot be read
    ceiling_mib: int | None = None
    demands: tuple[Demand, ...] = ()  # empty where the slots are unknown too
    lending: Lending = NOTHING_LENT
    rooms: Rooms | None = None
    budget: Budget | None = None  # in place of the rooms, where the startd cannot be asked
    share: Share | None = None  # for the other startds of this host
    situation: Situation | None = None  # what the rules of eviction were given
    account: Account | None = None
    exemption: Exemption | None = None  # only while the node enforces
    recent_shares_mib: Mapping[int, int] = attr.Factory(dict)  # the larger of this ad's and the last ad's

    @property
    def starved(self) -> bool | None:
        return self.health.starvation.starved if self.health else None

    @property
    def problems(self) -> tuple[str, ...]:
        return (*self.faults, *self.broken_policies)

    @functools.cached_property
    def faults(self) -> tuple[str, ...]:
        unread = () if self.health else ("the machine's memory cannot be read",)
        bad_knobs = sorted({knob for slot in self.sample.slots or () for knob in slot.job_facts.bad_knobs})
        ignored = (f"{knob} is ignored for some job: it gives an error or text" for knob in bad_knobs)
        return (*unread, *self.settings.problems, *ignored, *self.sample.problems)

    @functools.cached_property
    def broken_policies(self) -> tuple[str, ...]:
        """Why a policy that is switched on does not work. The ad's own expressions watch for a drain."""
        lost = any(slot.lacks_recheck and not slot.draining for slot in self.sample.slots or ())
        broken_policies = [LOST_RECHECK] if lost else []
        if self.settings.site.unread:
            broken_policies.append("every policy is off, since the knobs cannot be read")
        if self.settings.lends and self.sample.unasked:
            broken_policies.append(CANNOT_LEND)
        if self.settings.evicts and self.sample.unasked and self.settings.knobs.evict_rank != "0":
            broken_policies.append(CANNOT_RANK)
        if self.settings.pauses and (lack := lack_for_pauses(self.sample)):
            broken_policies.append(f"HAWKEYE_MEM_PAUSE evicts instead, since {lack}")
        if frozen := self.frozen_slots:
            broken_policies.append(
                f"the job in {frozen[0]} was resumed, and stays suspended: use condor_continue"
            )
        return (*broken_policies, *map(str, self.settings.site.broken_policies))

    @property
    def enforcing(self) -> bool:
        """Whether every job needs room to start, even a job that does not ask for room."""
        # An evicted job must not come straight back to a node that still lacks room.
        is_wary = self.settings.evicts and self.evictions.wariness is not None
        return (
            self.settings.knobs.enforces or is_wary or bool(self.evictions.paused) or self.sample.is_closing
        )

    def enforces_on(self, slot: Slot) -> bool:
        """Whether a job needs room to start in this slot. ad/room.py says the same to the startd."""
        if self.exemption is None or not self.exemption.applies_now:
            return self.enforcing
        return (self.room_mib(slot) or 0) < self.exemption.all_room_mib

    @property
    def frozen_slots(self) -> list[str]:
        """The slots whose jobs we resumed in vain, and may not evict."""
        return pauses.frozen(self.evictions.pauses, self.situation) if self.situation else []

    @property
    def longest_pause(self) -> Victim | None:
        victims = (pause.victim for pause in self.evictions.paused.values())
        return min(victims, key=lambda victim: victim.named_steady_s, default=None)

    @property
    def paused_since_s(self) -> int:
        if self.longest_pause is None or self.sample.time_s is None:
            return 0
        return self.sample.time_s - round(self.sample.counters.steady_s - self.longest_pause.named_steady_s)

    @property
    def lends(self) -> bool:
        return stock.lends(self.sample, self.settings)

    @property
    def needs_restart(self) -> bool:
        return stock.awaits_raise(self.sample, self.settings)

    @property
    def lent_mib(self) -> int | None:
        if not self.lends:
            return 0
        return None if self.rooms is None else sum(demand.lent_mib for demand in self.demands)

    @property
    def reason(self) -> str:
        starvation = [self.health.starvation.reason] if self.health else []
        parts = [*starvation, *self.problems] if self.starved else [*self.problems, *starvation]
        if self.longest_pause:
            jobs = counted(len(self.evictions.paused), "job")
            parts.insert(0, f"{jobs} paused, the first when {self.longest_pause.reason}")
        if self.sample.is_closing:
            parts.insert(0, "closed until its last job ends, for hawkeye-mem restart")
        if self.sample.unasked:
            parts.append(f"room is worked out without asking the startd: {self.sample.unasked}")
        return "; ".join(parts)

    def room_mib(self, slot: Slot | None) -> int | None:
        """The slot's AvailMemPerSlot. Without a slot, the most that one job could get on this machine now."""
        if self.starved:
            return 0
        if not self.sample.has_startd:
            return max(0, self.health.usable_mib) if self.health else None
        if self.rooms is None:
            return None
        slots = [slot] if slot else [slot for slot in self.sample.slots or () if not slot.claimed]
        return max(map(self.rooms.room_mib, slots), default=0)

    @property
    def hold_factor(self) -> float | None:
        """The multiple of its slot's Memory at which a job is held, for its RAM plus swap. None for never."""
        is_evading = any(map(self._evades_limit, self.sample.slots or ()))
        return 1 if is_evading else self.settings.knobs.hold_factor

    def over_limit_mib(self, slot: Slot) -> int | None:
        """The RAM plus swap of a job that is to be held."""
        use, factor = self.sample.use_of(slot), self.settings.knobs.hold_factor
        if use is None:
            return None
        # Where the startd cannot be asked, it gets every figure and compares them itself.
        is_over = factor and (self.sample.unasked or use.whole_mib > factor * slot.memory_mib)
        return use.whole_mib if is_over or self._evades_limit(slot) else None

    def _evades_limit(self, slot: Slot) -> bool:
        """Whether the job is past its cgroup's limit, and lives only because we let it swap."""
        use = self.sample.use_of(slot)
        if not self.settings.site.lifts_swap_ban or use is None or use.limit_mib is None:
            return False
        return use.may_swap and not use.in_engine and use.whole_mib > max(use.limit_mib, slot.memory_mib)
