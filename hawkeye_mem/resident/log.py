"""The sampler's log: a line each time the node becomes starved or opens, and for each job that it names."""

from __future__ import annotations

import os

from hawkeye_mem.base.capped_log import append_line
from hawkeye_mem.decisions.eviction.naming import Victim
from hawkeye_mem.decisions.health.starvation import Starvation

FILE_NAME = "HawkeyeMemLog"


class StateLog:
    def __init__(self, folder: str, suffix: str) -> None:
        self._path = os.path.join(folder, FILE_NAME + suffix)

    def write(self, starvation: Starvation) -> None:
        self._append(
            starvation.since_s, f"{'starved' if starvation.starved else 'open'}: {starvation.reason}"
        )

    def write_victim(self, verb: str, victim: Victim, time_s: int | None, lent_mib: int | None) -> None:
        self._append(time_s, f"{verb}: {_job(victim)}: {victim.reason}; {lent_mib or 0} MB was lent")

    def write_resumption(self, victim: Victim, time_s: int | None, steady_s: float) -> None:
        self._append(time_s, f"resumed: {_job(victim)}, after {steady_s - victim.named_steady_s:.0f} s")

    def _append(self, time_s: int | None, text: str) -> None:
        append_line(self._path, time_s, text)


def _job(victim: Victim) -> str:
    return f"job {victim.job_id or '?'} in {victim.slot_name}"
