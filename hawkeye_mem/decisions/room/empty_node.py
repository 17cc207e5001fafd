"""What the node could give one job, if it had no other job."""

from __future__ import annotations

from typing import NamedTuple

from hawkeye_mem.decisions.health import holders
from hawkeye_mem.decisions.health.limit import Bound, Limit
from hawkeye_mem.decisions.health.starvation import Health
from hawkeye_mem.decisions.room import stock
from hawkeye_mem.knobs import Knobs
from hawkeye_mem.sample import Sample
from hawkeye_mem.settings import Settings

_PASSING_S = 3600  # after this, a large program counts as part of the system
_MOST_SYSTEM_SHARE = 1 / 3  # at a first look, any more is taken for a program that will end


class Ceiling(NamedTuple):
    """The room that waiting could bring: every job has ended, and the desktop's programs have too."""

    mib: int
    steady_s: float  # when it was measured


def ceiling(before: Ceiling | None, sample: Sample, health: Health, settings: Settings) -> Ceiling:
    new = Ceiling(_ceiling_mib(sample, health, settings), sample.counters.steady_s)
    low_mib, most_mib = health.thresholds.low_mib, _most_room_mib(sample, health, settings)
    if before is None:
        is_all_system = new.mib >= (1 - _MOST_SYSTEM_SHARE) * most_mib
        before = new if is_all_system else new._replace(mib=most_mib - low_mib)
    before = before._replace(mib=min(before.mib, most_mib))  # the reserve may have been raised
    # A program that has just taken much memory will probably give it back.
    has_fallen = before.mib - new.mib > low_mib
    return before if has_fallen and new.steady_s - before.steady_s < _PASSING_S else new


def _ceiling_mib(sample: Sample, health: Health, settings: Settings) -> int:
    most_mib = _most_room_mib(sample, health, settings)
    # Jobs that cannot be measured, and those of other startds, cannot be told from the system.
    if sample.jobs is None or not all(sample.jobs.values()) or sample.neighbours:
        return most_mib
    room_mib = health.limit.mib - health.thresholds.reserve_mib + _jobs_and_desktop_mib(sample, health.limit)
    return max(0, min(most_mib, room_mib))


def _most_room_mib(sample: Sample, health: Health, settings: Settings) -> int:
    """The room if every program ended, the system's too."""
    memory = sample.memory
    ram_mib = (memory.total_mib or 0) - memory.huge_pages_mib - memory.kernel_mib
    room_mib = min(health.limit.capacity_mib, ram_mib) - health.thresholds.reserve_mib
    return max(0, min(room_mib, stock.most_use_mib(sample, settings) or room_mib))


def _jobs_and_desktop_mib(sample: Sample, limit: Limit) -> int:
    # Under a cgroup or a cpuset, the desktop's programs are outside the limit.
    is_counted = limit.bound in (None, Bound.COMMIT)
    desktop_mib = sample.desktop.memory_mib if sample.desktop and is_counted else 0
    return sum(use.rss_mib for use in sample.uses) + desktop_mib


def _system_mib(sample: Sample, limit: Limit) -> int:
    """The memory that belongs neither to the jobs nor to the desktop."""
    if limit.bound or sample.memory.anonymous_mib is None:
        return limit.capacity_mib - limit.mib - _jobs_and_desktop_mib(sample, limit)
    # By its holders, since the kernel's own watermarks are not available either, and belong to nobody.
    held_mib = holders.holders_mib(sample)
    known_mib = sum(held_mib.values()) - held_mib[holders.JOBS] - held_mib[holders.DESKTOP]
    return known_mib + holders.unaccounted_mib(sample, limit, None)


class Exemption(NamedTuple):
    """The rule that a slot with all of the node's room takes any job, even under HAWKEYE_MEM_ENFORCE.

    The system always uses some memory, so a job that requests the whole node never has room. Alone on the
    node, such a job can harm only itself.
    """

    all_room_mib: int
    desktop_below_mib: int  # it applies while people's programs hold less, and nobody is logged in
    applies_now: bool


def exemption(sample: Sample, health: Health) -> Exemption | None:
    """The node's exemption. None if the node is starved, the system is large, or another startd has jobs."""
    # With a system that holds the low mark or more, the node would be a black hole.
    desktop_below_mib = _left_for_the_desktop_mib(sample, health)
    if desktop_below_mib <= 0 or health.starvation.starved:
        return None
    if any(other.set_aside_mib for other in sample.neighbours):
        return None
    all_room_mib = health.usable_mib + sum(use.taken_mib for use in sample.uses)
    return Exemption(max(1, all_room_mib), desktop_below_mib, is_quiet(sample, health))


def is_quiet(sample: Sample, health: Health) -> bool:
    """Whether nobody is at the desktop, and all programs but the jobs hold less than the low mark."""
    desktop_mib = sample.desktop.memory_mib if sample.desktop else 0
    return not sample.logins.user_count and desktop_mib < _left_for_the_desktop_mib(sample, health)


def _left_for_the_desktop_mib(sample: Sample, health: Health) -> int:
    """The low mark, less what the system holds."""
    # A reserve above the default says that the system needs that much.
    extra_reserve_mib = max(0, health.thresholds.reserve_mib - Knobs().reserve_mib(health.limit.capacity_mib))
    return health.thresholds.low_mib - _system_mib(sample, health.limit) - extra_reserve_mib
