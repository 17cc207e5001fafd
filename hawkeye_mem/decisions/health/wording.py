"""The words for what the rules have found. Nothing reads them back."""

from __future__ import annotations

from typing import NamedTuple

from hawkeye_mem.decisions.health.holders import Holding, largest_holding, unaccounted_mib
from hawkeye_mem.decisions.health.limit import Limit
from hawkeye_mem.decisions.health.signs import Sign, Signal
from hawkeye_mem.decisions.health.thresholds import Thresholds
from hawkeye_mem.sample import Sample

_THRASHING = {
    Signal.SWAP_IN: "swapping in {:.0f} MB/s, limit {}",
    Signal.STALLS: "stalled {:.0f}% of the time, limit {}%",
    Signal.REREADING: "re-reading {:.0f} MB/s of dropped cache, limit {}",
}


class Finding(NamedTuple):
    """What one sample showed. `str` gives its sentence."""

    sample: Sample
    limit: Limit
    thresholds: Thresholds
    sign: Sign | None

    def __str__(self) -> str:
        holding = largest_holding(self.sample, self.limit)
        held_by = f"; most is held by {_holding_words(holding)}" if holding else ""
        if hidden_mib := unaccounted_mib(self.sample, self.limit, holding):
            held_by = f"; {hidden_mib} MB is unaccounted for, as under a balloon or a GPU driver"
            if holding and self.sign is None:  # for a closure, nobody is blamed
                held_by += f"; the largest known part is held by {_holding_words(holding)}"
        if self.sign is None:
            return f"{_available_words(self.limit)}, starved below {self.thresholds.floor_mib}{held_by}"
        return _sign_words(self.sign, self.limit) + held_by


def _sign_words(sign: Sign, limit: Limit) -> str:
    if sign.signal is Signal.SHORTAGE:
        return f"only {_available_words(limit)}, below {sign.threshold} (half the reserve)"
    if sign.signal is Signal.OOM_KILLS:
        return f"OOM kills: {sign.kills}, with {sign.figure} MB available, below {sign.threshold}"
    rate = _THRASHING[sign.signal].format(sign.figure, sign.threshold)
    return f"thrashing: {rate}, with {_available_words(limit)}"


def _holding_words(holding: Holding) -> str:
    largest = f", {holding.largest_mib} in {holding.largest_slot}" if holding.largest_slot else ""
    return f"{holding.holder} ({holding.mib} MB{largest})"


def _available_words(limit: Limit) -> str:
    return f"{limit.mib} MB available" + (f" under {limit.bound}" if limit.bound else "")
