"""Divide the room between the startds of one host, as it is divided between partitionable slots.

Each keeps what it has set aside. What is left goes to them in proportion to what their slots could
still take, and moves from one to another only after the first has let it go.
"""

from collections.abc import Sequence

from hawkeye_mem.decisions.health.limit import Bound, Limit
from hawkeye_mem.decisions.health.starvation import Health
from hawkeye_mem.decisions.room.set_aside import Demand, not_yet_used_mib
from hawkeye_mem.sample import Kind, Sample, Share, Slot


def own_part(sample: Sample, health: Health, host_mib: int, demands: Sequence[Demand]) -> tuple[int, Share]:
    """Our part of the host's room, which is at most the room in `health`; and what to tell the others."""
    limit = health.limit
    limit_name = _name_of(limit, sample)
    if limit.bound is Bound.NUMA:
        return health.usable_mib, Share(limit_name, limit.mib, 0, 0, 0)
    set_aside_mib = not_yet_used_mib(demands)
    takers = (each for each in demands if _takes_jobs(each.slot))
    unclaimed_mib = sum(max(0, each.slot.memory_mib - each.set_aside_mib) for each in takers)
    wanted_mib = max(0, health.usable_mib if sample.unasked else min(health.usable_mib, unclaimed_mib))

    others = under_the_same_limit(sample, limit)
    # Memory that was freed since another's sample may be a job's that has ended, and meant for its next.
    host_mib -= limit.mib - min([limit.mib, *(other.available_mib for other in others)])
    spare_mib = max(0, host_mib - set_aside_mib - sum(other.set_aside_mib for other in others))
    all_wanted_mib = max(1, spare_mib, wanted_mib + sum(other.wanted_mib for other in others))
    for other in others:
        due_mib = other.set_aside_mib + spare_mib * other.wanted_mib // all_wanted_mib
        host_mib -= max(due_mib, other.taken_mib)
    own_mib = min(host_mib, health.usable_mib)
    dealt_mib = max(0, min(wanted_mib, own_mib - set_aside_mib))
    return own_mib, Share(limit_name, limit.mib, set_aside_mib, wanted_mib, set_aside_mib + dealt_mib)


def under_the_same_limit(sample: Sample, limit: Limit) -> list[Share]:
    if limit.bound is Bound.NUMA:  # a site confines its startds to give each a node of its own
        return []
    return [other for other in sample.neighbours if other.limit == _name_of(limit, sample)]


def _name_of(limit: Limit, sample: Sample) -> str:
    if limit.bound is Bound.NUMA:
        return "NUMA nodes"
    return (sample.memory.tightest_cgroup or "") if limit.bound is Bound.CGROUP else "RAM"


def _takes_jobs(slot: Slot) -> bool:
    has_no_core = slot.kind is Kind.PARTITIONABLE and slot.cpus == 0
    return not (has_no_core or slot.closed or slot.is_unmatchable)
