"""The resident sampler's state: what it remembers, and what the collector may know."""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import attr

from hawkeye_mem.ad.render import END, END_AND_PUSH, ad_text, disabled_ad_text
from hawkeye_mem.decisions.decide import baseline, decide, resume
from hawkeye_mem.decisions.health.limit import available
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.probes.neighbours import Neighbours
from hawkeye_mem.resident.changes import MANY_SLOTS, worth_pushing, worth_sampling
from hawkeye_mem.resident.log import StateLog
from hawkeye_mem.resident.restart_request import RestartRequest
from hawkeye_mem.resident.state import SAVE_EVERY_S, StateFile
from hawkeye_mem.sample import Memory, Published, Sample
from hawkeye_mem.settings import Settings

# The startd copies each ad into every slot. With many, it gets only every fourth while idle.
_MOST_REPEATS = 3


class Samples(Protocol):
    """Where samples come from: this machine's probes, or a modelled node."""

    @property
    def published(self) -> Published | None: ...

    def glance(self) -> Memory: ...

    def expire_slots(self) -> bool:
        """Makes the next sample read each slot and its job again. False if that would show nothing new."""

    def sample(self, *, read_desktop: bool = False) -> Sample: ...


class Update(NamedTuple):
    report: Report | None  # None while the plugin is disabled
    push: bool  # whether the collector should get it at once
    repeats: bool = False  # it tells a large startd nothing worth the cost of reading it

    def text(self) -> str:
        if self.repeats:
            return ""
        ad = ad_text(self.report) if self.report else disabled_ad_text()
        return ad + (END_AND_PUSH if self.push else END)


