"""What the sampler has concluded from one sample."""

from __future__ import annotations

import attr

from hawkeye_mem.decisions.eviction.evictions import Evictions
from hawkeye_mem.decisions.health.pressure import Pressure
from hawkeye_mem.decisions.health.verdict import Health
from hawkeye_mem.decisions.offers import stock
from hawkeye_mem.decisions.offers.admission import Offers
from hawkeye_mem.decisions.offers.budget import Budget
from hawkeye_mem.decisions.offers.lending import NO_LOANS, Loans
from hawkeye_mem.decisions.offers.promises import Demand
from hawkeye_mem.knobs import Settings
from hawkeye_mem.sample import Sample, Share, Slot

LOST_RECHECK = "START has lost the re-check: a later configuration file replaces it"
CANNOT_LEND = "HAWKEYE_MEM_OVERCOMMIT lends nothing: it needs condor_status -direct"


@attr.frozen
class Report:
    sample: Sample
    settings: Settings
    pressure: Pressure
    evictions: Evictions
    health: Health | None = None  # None where the machine's memory cannot be read
    demands: tuple[Demand, ...] = ()  # empty where the slots are unknown too
    loans: Loans = NO_LOANS
    offers: Offers | None = None
    budget: Budget | None = None  # in place of the offers, where the startd cannot be asked
    share: Share | None = None  # for the other startds of this host

    @property
    def starved(self) -> bool | None:
        return self.health.verdict.starved if self.health else None

    @property
    def problems(self) -> tuple[str, ...]:
        return (*self.faults, *self.losses)

    @property
    def faults(self) -> tuple[str, ...]:
        unread = () if self.health else ("the machine's memory cannot be read",)
        return (*unread, *self.settings.problems, *self.sample.problems)

    @property
    def losses(self) -> tuple[str, ...]:
        """Why a policy that is switched on does not work. The ad's own expressions watch for a drain."""
        lost = any(slot.lacks_recheck and not slot.draining for slot in self.sample.slots or ())
        losses = [LOST_RECHECK] if lost else []
        if self.settings.lends and self.sample.unasked:
            losses.append(CANNOT_LEND)
        return (*losses, *map(str, self.settings.losses))

    @property
    def enforcing(self) -> bool:
        """An evicted job need not ask for room, and must not come straight back without it."""
        return self.settings.enforces or (self.settings.evicts and self.evictions.wariness is not None)

    @property
    def lends(self) -> bool:
        return stock.lends(self.sample, self.settings)

    @property
    def needs_restart(self) -> bool:
        return self.settings.has_backstop or stock.awaits_raise(self.sample, self.settings)

    @property
    def lent_mib(self) -> int | None:
        if not self.lends:
            return 0
        return None if self.offers is None else sum(demand.lent_mib for demand in self.demands)

    @property
    def reason(self) -> str:
        verdict = [self.health.verdict.reason] if self.health else []
        parts = [*verdict, *self.problems] if self.starved else [*self.problems, *verdict]
        if self.sample.unasked:
            parts.append(f"room is worked out without asking the startd: {self.sample.unasked}")
        return "; ".join(parts)

    @property
    def ceiling_mib(self) -> int | None:
        if self.health is None:
            return None
        memory = self.sample.memory
        usable_mib = (memory.total_mib or 0) - memory.huge_pages_mib - memory.kernel_mib
        ceiling_mib = min(usable_mib, self.health.limit.capacity_mib) - self.health.thresholds.reserve_mib
        return max(0, min(ceiling_mib, stock.usable_mib(self.sample, self.settings) or ceiling_mib))

    def offer_mib(self, slot: Slot | None) -> int | None:
        """With no slot: the best that a job could get on this machine now."""
        if self.starved:
            return 0
        if not self.sample.has_startd:
            return max(0, self.health.room_mib) if self.health else None
        if self.offers is None:
            return None
        slots = [slot] if slot else [slot for slot in self.sample.slots or () if not slot.claimed]
        return max(map(self.offers.offer_mib, slots), default=0)

    def over_limit_mib(self, slot: Slot) -> int | None:
        """The RAM plus swap of a job that is to be held."""
        use, factor = self.sample.use_of(slot), self.settings.hold_factor
        if use is None or not factor:
            return None
        held_mib = use.certain_with_swap_mib - use.lazy_mib
        # Where the startd cannot be asked, it gets every figure and compares them itself.
        return held_mib if self.sample.unasked or held_mib > factor * slot.memory_mib else None
