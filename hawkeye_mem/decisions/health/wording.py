"""The words for what the rules have found. Nothing reads them back."""

from __future__ import annotations

from typing import NamedTuple

from hawkeye_mem.decisions.eviction.causes import Cause, Victim
from hawkeye_mem.decisions.health.holders import Holding, largest_holding, unaccounted_mib
from hawkeye_mem.decisions.health.limit import Limit
from hawkeye_mem.decisions.health.signs import Sign, Signal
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
    sign: Sign | None
    reserve_mib: int

    def __str__(self) -> str:
        holding = largest_holding(self.sample, self.limit)
        held_by = f"; most is held by {_holding_words(holding)}" if holding else ""
        if hidden_mib := unaccounted_mib(self.sample, self.limit, holding):
            held_by = f"; {hidden_mib} MB is unaccounted for, as under a balloon or a GPU driver"
            if holding and self.sign is None:  # for a closure, nobody is blamed
                held_by += f"; the largest known part is held by {_holding_words(holding)}"
        if self.sign is None:
            return f"{_available_words(self.limit)}, starved below {self.reserve_mib // 2}{held_by}"
        return sign_words(self.sign, self.limit) + held_by


class CoolingDown(NamedTuple):
    quiet_s: float
    after: Finding | str

    def __str__(self) -> str:
        return f"cooling down for {self.quiet_s:g} s after: {self.after}"


def sign_words(sign: Sign, limit: Limit) -> str:
    if sign.signal is Signal.SHORTAGE:
        return f"only {_available_words(limit)}, below {sign.threshold} (half the reserve)"
    if sign.signal is Signal.OOM_KILLS:
        return f"OOM kills: {sign.kills}, with {sign.figure} MB available, below {sign.threshold}"
    rate = _THRASHING[sign.signal].format(sign.figure, sign.threshold)
    return f"thrashing: {rate}, with {_available_words(limit)}"


def main_holder(sample: Sample) -> str | None:
    """Such as `jobs (900 MB, 600 in slot1_2)`."""
    holding = largest_holding(sample)
    return _holding_words(holding) if holding else None


def _holding_words(holding: Holding) -> str:
    largest = f", {holding.largest_mib} in {holding.largest_slot}" if holding.largest_slot else ""
    return f"{holding.holder} ({holding.mib} MB{largest})"


def _available_words(limit: Limit) -> str:
    return f"{limit.mib} MB available" + (f" under {limit.bound}" if limit.bound else "")


def eviction_words(victim: Victim) -> str:
    """For the job's own log, and ours."""
    cause = {
        Cause.SHORTAGE: f"the machine had only {victim.available_mib} MB available",
        Cause.FALL: f"the machine had {victim.available_mib} MB available, and that was falling fast",
        Cause.THRASHING: f"the machine was thrashing, with {victim.available_mib} MB available",
        Cause.DISPLACED: f"other programs had left only {victim.available_mib} MB for it to start in",
        Cause.BACKFILL: "a job on a primary slot needed this backfill job's memory",
    }[victim.cause]
    sake = f", and made room for {victim.sake.value}" if victim.sake else ""
    return f"{cause}; the job used {victim.used_mib} MB{sake}"
