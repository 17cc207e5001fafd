"""Where available memory will be by the time that an eviction could land."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.health.pressure import WINDOW_S
from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.decisions.room.set_aside import Demand

LANDING_S = 2  # beyond the startd's lag: a second to notice, and one to end the job
STRAIN_S = 3  # a machine that is short of memory can be this much slower
_APART_S = 0.5  # closer readings give no rate


class Reading(NamedTuple):
    """The figures of one sample."""

    steady_s: float
    available_mib: int
    outside_mib: int  # held by all but the jobs
    accounted_mib: int  # available, or held by anyone


class Forecast(NamedTuple):
    available_mib: int
    growth_mib: Mapping[str, int]  # what each job will have added, by slot name
    to_spare_s: float = math.inf  # an eviction could wait this long, and still land before nothing is left

    def use_mib(self, slot_name: str, now: Situation) -> int:
        return now.size_mib(slot_name) + self.growth_mib.get(slot_name, 0)


def recent_readings(before: Sequence[Reading], now: Situation) -> tuple[Reading, ...]:
    """The readings inside the window, with this sample's at the end. At least one earlier reading stays."""
    recent = [reading for reading in before if now.steady_s - reading.steady_s <= WINDOW_S] or before[-1:]
    accounted_mib = now.available_mib + now.outside_mib + sum(use.rss_mib for use in now.sample.uses)
    return (*recent, Reading(now.steady_s, now.available_mib, now.outside_mib, accounted_mib))


def forecast(now: Situation, readings: Sequence[Reading]) -> Forecast:
    earlier = readings[:-1]
    fallen_mib = earlier[-1].available_mib - now.available_mib if earlier else 0
    latest_mib_per_s, earlier_mib_per_s = _last_two_rates(now.window.available_mib)
    if fallen_mib <= 0 or latest_mib_per_s <= 0:
        return Forecast(now.available_mib, {})
    # Looking further is cheap in a slow fall. In a fast one, it would evict for any program that opens.
    strain_s = min(STRAIN_S, 2 * now.thresholds.reserve_mib / latest_mib_per_s)
    ahead_s = now.settings.site.startd_lag_s + LANDING_S + strain_s

    # Each job goes on with its share of the fall.
    grown_mib = {name: track.grown_mib for name, track in now.tracks.items() if track.grown_mib > 0}
    whole_mib = max(fallen_mib, sum(grown_mib.values()))
    growth_mib = {}
    for demand in now.demands:
        # An unmeasured job may have reached its request by now. Without lending, all requests fit.
        is_counted = now.sample.use_of(demand.slot) or now.settings.lends
        if (name := demand.slot.name) in grown_mib and is_counted:
            further_mib = latest_mib_per_s * ahead_s * grown_mib[name] / whole_mib
            growth_mib[name] = int(min(further_mib, _may_grow_mib(demand, now.tracks[name])))
    # Pages on their way to swap have left their job's figure and are not free yet. They were its growth.
    in_transit_mib = max(reading.accounted_mib for reading in readings) - readings[-1].accounted_mib
    jobs_mib = max(0, sum(growth_mib.values()) - (in_transit_mib if now.sample.jobs else 0))

    # A program that opens takes its memory once. Only a fall that has lasted says that more will follow.
    lasting_mib_per_s = max(0, min(latest_mib_per_s, earlier_mib_per_s))
    # Between two close samples, any small program would have a large share. So take at least a second's fall.
    outside_share = min(1, _outside_growth_mib(now, earlier, fallen_mib) / max(fallen_mib, lasting_mib_per_s))
    outside_mib = lasting_mib_per_s * ahead_s * outside_share
    to_spare_s = now.available_mib / latest_mib_per_s - now.settings.site.startd_lag_s - LANDING_S - STRAIN_S
    return Forecast(now.available_mib - jobs_mib - int(outside_mib), growth_mib, to_spare_s)


def _outside_growth_mib(now: Situation, earlier: Sequence[Reading], fallen_mib: int) -> float:
    """How much of the fall is certainly no job's doing."""
    # On a slow node, a job can be unmeasured before the startd has told us of it. Nothing bounds that job.
    uses, listed = now.sample.jobs, {demand.slot.name for demand in now.demands}
    if uses is None or any(use is None and name not in listed for name, use in uses.items()):
        return 0
    # Jobs are read after the machine. So one that grows fast makes the rest look small for a sample,
    # and what one has just given up may still be in the machine's figure.
    outside_mib = now.outside_mib - max(reading.outside_mib for reading in earlier)
    jobs_mib = max(0, fallen_mib - outside_mib)
    unmeasured_mib = sum(each.set_aside_mib for each in now.demands if not now.sample.use_of(each.slot))
    doubtful_mib = jobs_mib / 2 + now.jobs.given_up_mib + unmeasured_mib
    return max(0, outside_mib - doubtful_mib)


def _may_grow_mib(demand: Demand, track: Track) -> int:
    """What a job may still take: the rest of its request, or as much again once it has passed that."""
    asked_mib = max(demand.slot.asked_mib or demand.slot.memory_mib, demand.set_aside_mib)
    if not asked_mib:  # the startd cannot be asked, so this growth may be all within the request
        return 0
    rss_mib = track.rss_mib or 0
    return asked_mib - rss_mib if rss_mib <= asked_mib else rss_mib


def _last_two_rates(readings: Sequence[tuple[float, int]]) -> tuple[float, float]:
    """The newest two rates of available memory, in MB/s. A fall is positive."""
    rates, (later_s, later_mib) = [], readings[-1]
    for steady_s, mib in reversed(readings):
        if later_s - steady_s >= _APART_S:
            rates.append((mib - later_mib) / (later_s - steady_s))
            later_s, later_mib = steady_s, mib
    rates += [0, 0]
    return rates[0], rates[1]
