"""What a sampler leaves for the next one: a reconfig or a crash must cost no peak and no cool-down.

The file is JSON, in the format that docs/rules.md describes. Its times are the steady clock's, so all
but the losses hold only for the startd under which they were written.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from typing import Any

import attr

from hawkeye_mem.base.text import printable
from hawkeye_mem.decisions.eviction.causes import Cause
from hawkeye_mem.decisions.eviction.evictions import Evictions, Wariness
from hawkeye_mem.decisions.eviction.naming import RoomFor, Victim
from hawkeye_mem.decisions.eviction.pauses import Pause
from hawkeye_mem.decisions.health.starvation import Starvation
from hawkeye_mem.decisions.jobs.account import Account
from hawkeye_mem.decisions.jobs.history import Usage, Work
from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.decisions.room.empty_node import Ceiling
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.tools import file_suffix

FILE_NAME = "HawkeyeMemState"
FORMAT = 4
SAVE_EVERY_S = 30


def _number(value: Any) -> int:
    if type(value) not in (int, float) or not abs(value) < 2**53:
        raise ValueError(value)
    return int(value)


def _count(value: Any) -> int:
    return max(0, _number(value))


def _optional(read: Callable[[Any], object]) -> Callable[[Any], object]:
    return lambda value: None if value is None else read(value)


# The keys of each record, with what makes a value fit to be saved or used.
Keys = Mapping[str, Callable[[Any], Any]]
_JOB: Keys = {"job_id": _optional(str), "job_start_s": _optional(_number)}
_TRACK: Keys = {
    **_JOB,
    "cpus": _count,
    "started_steady_s": _number,
    "begun_steady_s": _optional(_number),
    "outside_at_start_mib": _number,
    "peak_mib": _count,
    "used_mib": _count,
    "started_under_mib": _count,
    "certain_peak_mib": _count,
    "paused_s": _count,
}
_VICTIM: Keys = {
    "slot_name": str,
    **_JOB,
    "named_steady_s": _number,
    "cause": Cause,
    "available_mib": _number,
    "used_mib": _count,
}
_PAUSED: Keys = {**_VICTIM, "room_for": _optional(RoomFor), "chosen_since": printable}
_PAUSE: Keys = {"resumed_steady_s": _optional(_number)}
_EVICTIONS: Keys = {"total": _count, "last_steady_s": _optional(_number)}
_WARINESS: Keys = {"request_mib": _count, "calm_outside_mib": _optional(_number)}
_STARVATION: Keys = {
    "starved": bool,
    "since_s": _optional(_number),
    "finding": str,
    "sign_steady_s": _number,
    "cured_at_mib": _optional(_number),
    "repeats": _count,
    "reopened_steady_s": _optional(_number),
}
_CEILING: Keys = {"mib": _count, "steady_s": _number}
_USAGE: Keys = {"peaks_mib_s": _count, "requests_mib_s": _count, "watched_s": _count}
_WORK: Keys = {"done_core_s": _count, "lost_core_s": _count}
_ACCOUNT: Keys = {"gained_core_s": _count, "evicted_core_s": _count, "paused_core_s": _count}


def state_path(log_folder: str) -> str:
    return os.path.join(log_folder, FILE_NAME + file_suffix())


class StateFile:
    def __init__(self, path: str, startd: str) -> None:
        """`startd` tells this run of the startd from any other: its pid, a space, and perhaps its address."""
        self._path = path
        self._startd = startd
        self.problem: str | None = None  # why the last save failed

    def save(self, past: Past, steady_s: float) -> None:
        state = {
            "format": FORMAT,
            "startd": self._startd,
            "steady_s": int(steady_s),
            "losses": _saved(past.work, _WORK),
            "account": _saved(past.account, _ACCOUNT),
            "usage": _saved(past.usage, _USAGE),
            "verdict": past.starvation and _saved(past.starvation, _STARVATION),
            "tracks": {name: _saved(track, _TRACK) for name, track in past.tracks.items()},
            "victims": [_saved(victim, _VICTIM) for victim in past.evictions.victims],
            "pauses": [
                _saved(each.victim, _PAUSED) | _saved(each, _PAUSE) for each in past.evictions.pauses.values()
            ],
            "evictions": _saved(past.evictions, _EVICTIONS),
            "ceiling": past.ceiling and _saved(past.ceiling, _CEILING),
            "wariness": past.evictions.wariness and _saved(past.evictions.wariness, _WARINESS),
        }
        # A full disk must not stop the figures, and a crash must not leave half a file.
        try:
            with open(self._path + ".new", "w", encoding="ascii") as file:
                file.write(json.dumps(state, separators=(",", ":")))
            os.replace(self._path + ".new", self._path)
            self.problem = None
        except OSError as error:
            self.problem = f"$(LOG)/{os.path.basename(self._path)} cannot be written: {error.strerror}"

    def restore(self, past: Past, steady_s: float) -> Past:
        """`past`, with what the file remembers. A file that is missing, damaged or newer changes nothing."""
        try:
            state = json.loads(Files().read(self._path))
            state = _from_format_1(state) if state["format"] == 1 else state
            state = _from_format_2(state) if state["format"] == 2 else state
            state = _from_format_3(state) if state["format"] == 3 else state
            if state["format"] != FORMAT:
                return past
            restored = attr.evolve(past, work=Work(**_read(state["losses"], _WORK)))
            is_this_run = state["startd"].startswith(self._startd) and _number(state["steady_s"]) <= steady_s
            return _with_run(restored, state, steady_s) if is_this_run else restored
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            return past


def _with_run(past: Past, state: Any, steady_s: float) -> Past:
    starvation = None
    if state["verdict"]:
        fields = _read(state["verdict"], _STARVATION)
        fields["sign_steady_s"] = min(fields["sign_steady_s"], steady_s)  # damage must not close the node
        starvation = Starvation(**fields)
    tracks = {name: Track(**_read(saved, _TRACK)) for name, saved in state["tracks"].items()}
    victims = tuple(Victim(**_read(saved, _VICTIM)) for saved in state["victims"])
    wariness = state["wariness"] and Wariness(**_read(state["wariness"], _WARINESS))
    pauses = {
        saved["slot_name"]: Pause(Victim(**_read(saved, _PAUSED)), **_read(saved, _PAUSE))
        for saved in state["pauses"]
    }
    evictions = Evictions(
        victims, wariness=wariness or None, pauses=pauses, **_read(state["evictions"], _EVICTIONS)
    )
    usage = Usage(**_read(state["usage"], _USAGE))
    ceiling = Ceiling(**_read(state["ceiling"], _CEILING)) if state["ceiling"] else None
    past = attr.evolve(past, account=Account(**_read(state["account"], _ACCOUNT)), ceiling=ceiling)
    return attr.evolve(past, starvation=starvation, tracks=tracks, usage=usage, evictions=evictions)


def _saved(record: object, keys: Keys) -> dict[str, Any]:
    return {key: fit(getattr(record, key)) for key, fit in keys.items()}


def _read(saved: Any, keys: Keys) -> dict[str, Any]:
    return {key: fit(saved[key]) for key, fit in keys.items()}


def _from_format_1(state: Any) -> Any:
    """The state in format 2. Format 1 kept records by position, and the jobs of static slots apart."""
    tracks = {}
    for name, (job, *values) in state["tracks"].items():
        tracks[name] = dict(zip(_TRACK, [*job, *values[:-1], 0, 0]))
    for name, (job, started_s, started_under_mib, peak_mib, has_begun) in state["static_jobs"].items():
        values = [*job, 1, started_s, started_s if has_begun else None, 0, peak_mib, 0]
        track = tracks.get(name) or dict(zip(_TRACK, values))
        tracks[name] = {**track, "started_under_mib": started_under_mib, "certain_peak_mib": peak_mib}
    return {
        **state,
        "format": 2,
        "losses": state["lessons"],
        "usage": dict.fromkeys(_USAGE, 0),
        "verdict": state["verdict"] and {**state["verdict"], "finding": state["verdict"]["sign"]},
        "tracks": tracks,
        "victims": [dict(zip(_VICTIM, [name, *job, *rest])) for name, job, *rest in state["victims"]],
        "evictions": dict(zip([*_EVICTIONS, "guard_mib"], state["evictions"])),
    }


def _from_format_2(state: Any) -> Any:
    request_mib = state["evictions"]["guard_mib"]
    wariness = {"request_mib": request_mib, "calm_outside_mib": None} if request_mib else None
    return {**state, "format": 3, "wariness": wariness, "pauses": [], "account": dict.fromkeys(_ACCOUNT, 0)}


def _from_format_3(state: Any) -> Any:
    """The state in format 4. Format 3 had two more causes, no ceiling, and no time for a job's pauses."""
    for track in state["tracks"].values():
        track["paused_s"] = 0
    for victim in (*state["victims"], *state["pauses"]):
        if victim["cause"] in ("headroom", "displaced"):
            victim["cause"] = Cause.SHORTAGE.value
    return {**state, "format": 4, "ceiling": None}
