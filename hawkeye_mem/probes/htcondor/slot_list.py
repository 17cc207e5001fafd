"""The list of slots, kept current while asking the startd as seldom as is safe."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Sequence

import attr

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
_MOST_RENEWED = 64  # of the unchanged slots, in turn. The startd holds a whole answer, at 40 KB a slot
_NEW_S = 5
_FIRST_RETRY_S = 2  # doubled after each refusal, which the startd writes to its log

Ask = Callable[[bool, bool, Sequence[Slot]], Sequence[Ad]]  # as Startd.ask


class SlotList:
    def __init__(
        self, ask: Ask, patience_s: float, needs_jobs: bool = False, may_be_inferred: bool = False
    ) -> None:
        """Without `needs_jobs`, only static slots get their jobs' ads: their Memory is not the request."""
        self._ask = ask
        self._needs_jobs = needs_jobs
        self._question = TimeLimited(patience_s)
        self._slots: tuple[Slot, ...] | None = None
        self._starters: frozenset[Starter] | None = None  # at the last answer
        self._is_expired = False  # so the next question is about every slot
        self._asked_s: float | None = None  # when the last question was put that got an answer
        self._renewed_s = 0.0  # the same, for one about some of the unchanged slots
        self._answers = self._renewals = 0
        self._retry_s = 0.0
        self._retry_pause_s = 0
        self.all_asked_s = 0.0  # the same, for one about every slot
        self.may_be_inferred = may_be_inferred  # from the starters, if the startd never answers
        self.published: Published | None = None  # as of the first answer
        self.problem: str | None = "the startd has not answered yet"
        self.refusal: str | None = None  # why it has never answered this sampler

    def current(self, starters: frozenset[Starter] | None, steady_s: float) -> tuple[Slot, ...] | None:
        """The slots, or None while they are unknown. An answer that comes late serves the next sample."""
        if self._is_outdated(starters, steady_s):
            self._question.run(lambda: self._fetch(starters, steady_s))
        # A slot with a starter is running a job, whatever a late answer from the startd says.
        started = {starter.slot_name for starter in starters or ()}
        return self._slots and tuple(
            attr.evolve(slot, running=True) if slot.name in started and not slot.running else slot
            for slot in self._slots
        )

    def expire(self, steady_s: float) -> bool:
        """Makes the next question renew every slot and its job's ad. False if they are all new already."""
        if self._slots is None or steady_s - self.all_asked_s < _NEW_S:
            return False
        self._is_expired = True
        return True

    def _is_outdated(self, starters: frozenset[Starter] | None, steady_s: float) -> bool:
        if starters is None or self._is_expired:
            return True
        if self._slots is None or self._asked_s is None:
            return steady_s >= self._retry_s
        if self._needs_jobs and self._answers == 1:
            return True  # the first may be older than the guard's output, and so have the raised sizes
        started = {starter.slot_name for starter in starters}
        if starters != self._starters or any(slot.claimed != (slot.name in started) for slot in self._slots):
            return True
        return steady_s - self._asked_s >= _quiet_s(self._slots)

    def _unchanged(self, starters: frozenset[Starter] | None, steady_s: float) -> list[Slot]:
        """The slots that we need not ask about. One that has kept its starter has kept its job and size."""
        if self._is_expired or starters is None or self._starters is None:
            names = set()
        else:
            names = {starter.slot_name for starter in starters & self._starters}
        slots = [slot for slot in self._slots or () if slot.name in names and slot.job_start_s]
        if slots and steady_s - self._renewed_s < _QUIET_S:
            return slots
        # A job's ad still changes, so each question now and then leaves a part of them out of this list.
        self._renewed_s, self._renewals = steady_s, self._renewals + 1
        parts = math.ceil(len(slots) / _MOST_RENEWED)
        return [slot for position, slot in enumerate(slots) if position % parts != self._renewals % parts]

    def _answer(self, first: bool, starters: frozenset[Starter] | None, known: list[Slot]) -> Sequence[Ad]:
        has_static = self._slots is None or any(slot.kind is Kind.STATIC for slot in self._slots)
        may_have_jobs = starters is None or bool(starters)
        if may_have_jobs and (has_static or self._needs_jobs):
            with contextlib.suppress(Failure):  # the slots matter more than their jobs' ads
                return self._ask(first, True, known) or self._ask(first, False, known)
        return self._ask(first, False, known)

    def _fetch(self, starters: frozenset[Starter] | None, steady_s: float) -> None:
        first, known = self._asked_s is None, self._unchanged(starters, steady_s)
        try:
            ads = self._answer(first, starters, known)
            slots = _checked_slots(ads, known)
        except Failure as failure:
            self._slots, self.problem = None, f"the slots are unknown: {failure}"
            if first:
                self.refusal, self._retry_s = str(failure), steady_s + self._retry_pause_s
                self._retry_pause_s = min(_QUIET_S, 2 * self._retry_pause_s + _FIRST_RETRY_S)
            return
        if first:
            self.published, self.refusal, self._retry_s = published_in(ads), None, 0
        self._answers += 1
        self._slots, self.problem, self._starters, self._asked_s = slots, None, starters, steady_s
        if not known:
            self.all_asked_s, self._is_expired = steady_s, False


def _checked_slots(ads: Sequence[Ad], known: Sequence[Slot]) -> tuple[Slot, ...]:
    if len(ads) > MAX_SLOTS:
        raise Failure(f"there are over {MAX_SLOTS} of them")
    if not (slots := slots_in(ads, known)):
        raise Failure("none were listed")
    return slots


def _quiet_s(slots: Sequence[Slot]) -> float:
    """How long a list of these slots stays good while no starter comes or goes."""
    if not any(slot.kind is Kind.STATIC and not slot.claimed for slot in slots):
        return _QUIET_S
    # The startd pays for each slot in each answer.
    return min(_QUIET_S, max(_QUIET_WITH_FREE_STATIC_S, len(slots) / _SLOTS_ASKED_PER_S))
