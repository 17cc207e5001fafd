"""How much must be paused on a full node, so that the kernel can page without stalling the running jobs.

That is more than what is missing now, for two reasons. A job that grows into full RAM gets its pages only
as fast as swap takes others, so it shows little of what it wants. And the kernel takes pages from every
job by its size, so the last pages of a paused job go only amid thrashing.
"""

from hawkeye_mem.decisions.eviction.situation import Situation

_GROWTH_AHEAD = 2  # a job is expected to take this many times what it has lately taken
_PAUSED_PER_MIB = 2  # paused jobs hold this much in RAM, for each MB that must go to swap


def shortfall_mib(now: Situation, keep_mib: int) -> int:
    """How much more must be paused, for `keep_mib` to stay available. It is negative where there is room."""
    growth_mib = sum(_coming_mib(name, now) for name in now.tracks if name not in now.halted)
    outgoing_mib = keep_mib + now.returning_mib + growth_mib - now.health.limit.mib
    return _PAUSED_PER_MIB * outgoing_mib - now.leaving_mib


def relief_mib(slot_name: str, now: Situation) -> int:
    """What a job's pause takes from that shortfall."""
    wanted_mib = now.swapped_mib(slot_name) + _coming_mib(slot_name, now)
    return now.tracks[slot_name].used_mib + _PAUSED_PER_MIB * wanted_mib


def _coming_mib(slot_name: str, now: Situation) -> int:
    """What a job is about to take."""
    track = now.tracks[slot_name]
    left_mib = track.asked_mib - now.size_mib(slot_name)
    return max(0, min(left_mib, int(_GROWTH_AHEAD * track.lately_grown_mib)))
