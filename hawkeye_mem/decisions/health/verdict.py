"""Is the node starved? It is from the first sign, until the signs have stayed away for a while."""

from __future__ import annotations

import attr

from hawkeye_mem.decisions.health.limit import Limit
from hawkeye_mem.decisions.health.pressure import Pressure
from hawkeye_mem.decisions.health.signs import Signal, find_sign, little_mib
from hawkeye_mem.decisions.health.wording import CoolingDown, Finding
from hawkeye_mem.sample import Sample

# With the memory back, a node reopens after this long, doubled for each closure that followed a reopening.
QUICK_S, SLOWEST_S = 4, 512
REPEAT_WITHIN_S = 120


@attr.frozen
class Verdict:
    """Its grounds are typed values, or words where they were taken over from an earlier sampler."""

    starved: bool
    _reason: Finding | CoolingDown | str
    since_s: int | None
    _sign: Finding | str = ""  # the last sign of starvation
    sign_steady_s: float = 0  # when that was seen
    cured_at_mib: int | None = None  # with this much available, its cause has gone
    repeats: int = 0
    reopened_steady_s: float | None = None

    @property
    def reason(self) -> str:
        return str(self._reason)

    @property
    def sign(self) -> str:
        return str(self._sign)

    def cooling_down(self, quiet_s: float) -> Verdict:
        return attr.evolve(self, reason=CoolingDown(quiet_s, self._sign))


def judge(
    previous: Verdict | None,
    sample: Sample,
    available: Limit,
    lowest_mib: int,
    pressure: Pressure,
    reserve_mib: int,
    cooldown_s: float,
    on_evidence: bool = False,
) -> Verdict:
    """`lowest_mib` is the least that was available during the window of `pressure`."""
    steady_s = sample.counters.steady_s
    sign = find_sign(available, lowest_mib, pressure, reserve_mib)
    finding = Finding(sample, available, sign, reserve_mib)
    if previous is None:
        previous = Verdict(False, finding, sample.time_s)
    since_s = previous.since_s if previous.starved == (sign is not None) else sample.time_s
    if sign:
        cured_at_mib = reserve_mib if sign.signal is Signal.SHORTAGE else little_mib(available)
        return Verdict(True, finding, since_s, finding, steady_s, cured_at_mib, _repeats(previous, steady_s))
    if not previous.starved:
        return attr.evolve(previous, reason=finding)

    quiet_s = _quiet_s(previous, available, cooldown_s) if on_evidence else cooldown_s
    if steady_s - previous.sign_steady_s < quiet_s:
        return previous.cooling_down(quiet_s)
    return Verdict(False, finding, since_s, repeats=previous.repeats, reopened_steady_s=steady_s)


def _repeats(previous: Verdict, steady_s: float) -> int:
    if previous.starved:
        return previous.repeats
    reopened_s = previous.reopened_steady_s
    return previous.repeats + 1 if reopened_s is not None and steady_s - reopened_s < REPEAT_WITHIN_S else 0


def _quiet_s(previous: Verdict, available: Limit, cooldown_s: float) -> float:
    backed_off_s = min(QUICK_S << min(previous.repeats, 16), SLOWEST_S)
    is_cured = previous.cured_at_mib is not None and available.mib >= previous.cured_at_mib
    return backed_off_s if is_cured else max(backed_off_s, cooldown_s)
