"""One step of the sampler: a sample and the past in, a report and the new past out."""

from __future__ import annotations

from collections.abc import Mapping

import attr

from hawkeye_mem.decisions.eviction import reclaim
from hawkeye_mem.decisions.eviction.causes import Evictions
from hawkeye_mem.decisions.health.limit import Limit, available
from hawkeye_mem.decisions.health.pressure import Pressure, pressure_in, remember
from hawkeye_mem.decisions.health.verdict import Verdict, judge
from hawkeye_mem.decisions.jobs import tracks
from hawkeye_mem.decisions.offers import admission, lending
from hawkeye_mem.decisions.offers.admission import Demand, Offers
from hawkeye_mem.decisions.offers.budget import Budget, budget
from hawkeye_mem.decisions.offers.promises import follow_static_jobs, promised_mib
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.knobs import Settings
from hawkeye_mem.sample import Kind, Published, Sample, Slot

LOST_RECHECK = "START has lost the re-check: a later configuration file replaces it"
CANNOT_LEND = "HAWKEYE_MEM_OVERCOMMIT lends nothing: it needs condor_status -direct"


@attr.frozen
class Report:
    sample: Sample
    settings: Settings
    pressure: Pressure
    available: Limit | None = None
    room_mib: int | None = None  # available, less the reserves
    verdict: Verdict | None = None
    demands: tuple[Demand, ...] = ()
    offers: Offers | None = None
    evictions: Evictions = Evictions()
    budget: Budget | None = None  # in place of the offers, where the startd cannot be asked

    @property
    def starved(self) -> bool | None:
        return self.verdict.starved if self.verdict else None

    @property
    def problems(self) -> tuple[str, ...]:
        return (*self.faults, *self.losses)

    @property
    def faults(self) -> tuple[str, ...]:
        unread = () if self.available else ("the machine's memory cannot be read",)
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
        return self.settings.enforces or (self.settings.evicts and self.evictions.guard_mib > 0)

    @property
    def lent_mib(self) -> int | None:
        if not self.settings.lends or self.sample.unasked:
            return 0
        return None if self.offers is None else sum(demand.lent_mib for demand in self.demands)

    @property
    def reason(self) -> str:
        verdict = (self.verdict.reason,) if self.verdict else ()
        parts = verdict + self.problems if self.starved else self.problems + verdict
        note = (
            (f"offers are made without asking the startd: {self.sample.unasked}",)
            if self.sample.unasked
            else ()
        )
        return "; ".join(parts + note)

    @property
    def ceiling_mib(self) -> int | None:
        if self.available is None:
            return None
        memory, capacity_mib = self.sample.memory, self.available.capacity_mib
        usable_mib = min(capacity_mib, (memory.total_mib or 0) - memory.huge_pages_mib - memory.kernel_mib)
        return max(0, usable_mib - self.settings.reserve_mib(capacity_mib))

    def offer_mib(self, slot: Slot | None) -> int | None:
        """With no slot: the best that a job could get on this machine now."""
        if self.starved:
            return 0
        if not self.sample.has_startd:
            return None if self.room_mib is None else max(0, self.room_mib)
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


def baseline(earlier: Sample | None) -> Past:
    """The past of a first sample: one reading, for the rates."""
    if earlier is None:
        return Past()
    return Past(history=(earlier.counters,)).seen(earlier.counters.steady_s, available(earlier.memory))


def resume(past: Past, sample: Sample, published: Published | None) -> Past:
    """Carry on from the sampler before us, so that a reconfig neither opens a node nor offers room twice."""
    if published is None:
        return past
    verdict = past.verdict  # from the state file, which has the cause and its time
    if published.starved is not None and (verdict is None or verdict.starved != published.starved):
        sign = "the sampler restarted while starved"
        verdict = Verdict(published.starved, sign, published.since_s, sign, sample.counters.steady_s)
    shares_mib = {
        slot.slot_id: published.offers_mib.get(slot.name, 0) + slot.total_mib - slot.memory_mib
        for slot in sample.slots or ()
        if slot.kind is not Kind.DYNAMIC
    }
    return attr.evolve(past, verdict=verdict, shares_mib=shares_mib)


def decide(sample: Sample, past: Past, settings: Settings) -> tuple[Report, Past]:
    room = available(sample.memory, sample.counters)
    history = remember(past.history, sample.counters)
    rates = pressure_in(history, room.counters.cgroup if room and room.counters else None)
    lows_mib = past.seen(sample.counters.steady_s, room).lows_mib
    lows_mib = tuple(low for low in lows_mib if low[0] >= history[0].steady_s)
    past = attr.evolve(past, history=history, lows_mib=lows_mib)
    report = Report(sample, settings, rates, evictions=attr.evolve(past.evictions, victims=()))
    if room is None:
        return report, past

    reserve_mib = settings.reserve_mib(room.capacity_mib)
    lowest_mib = min(mib for _, mib in lows_mib)
    timing = (settings.cooldown_s, settings.reopens_on_evidence)
    verdict = judge(past.verdict, sample, room, lowest_mib, report.pressure, reserve_mib, *timing)
    if sample.logins.user_count:
        reserve_mib += settings.desktop_reserve.of(room.capacity_mib)
    report = attr.evolve(report, available=room, room_mib=room.mib - reserve_mib, verdict=verdict)
    past = attr.evolve(past, verdict=verdict)
    if not sample.slots and not sample.unasked:
        return report, past

    jobs = follow_static_jobs(past.static_jobs, sample, past.recent_shares_mib)
    past = attr.evolve(past, static_jobs=jobs)
    if settings.evicts:
        past = reclaim.with_tracks(past, sample, room)
    loans = lending.NO_LOANS
    if settings.lends and not sample.unasked:
        loans = lending.lend(sample, past.tracks, past.lessons, settings.settle_s)
    demands = tuple(_demand(slot, report, past, loans.lent_mib) for slot in sample.slots or ())
    if settings.evicts:
        past = reclaim.with_evictions(past, sample, settings, room, report.pressure, demands)
        report = attr.evolve(report, evictions=past.evictions)
    if sample.unasked:
        known = budget(sample, room.mib - reserve_mib, jobs, settings.settle_s)
        return attr.evolve(report, demands=demands, budget=known), past
    return _with_offers(report, past, demands, room.mib - reserve_mib - loans.cushion_mib)


def _demand(slot: Slot, report: Report, past: Past, lent_mib: Mapping[str, int]) -> Demand:
    use, settings = report.sample.use_of(slot), report.settings
    used_mib = use.certain_mib - use.lazy_mib if use else 0
    if settings.overcommit and slot.running and (asked_mib := tracks.request_mib(slot)) is not None:
        return Demand(slot, asked_mib - lent_mib.get(slot.name, 0), used_mib, lent_mib.get(slot.name, 0))
    job, steady_s = past.static_jobs.get(slot.name), report.sample.counters.steady_s
    return Demand(
        slot, promised_mib(slot, job, past.recent_shares_mib, steady_s, settings.settle_s), used_mib
    )


def _with_offers(
    report: Report, past: Past, demands: tuple[Demand, ...], room_mib: int
) -> tuple[Report, Past]:
    if report.starved or report.evictions.pause:
        offers = admission.closed(report.sample.slots or ())
    else:
        offers = admission.admit(room_mib, demands, past.shares_mib, report.settings.evicts)
    recent_mib = {key: max(mib, past.shares_mib.get(key, 0)) for key, mib in offers.shares_mib.items()}
    return (
        attr.evolve(report, demands=demands, offers=offers),
        attr.evolve(past, shares_mib=offers.shares_mib, recent_shares_mib=recent_mib),
    )
