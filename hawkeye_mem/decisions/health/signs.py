"""The signs that a node is starved. docs/rules.md states each rule for admins."""

from __future__ import annotations

import enum
from typing import NamedTuple

from hawkeye_mem.decisions.health.pressure import THRASHING_MIB_PER_S, WINDOW_S, Pressure
from hawkeye_mem.decisions.health.thresholds import Thresholds

# Machine-wide thrashing scans over 100 MB/s. A job at its own limit scans none.
RECLAIM_MIB_PER_S = 1
# Thrashing moves pages both ways. Pushing out cold pages, which harms nobody, moves them only out.
SWAP_IN_MIB_PER_S = THRASHING_MIB_PER_S // 2
STALL_PERCENT = 10  # thrashing on mapped files shows 50%
# PSI counts kswapd's own work, so a job that only pushes out old cache stalls up to 40%.
RETURNING_MIB_PER_S = 1
# One job that thrashes in its own limit, beside one that streams files, stalls everything half the time.
FROZEN_PERCENT = 60


class Signal(enum.Enum):
    SHORTAGE = "shortage"  # MB available
    OOM_KILLS = "oom_kills"  # MB available before the kill
    SWAP_IN = "swap_in"  # MB/s
    STALLS = "stalls"  # percent of the time
    REREADING = "rereading"  # MB/s


class Sign(NamedTuple):
    """A figure that has passed its threshold."""

    signal: Signal
    figure: float
    threshold: int
    kills: int = 0


def find_sign(available_mib: int, lowest_mib: int, pressure: Pressure, thresholds: Thresholds) -> Sign | None:
    """The first sign that the node is starved, or None.

    `lowest_mib` is the least that was available during the window of `pressure`.
    """
    if available_mib < thresholds.floor_mib:
        return Sign(Signal.SHORTAGE, available_mib, thresholds.floor_mib)
    if not _is_reclaiming(pressure):
        return None
    # A kill frees memory at once, so it is judged by the figure before it.
    if pressure.oom_kills and not pressure.kills_at_own_limit and lowest_mib < thresholds.low_mib:
        return Sign(Signal.OOM_KILLS, lowest_mib, thresholds.low_mib, pressure.oom_kills)
    return thrashing(available_mib, pressure, thresholds)


def thrashing(available_mib: int, pressure: Pressure, thresholds: Thresholds) -> Sign | None:
    if not _is_reclaiming(pressure):
        return None
    if available_mib >= thresholds.low_mib:
        return _frozen(pressure)
    swap_in_mib_per_s = pressure.swap_in_mib_per_s or 0
    reread_mib_per_s = pressure.reread_mib_per_s or 0
    stall_percent = pressure.stall_percent or 0
    if swap_in_mib_per_s >= SWAP_IN_MIB_PER_S:
        return Sign(Signal.SWAP_IN, swap_in_mib_per_s, SWAP_IN_MIB_PER_S)

    pages_return = swap_in_mib_per_s + reread_mib_per_s >= RETURNING_MIB_PER_S
    if stall_percent >= STALL_PERCENT and (pages_return or pressure.reread_mib_per_s is None):
        return Sign(Signal.STALLS, stall_percent, STALL_PERCENT)

    threshold_mib_per_s = THRASHING_MIB_PER_S
    if pressure.stall_percent is not None:
        # PSI has ruled out all but one case, which it cannot see: cache that is dropped and read again
        # before it ever becomes active. For that, all of it must turn over within the window.
        threshold_mib_per_s = max(threshold_mib_per_s, thresholds.low_mib // WINDOW_S)
    if reread_mib_per_s >= threshold_mib_per_s:
        return Sign(Signal.REREADING, reread_mib_per_s, threshold_mib_per_s)
    return None


def needs_pages(available_mib: int, pressure: Pressure, thresholds: Thresholds) -> bool:
    """Whether the kernel is looking for pages to free, and has little else than the jobs' to take."""
    is_short = available_mib < thresholds.floor_mib and _is_reclaiming(pressure)
    return is_short or thrashing(available_mib, pressure, thresholds) is not None


def _frozen(pressure: Pressure) -> Sign | None:
    """The sign that all tasks wait for pages, however much memory is available."""
    # Cache counts as available even while every task is waiting for it.
    all_stalled_percent = pressure.all_stalled_percent or 0
    returning_mib_per_s = (pressure.reread_mib_per_s or 0) + (pressure.swap_in_mib_per_s or 0)
    # Pages that return without having been reclaimed here were some job's, at its own limit.
    is_explained = THRASHING_MIB_PER_S <= returning_mib_per_s <= 2 * (pressure.scan_mib_per_s or 0)
    if all_stalled_percent >= FROZEN_PERCENT and is_explained:
        return Sign(Signal.STALLS, all_stalled_percent, FROZEN_PERCENT)
    return None


def _is_reclaiming(pressure: Pressure) -> bool:
    return (pressure.scan_mib_per_s or 0) >= RECLAIM_MIB_PER_S
