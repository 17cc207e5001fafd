"""Is the node starved? It is from the first sign, until the signs have stayed away for a while."""

from __future__ import annotations

import attr

from hawkeye_mem.decisions.limit import Limit
from hawkeye_mem.decisions.pressure import Pressure
from hawkeye_mem.decisions.signs import find_sign
from hawkeye_mem.decisions.wording import CoolingDown, Finding
from hawkeye_mem.sample import Sample


@attr.frozen
class Verdict:
    """Its grounds are typed values, or words where they were taken over from an earlier sampler."""

    starved: bool
    _reason: Finding | CoolingDown | str
    since_s: int | None
    _sign: Finding | str = ""  # the last sign of starvation
    sign_steady_s: float = 0  # when that was seen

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
) -> Verdict:
    """`lowest_mib` is the least that was available during the window of `pressure`."""
    steady_s = sample.counters.steady_s
    sign = find_sign(available, lowest_mib, pressure, reserve_mib)
    finding = Finding(sample, available, sign, reserve_mib)
    if not sign and previous and previous.starved and steady_s - previous.sign_steady_s < cooldown_s:
        return previous.cooling_down(cooldown_s)

    starved = sign is not None
    since_s = previous.since_s if previous and previous.starved == starved else sample.time_s
    return Verdict(True, finding, since_s, finding, steady_s) if starved else Verdict(False, finding, since_s)
