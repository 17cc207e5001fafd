"""A job that was named to free memory, and the words that tell it why."""

from __future__ import annotations

import enum
from typing import NamedTuple

from hawkeye_mem.decisions.eviction.causes import Cause
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.eviction.victims import Candidate, Precedence


class RoomFor(str, enum.Enum):
    """Whom a job makes room for."""

    OWNER = "the person at the desktop"
    PROGRAMS = "programs outside HTCondor"
    LENDERS = "other jobs that took back what they had lent"
    JOBS = "other jobs"
    RUNAWAY = "jobs that kept to their requests, which it had not"


class Victim(NamedTuple):
    slot_name: str
    job_id: str | None
    job_start_s: int | None
    named_steady_s: float
    cause: Cause
    available_mib: int
    used_mib: int
    room_for: RoomFor | None = None
    chosen_since: str = ""
    not_paused_since: str | None = None  # on a node that pauses

    @property
    def reason(self) -> str:
        """Why the job was named, for the job's own log and for ours."""
        cause = {
            Cause.SHORTAGE: f"the machine had only {self.available_mib} MB available",
            Cause.FALL: f"the machine had {self.available_mib} MB available, and that was falling fast",
            Cause.THRASHING: f"the machine was thrashing, with {self.available_mib} MB available",
            Cause.BACKFILL: "a job on a primary slot needed this backfill job's memory",
            Cause.PAGING: "the machine was full, and its jobs were waiting for swap",
        }[self.cause]
        room_for = f", and made room for {self.room_for.value}" if self.room_for else ""
        chosen = f"; it was chosen since {self.chosen_since}" if self.chosen_since else ""
        not_paused = f"; a pause would not do, since {self.not_paused_since}" if self.not_paused_since else ""
        return f"{cause}; the job used {self.used_mib} MB{room_for}{chosen}{not_paused}"

    def is_there(self, now: Situation) -> bool:
        track = now.tracks.get(self.slot_name)
        return track is not None and track.is_of(self.job_id, self.job_start_s)


def name(chosen: Candidate, cause: Cause, now: Situation) -> Victim:
    slot_name, use = chosen.slot.name, now.sample.use_of(chosen.slot)
    return Victim(
        slot_name=slot_name,
        job_id=chosen.slot.job_id,
        job_start_s=chosen.slot.job_start_s,
        named_steady_s=now.steady_s,
        cause=cause,
        available_mib=max(0, now.available_mib),
        used_mib=use.taken_mib + now.swapped_mib(slot_name) if use else now.tracks[slot_name].used_mib,
        room_for=_room_for(chosen, now),
        chosen_since=chosen.why,
    )


def _room_for(chosen: Candidate, now: Situation) -> RoomFor:
    if chosen.group is Precedence.OVER_REQUEST and chosen.slot.memory_mib:
        return RoomFor.RUNAWAY
    # Starters are outside their jobs too, and lending brings many more of them.
    least_mib = now.thresholds.low_mib if now.lending.lent_mib else now.thresholds.notable_mib
    if now.outside_growth_mib >= least_mib:
        desktop = now.sample.desktop
        is_owner = now.sample.logins.user_count and desktop and 2 * desktop.memory_mib > now.outside_mib
        return RoomFor.OWNER if is_owner else RoomFor.PROGRAMS
    return RoomFor.LENDERS if now.lending.lent_mib else RoomFor.JOBS
