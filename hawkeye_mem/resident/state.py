"""What a sampler leaves for the next one: a reconfig or a crash must cost no peak and no cool-down.

The file is JSON, in the format that docs/rules.md describes. Its times are the steady clock's, so all
but the lessons hold only for the startd under which they were written.
"""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any

import attr

from hawkeye_mem.decisions.eviction.causes import Cause, Evictions, Victim
from hawkeye_mem.decisions.health.verdict import Verdict
from hawkeye_mem.decisions.jobs.lessons import MAX_BATCHES, MAX_EVICTED_JOBS, Batch, Lessons
from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.decisions.offers.promises import StaticJob
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.probes.files import MAX_FILE_BYTES, Files

FILE_NAME = "HawkeyeMemState"
FORMAT = 1
MAX_BYTES = MAX_FILE_BYTES  # 4,096 busy slots take under 1 MiB


class StateFile:
    def __init__(self, path: str, startd: str) -> None:
        """`startd` tells this run of the startd from any other."""
        self._path = path
        self._startd = startd

    def save(self, past: Past, steady_s: float) -> None:
        state = {
            "format": FORMAT,
            "lessons": _lessons_as_json(past.lessons),
            "startd": self._startd,
            "steady_s": int(steady_s),
            **_run_as_json(past),
        }
        # A full disk must not stop the figures, and a crash must not leave half a file.
        with contextlib.suppress(OSError):
            with open(self._path + ".new", "w", encoding="ascii") as file:
                file.write(json.dumps(state, separators=(",", ":")))
            os.replace(self._path + ".new", self._path)

    def restore(self, past: Past, steady_s: float) -> Past:
        """A file that is missing, damaged or of an unknown format changes nothing."""
        try:
            state = json.loads(Files(max_bytes=MAX_BYTES).read(self._path))
            if state["format"] != FORMAT:
                return past
            restored = attr.evolve(past, lessons=_lessons(state["lessons"]))
            is_this_run = state["startd"] == self._startd and _whole(state["steady_s"]) <= steady_s
            return _with_run(restored, state, steady_s) if is_this_run else restored
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            return past


def _lessons_as_json(lessons: Lessons) -> dict[str, object]:
    return {
        "batches": lessons.batches,
        "evictions": lessons.evictions,
        "done_core_s": int(lessons.done_core_s),
        "lost_core_s": int(lessons.lost_core_s),
    }


def _lessons(saved: Any) -> Lessons:
    batches = [(key, Batch(*map(_count, batch))) for key, batch in saved["batches"].items()]
    evictions = [(key, _count(times)) for key, times in saved["evictions"].items()]
    return Lessons(
        dict(batches[-MAX_BATCHES:]),
        dict(evictions[-MAX_EVICTED_JOBS:]),
        _count(saved["done_core_s"]),
        _count(saved["lost_core_s"]),
    )


def _run_as_json(past: Past) -> dict[str, object]:
    verdict, evictions = past.verdict, past.evictions
    return {
        "verdict": verdict
        and {
            "starved": verdict.starved,
            "since_s": verdict.since_s,
            "sign": verdict.sign,
            "sign_steady_s": _seconds(verdict.sign_steady_s),
            "cured_at_mib": verdict.cured_at_mib,
            "repeats": verdict.repeats,
            "reopened_steady_s": _seconds(verdict.reopened_steady_s),
        },
        "static_jobs": {
            name: [job.identity, int(job.started_steady_s), job.started_under_mib, job.peak_mib, job.begun]
            for name, job in past.static_jobs.items()
        },
        "tracks": {
            name: [
                *(track.identity, track.cpus, int(track.started_steady_s), _seconds(track.begun_steady_s)),
                *(track.outside_at_start_mib, track.peak_mib, track.used_mib, int(track.usual_mib)),
            ]
            for name, track in past.tracks.items()
        },
        "victims": [
            [
                each.slot_name,
                each.identity,
                int(each.named_steady_s),
                each.cause.value,
                each.available_mib,
                each.used_mib,
            ]
            for each in evictions.victims
        ],
        "evictions": [evictions.count, _seconds(evictions.last_steady_s), evictions.guard_mib],
    }


def _with_run(past: Past, state: Any, steady_s: float) -> Past:
    static_jobs = {
        name: StaticJob(_identity(identity), _whole(started_s), _count(under), _count(peak), bool(begun))
        for name, (identity, started_s, under, peak, begun) in state["static_jobs"].items()
    }
    tracks = {name: _track(saved, steady_s) for name, saved in state["tracks"].items()}
    victims = tuple(
        Victim(str(name), _identity(identity), _whole(named_s), Cause(cause), _whole(left), _count(used))
        for name, identity, named_s, cause, left, used in state["victims"]
    )
    count, last_s, guard_mib = state["evictions"]
    return attr.evolve(
        past,
        verdict=_verdict(state["verdict"], steady_s) if state["verdict"] else None,
        static_jobs=static_jobs,
        tracks=tracks,
        evictions=Evictions(victims, _count(count), _optional(last_s), _count(guard_mib)),
    )


def _track(saved: Any, steady_s: float) -> Track:
    identity, cpus, started_s, begun_s, outside_mib, peak_mib, used_mib, usual_mib = saved
    return Track(
        identity=_identity(identity),
        job=None,  # the startd tells that again
        cpus=_count(cpus),
        started_steady_s=_whole(started_s),
        begun_steady_s=_optional(begun_s),
        outside_at_start_mib=_whole(outside_mib),
        peak_mib=_count(peak_mib),
        used_mib=_count(used_mib),
        usual_mib=_count(usual_mib),
        seen_steady_s=steady_s,
    )


def _verdict(saved: Any, steady_s: float) -> Verdict:
    return Verdict(
        starved=bool(saved["starved"]),
        reason=str(saved["sign"]),
        since_s=_optional(saved["since_s"]),
        sign=str(saved["sign"]),
        sign_steady_s=min(_whole(saved["sign_steady_s"]), steady_s),  # a damaged one must not close the node
        cured_at_mib=_optional(saved["cured_at_mib"]),
        repeats=_count(saved["repeats"]),
        reopened_steady_s=_optional(saved["reopened_steady_s"]),
    )


def _seconds(steady_s: float | None) -> int | None:
    return None if steady_s is None else int(steady_s)


def _identity(saved: Any) -> tuple[str | None, int | None]:
    job_id, start_s = saved
    return None if job_id is None else str(job_id), _optional(start_s)


def _optional(value: object) -> int | None:
    return None if value is None else _whole(value)


def _whole(value: object) -> int:
    if type(value) is not int or abs(value) >= 2**53:
        raise ValueError(value)
    return value


def _count(value: object) -> int:
    return max(0, _whole(value))
