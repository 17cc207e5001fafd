"""The startds of one host all see the same shortage. They take turns, so that it costs one job in all."""

from hawkeye_mem.decisions.eviction.causes import Cause
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.eviction.victims import Precedence, group_of, is_spared
from hawkeye_mem.decisions.room.neighbours import under_the_same_limit
from hawkeye_mem.sample import Turn

_EARLY_MS = 2**50  # added for a job that goes before any ordinary one


def own_turn(now: Situation, is_settling: bool) -> Turn:
    """This startd's turn. The startd with the youngest job goes first."""
    # Unlike a job's cost, its start does not change from one sample to the next.
    place, frees_mib = 0, 0
    for slot in now.job_slots if now.settings.evicts else ():
        track = now.tracks[slot.name]
        if not is_spared(slot, track, Cause.FALL, now):
            is_early = group_of(slot, track) < Precedence.ORDINARY
            place = max(place, int(1000 * track.started_steady_s) + _EARLY_MS * is_early)
            frees_mib += track.used_mib
    return Turn(place, frees_mib, is_settling)


def freed_by_others_mib(now: Situation) -> int:
    """What the startds ahead of us can free, and will."""
    others = [other.turn for other in under_the_same_limit(now.sample, now.health.limit)]
    own_place = own_turn(now, is_settling=False).place if others else 0
    return sum(other.frees_mib for other in others if other.place > own_place)


def others_settle(now: Situation) -> bool:
    return any(other.turn.is_settling for other in under_the_same_limit(now.sample, now.health.limit))
