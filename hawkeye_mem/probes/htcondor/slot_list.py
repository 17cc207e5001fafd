"""The list of slots, kept current while asking the startd as seldom as is safe."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.htcondor.slots import Ad, published_in, slots_in
from hawkeye_mem.probes.htcondor.starters import Starter
from hawkeye_mem.probes.time_limit import TimeLimited
from hawkeye_mem.sample import MAX_SLOTS, Kind, Published, Slot

# A question costs as much as twenty samples. Only a free static slot can change in a way that matters,
# to or from Owner, with no starter coming or going.
_QUIET_S = 300
_QUIET_WITH_FREE_STATIC_S = 30
_SLOTS_ASKED_PER_S = 4
_FIRST_RETRY_S = 2  # doubled after each refusal, which the startd writes to its log

Ask = Callable[[bool], Sequence[Ad]]  # the argument: whether to include our own attributes


class JobQuestion(NamedTuple):
    """The dearer question, whose answer also has each job's request and batch."""

    ask: Ask
    on_any_slot: bool  # otherwise only static slots need it, since their Memory is not the request


class SlotList:
    def __init__(self, ask: Ask, patience_s: float, jobs: JobQuestion | None = None) -> None:
        self._ask = ask
        self._jobs = jobs
        self._question = TimeLimited(patience_s)
        self._starters: frozenset[Starter] | None = None
        self._asked_s: float | None = None
        self.slots: tuple[Slot, ...] | None = None
        self.published: Published | None = None  # as of the first answer
        self.problem: str | None = "the startd has not answered yet"
        self.refusal: str | None = None  # why it has never answered this sampler
        self._refusals = 0
        self._retry_s = 0.0

    def refresh(self, starters: frozenset[Starter] | None, steady_s: float, force: bool) -> None:
        """An answer that comes late serves the next sample."""
        if self.refusal and starters is not None and steady_s < self._retry_s:
            return
        if force or self._outdated(starters, steady_s):
            self._question.run(lambda: self._fetch(starters, steady_s))

    def _outdated(self, starters: frozenset[Starter] | None, steady_s: float) -> bool:
        if self.slots is None or self._asked_s is None or starters is None or starters != self._starters:
            return True
        started = {starter.slot_name for starter in starters}
        if any(slot.claimed != (slot.name in started) for slot in self.slots):
            return True
        free_static = any(slot.kind is Kind.STATIC and not slot.claimed for slot in self.slots)
        # The startd pays for each slot in each answer.
        with_free_static_s = max(_QUIET_WITH_FREE_STATIC_S, len(self.slots) / _SLOTS_ASKED_PER_S)
        return steady_s - self._asked_s >= (min(with_free_static_s, _QUIET_S) if free_static else _QUIET_S)

    def _answer(self, first: bool, starters: frozenset[Starter] | None) -> Sequence[Ad]:
        has_static = self.slots is None or any(slot.kind is Kind.STATIC for slot in self.slots)
        if self._jobs and starters != frozenset() and (has_static or self._jobs.on_any_slot):
            with contextlib.suppress(Failure):  # the slots matter more than their jobs' ads
                return self._jobs.ask(first) or self._ask(first)
        return self._ask(first)

    def _fetch(self, starters: frozenset[Starter] | None, steady_s: float) -> None:
        first = self._asked_s is None
        try:
            ads = self._answer(first, starters)
            if len(ads) > MAX_SLOTS:
                raise Failure(f"there are over {MAX_SLOTS} of them")
            if not (slots := slots_in(ads)):
                raise Failure("none were listed")
        except Failure as failure:
            self.slots, self.problem = None, f"the slots are unknown: {failure}"
            if first:
                self.refusal, self._refusals = str(failure), min(self._refusals + 1, 10)
                self._retry_s = steady_s + min(_QUIET_S, _FIRST_RETRY_S * (2 ** (self._refusals - 1) - 1))
            return
        if first:
            self.published, self.refusal = published_in(ads), None
        self.slots, self.problem, self._starters, self._asked_s = slots, None, starters, steady_s
