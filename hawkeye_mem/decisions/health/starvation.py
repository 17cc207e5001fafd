"""Is the node starved? It is from the first sign, until the signs have stayed away for a while."""

from __future__ import annotations

from typing import NamedTuple

import attr

from hawkeye_mem.decisions.health.limit import Limit
from hawkeye_mem.decisions.health.signs import Signal
from hawkeye_mem.decisions.health.thresholds import Thresholds
from hawkeye_mem.decisions.health.wording import Finding

# With the memory back, a node reopens after this long, doubled for each closure that followed a reopening.
QUICK_S, SLOWEST_S = 4, 512
UNCURED_S = 60  # while the memory is not back
REPEAT_WITHIN_S = 120


@attr.frozen
class Starvation:
    starved: bool
    since_s: int | None
    finding: Finding | str  # while starved, the last that had a sign; words where an earlier sampler found it
    sign_steady_s: float = 0  # when that sign was seen
    cured_at_mib: int | None = None  # with this much available, its cause has gone
    repeats: int = 0
    reopened_steady_s: float | None = None
    cooldown_s: float | None = None  # set while it only waits to reopen

    @property
    def reason(self) -> str:
        if self.cooldown_s is None:
            return str(self.finding)
        return f"cooling down for {self.cooldown_s:g} s after: {self.finding}"


class Health(NamedTuple):
    limit: Limit
    thresholds: Thresholds
    usable_mib: int  # available, less the reserves; it may be negative
    starvation: Starvation


def judge(previous: Starvation | None, finding: Finding, site_cooldown_s: float | None) -> Starvation:
    time_s, steady_s = finding.sample.time_s, finding.sample.counters.steady_s
    previous = previous or Starvation(False, time_s, finding)
    if finding.sign:
        is_shortage = finding.sign.signal is Signal.SHORTAGE
        return Starvation(
            starved=True,
            since_s=previous.since_s if previous.starved else time_s,
            finding=finding,
            sign_steady_s=steady_s,
            cured_at_mib=finding.thresholds.reserve_mib if is_shortage else finding.thresholds.low_mib,
            repeats=_repeats(previous, steady_s),
        )
    if not previous.starved:
        return attr.evolve(previous, finding=finding)

    cooldown_s = _cooldown_s(previous, finding.limit.mib) if site_cooldown_s is None else site_cooldown_s
    if steady_s - previous.sign_steady_s < cooldown_s:
        return attr.evolve(previous, cooldown_s=cooldown_s)
    return Starvation(False, time_s, finding, repeats=previous.repeats, reopened_steady_s=steady_s)


def _repeats(previous: Starvation, steady_s: float) -> int:
    if previous.starved:
        return previous.repeats
    reopened_s = previous.reopened_steady_s
    return previous.repeats + 1 if reopened_s is not None and steady_s - reopened_s < REPEAT_WITHIN_S else 0


def _cooldown_s(previous: Starvation, available_mib: int) -> float:
    backed_off_s = min(QUICK_S << min(previous.repeats, 16), SLOWEST_S)
    is_cured = previous.cured_at_mib is not None and available_mib >= previous.cured_at_mib
    return backed_off_s if is_cured else max(backed_off_s, UNCURED_S)