class Sampler:
    def __init__(
        self,
        reader: Samples,
        settings: Settings,
        log: StateLog | None = None,
        state: StateFile | None = None,
        neighbours: Neighbours | None = None,
        restart: RestartRequest | None = None,
    ) -> None:
        self._reader = reader
        self._settings = settings
        self._log = log
        self._state = state
        self._neighbours = neighbours
        self._restart = restart
        first = reader.sample()
        self._past = state.restore(baseline(first), first.counters.steady_s) if state else baseline(first)
        self._saved_s = -math.inf  # the first sample is saved, since `check` may go by the file
        self._moving = False
        self._repeats = 0
        self._printed: Report | None = None
        self._pushed: Report | None = None
        if neighbours:  # before our first ad, or two that start together would both have all the room
            self._decide(first, self._past)

    def glance(self, steady_s: float, wall_s: float) -> bool:
        """Read only the machine's figure, and say whether the next sample should come now."""
        memory = self._reader.glance()
        window = self._past.window.after_glance(steady_s, available(memory))
        self._past = attr.evolve(self._past, window=window)
        if self._printed is None:
            return False
        # After a suspend or a clock step, the last ad looks stale or from the future.
        sample = self._printed.sample
        step_s = (wall_s - (sample.time_s or 0)) - (steady_s - sample.counters.steady_s)
        if abs(step_s) > self._settings.knobs.lifetime_s / 2:
            return True
        return worth_sampling(self._printed, memory, self._moving)

    def step(self, early: bool = False) -> Update:
        """Take a sample and decide. `early` means that it was brought forward by a glance."""
        if self._has_suspended_jobs():
            self._reader.expire_slots()
        sample = self._sample()
        if self._printed is None:
            self._past = resume(self._past, sample, self._reader.published)
        before = self._past
        report, self._past = self._decide(sample, before)
        # A job's ad can be minutes old, and its checkpoints and clocks decide which job goes.
        has_paused = report.evictions.paused.keys() - before.evictions.paused.keys()
        if (has_paused or report.evictions.total > before.evictions.total) and self._reader.expire_slots():
            report, self._past = self._decide(self._renewed(sample), before)
        is_event = self._record_events(before, report)

        push = self._is_news(report)
        is_repeat = not (push or early) and self._repeats < _MOST_REPEATS and self._is_quiet_and_large(report)
        self._repeats = self._repeats + 1 if is_repeat else 0
        # `status` goes by the state file, and must not contradict the ad.
        has_begun_lending = report.lent_mib and not (self._printed and self._printed.lent_mib)
        self._printed, self._moving = report, early
        if push:
            self._pushed = report
        if is_event or has_begun_lending or sample.counters.steady_s - self._saved_s >= SAVE_EVERY_S:
            self.save()
        return Update(report, push, is_repeat)

    def save(self) -> None:
        if self._state and self._printed:
            self._saved_s = self._printed.sample.counters.steady_s
            self._state.save(self._past, self._saved_s)

    def _has_suspended_jobs(self) -> bool:
        """Whether the rules of pausing depend on a slot's Activity, which changes with no new starter."""
        slots = self._printed.sample.slots if self._printed and self._settings.pauses else None
        return bool(self._past.evictions.pauses) or any(slot.is_suspended for slot in slots or ())

    def _sample(self) -> Sample:
        sample = self._reader.sample(read_desktop=self._printed is None)
        if self._restart and self._restart.stands():
            sample = attr.evolve(sample, is_closing=True)
        if self._state and self._state.problem:
            return attr.evolve(sample, problems=(*sample.problems, self._state.problem))
        return sample

    def _renewed(self, sample: Sample) -> Sample:
        """The same readings of memory, so that no rate changes, with the newest ads of the same jobs."""
        newest = {(slot.name, slot.job_start_s): slot for slot in self._sample().slots or () if slot.job}
        slots = (newest.get((slot.name, slot.job_start_s), slot) for slot in sample.slots or ())
        return attr.evolve(sample, slots=tuple(slots))

    def _decide(self, sample: Sample, past: Past) -> tuple[Report, Past]:
        if self._neighbours is None:
            return decide(sample, past, self._settings)
        shares = self._neighbours.read(sample.counters.steady_s)
        report, past = decide(attr.evolve(sample, neighbours=shares), past, self._settings)
        if report.share:
            self._neighbours.tell(report.share)
        return report, past

    def _record_events(self, before: Past, report: Report) -> bool:
        """Whether the node has become starved or has opened, or a job was named or resumed."""
        was_starved = bool(before.starvation and before.starvation.starved)
        turned = report.health.starvation if report.health and report.starved != was_starved else None
        named = [victim for victim in report.evictions.victims if victim not in before.evictions.victims]
        was_paused, pauses = before.evictions.paused, report.evictions.pauses
        paused = [each.victim for name, each in pauses.items() if each.lasts and name not in was_paused]
        resumed = [each.victim for name, each in pauses.items() if not each.lasts and name in was_paused]
        if self._log:
            if turned:
                self._log.write(turned)
            for victim in named:
                self._log.write_victim("evicted", victim, report.sample.time_s, report.lent_mib)
            for victim in paused:
                self._log.write_victim("paused", victim, report.sample.time_s, report.lent_mib)
            for victim in resumed:
                self._log.write_resumption(victim, report.sample.time_s, report.sample.counters.steady_s)
        return bool(turned or named or paused or resumed)

    def _is_quiet_and_large(self, report: Report) -> bool:
        slots = report.sample.slots or ()
        if len(slots) <= MANY_SLOTS or self._printed is None or slots != self._printed.sample.slots:
            return False
        return not any(slot.claimed for slot in slots)

    def _is_news(self, report: Report) -> bool:
        if self._printed is None or self._pushed is None:
            return True
        gap_s = (report.sample.time_s or 0) - (self._printed.sample.time_s or 0)
        # The startd's own updates may have carried the last ad to the collector, pushed or not.
        return gap_s >= self._settings.knobs.lifetime_s or any(
            worth_pushing(known, report) for known in (self._pushed, self._printed)
        )


class Disabled:
    """Stands in for the sampler while it is switched off. If we exited, the startd would only restart us."""

    def __init__(self) -> None:
        self._first = True

    def glance(self, _steady_s: float, _wall_s: float) -> bool:
        return False

    def step(self, _early: bool = False) -> Update:
        push, self._first = self._first, False
        return Update(None, push)

    def save(self) -> None:
        """There is nothing to keep."""
