"""What a slot could give one job if its node had no other job, worked out from the slot's ad.

`why`, `advise`, `report` and `--retry` all go by this.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from hawkeye_mem.base.requests import dependable_mib
from hawkeye_mem.decisions.health.thresholds import Thresholds, thresholds_for
from hawkeye_mem.settings import Settings

# The attributes that `empty_slot` reads.
NAMES = (
    *("Memory", "TotalSlotMemory", "DetectedMemory", "HawkeyeMemCeilingMB"),
    *("AvailMemoryMB", "JobsMemoryMB", "DesktopMemoryMB"),
)


class EmptySlot(NamedTuple):
    stock_mib: int  # the largest request that stock HTCondor would start
    most_room_mib: int  # the most room that waiting could bring
    sure_room_mib: int  # the room if only the jobs and the desktop's programs ended
    advised_mib: int  # the largest request that we would tell a user to make
    takes_any_job: bool = False  # even under enforcing, as an empty node with a small system does
    is_quiet: bool = True  # the programs outside jobs hold little now


def empty_slot(figure: Callable[[str], int | None], has_plugin: bool) -> EmptySlot:
    """`figure` gives the value of each of NAMES, or None where it is undefined."""
    stock_mib = max(figure("TotalSlotMemory") or 0, figure("Memory") or 0)
    if not has_plugin:
        return EmptySlot(stock_mib, stock_mib, stock_mib, stock_mib)
    ram_mib, ceiling_mib = figure("DetectedMemory") or stock_mib, figure("HawkeyeMemCeilingMB")
    usual = _default_thresholds(ram_mib)
    healthy_mib = ram_mib - usual.reserve_mib - usual.low_mib  # the least room of an empty, healthy node
    if ceiling_mib is None:  # the sampler is silent
        most_mib = min(stock_mib, ram_mib)
        return EmptySlot(stock_mib, most_mib, most_mib, dependable_mib(most_mib, healthy_mib))

    # The ceiling may count on the end of a large program. On release 0.4.0 it counts on the system's end.
    available_mib, jobs_mib, measured_mib = figure("AvailMemoryMB"), figure("JobsMemoryMB"), ceiling_mib
    if available_mib is not None and jobs_mib is not None:
        measured_mib = max(0, available_mib + jobs_mib + (figure("DesktopMemoryMB") or 0) - usual.reserve_mib)
    # A ceiling that equals the slot's size is no measurement, so it needs no margin for drift.
    sure_mib = measured_mib if ceiling_mib == stock_mib else min(ceiling_mib, measured_mib)
    most_mib = min(stock_mib, ram_mib, ceiling_mib)
    return EmptySlot(
        stock_mib=stock_mib,
        most_room_mib=most_mib,
        sure_room_mib=min(most_mib, sure_mib),
        advised_mib=dependable_mib(most_mib, sure_mib),
        takes_any_job=stock_mib >= ceiling_mib > healthy_mib,
        is_quiet=sure_mib > healthy_mib,
    )


@cache
def _default_thresholds(ram_mib: int) -> Thresholds:
    # The ad does not give the node's own knobs.
    return thresholds_for(ram_mib, Settings())
