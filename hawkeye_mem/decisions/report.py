"""One step of the sampler: a sample and the past in, a report and the new past out."""

from __future__ import annotations

from collections.abc import Mapping

import attr

from hawkeye_mem.decisions import admission
from hawkeye_mem.decisions.admission import Demand, Offers
from hawkeye_mem.decisions.limit import Limit, available
from hawkeye_mem.decisions.pressure import History, Pressure, pressure, remember
from hawkeye_mem.decisions.promises import StaticJob, follow_static_jobs, promised_mib
from hawkeye_mem.decisions.verdict import Verdict, judge
from hawkeye_mem.knobs import Settings
from hawkeye_mem.sample import Kind, Published, Sample, Slot

LOST_RECHECK = "START has lost the re-check: a later configuration file replaces it"


@attr.frozen
class Past:
    """All that the sampler carries from one sample to the next."""

    history: History = ()
    lows_mib: tuple[tuple[float, int], ...] = ()  # available memory, by steady time
    verdict: Verdict | None = None
    static_jobs: Mapping[str, StaticJob] = attr.Factory(dict)
    shares_mib: Mapping[int, int] = attr.Factory(dict)
    # The larger of the last two shares: a job first seen now may have started under either.
    recent_shares_mib: Mapping[int, int] = attr.Factory(dict)

    def seen(self, steady_s: float, room: Limit | None) -> Past:
        return attr.evolve(self, lows_mib=(*self.lows_mib, (steady_s, room.mib))) if room else self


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

    @property
    def starved(self) -> bool | None:
        return self.verdict.starved if self.verdict else None

    @property
    def problems(self) -> tuple[str, ...]:
        lost = any(slot.has_recheck is False for slot in self.sample.slots or ())
        unread = () if self.available else ("the machine's memory cannot be read",)
        return (*unread, *self.settings.problems, *self.sample.problems, *([LOST_RECHECK] if lost else []))

    @property
    def reason(self) -> str:
        verdict = (self.verdict.reason,) if self.verdict else ()
        return "; ".join(verdict + self.problems if self.starved else self.problems + verdict)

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
        over = use and factor and use.certain_with_swap_mib > factor * slot.memory_mib
        return use.certain_with_swap_mib if use and over else None


def baseline(earlier: Sample | None) -> Past:
    """The past of a first sample: one reading, for the rates."""
    if earlier is None:
        return Past()
    return Past(history=(earlier.counters,)).seen(earlier.counters.steady_s, available(earlier.memory))


def resume(past: Past, sample: Sample, published: Published | None) -> Past:
    """Carry on from the sampler before us, so that a reconfig neither opens a node nor offers room twice."""
    if published is None:
        return past
    verdict = None
    if published.starved is not None:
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
    history = remember(past.history, (room and room.counters) or sample.counters)
    lows_mib = past.seen(sample.counters.steady_s, room).lows_mib
    lows_mib = tuple(low for low in lows_mib if low[0] >= history[0].steady_s)
    past = attr.evolve(past, history=history, lows_mib=lows_mib)
    report = Report(sample, settings, pressure(history))
    if room is None:
        return report, past

    reserve_mib = settings.reserve_mib(room.capacity_mib)
    lowest_mib = min(mib for _, mib in lows_mib)
    verdict = judge(past.verdict, sample, room, lowest_mib, report.pressure, reserve_mib, settings.cooldown_s)
    if sample.logins.user_count:
        reserve_mib += settings.desktop_reserve.of(room.capacity_mib)
    report = attr.evolve(report, available=room, room_mib=room.mib - reserve_mib, verdict=verdict)
    past = attr.evolve(past, verdict=verdict)
    return _with_offers(report, past, room.mib - reserve_mib) if sample.slots else (report, past)


def _with_offers(report: Report, past: Past, room_mib: int) -> tuple[Report, Past]:
    sample, slots = report.sample, report.sample.slots or ()
    jobs = follow_static_jobs(past.static_jobs, sample, past.recent_shares_mib)

    def demand(slot: Slot) -> Demand:
        use = sample.use_of(slot)
        promise_mib = promised_mib(
            slot,
            jobs.get(slot.name),
            past.recent_shares_mib,
            sample.counters.steady_s,
            report.settings.settle_s,
        )
        return Demand(slot, promise_mib, use.certain_mib if use else 0)

    demands = tuple(map(demand, slots))
    offers = (
        admission.closed(slots) if report.starved else admission.admit(room_mib, demands, past.shares_mib)
    )
    recent_mib = {key: max(mib, past.shares_mib.get(key, 0)) for key, mib in offers.shares_mib.items()}
    return (
        attr.evolve(report, demands=demands, offers=offers),
        attr.evolve(past, static_jobs=jobs, shares_mib=offers.shares_mib, recent_shares_mib=recent_mib),
    )
