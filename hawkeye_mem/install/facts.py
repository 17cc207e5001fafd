"""What the checks are given, and what each of them finds."""

from __future__ import annotations

import enum
from collections.abc import Mapping

import attr

from hawkeye_mem.knobs import Settings
from hawkeye_mem.sample import Published, Sample

CRON_JOB = "HAWKEYE_MEM"
READ_LAST = "Run hawkeye-mem setup, which puts our configuration after it."


class Level(enum.Enum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"


@attr.frozen
class Finding:
    level: Level
    text: str
    cure: str = ""


@attr.frozen
class Facts:
    config: Mapping[str, str]
    settings: Settings
    sample: Sample
    published: Published | None
    obstacle: str | None  # why the condor account could not run the configured executable
    startd_joblist: str | None  # of the running daemon
    linux: bool
    has_cgroups: bool
    hides_processes: bool
    other_startds: tuple[int, ...] = ()  # the pids of those on this host that also run a sampler
    # Where we cannot ask the startd: how long ago a sampler last saved its state, which it does every 30 s.
    state_age_s: float | None = None
    reads_files_itself: bool = False  # condor_config_val is absent


def ok(text: str) -> Finding:
    return Finding(Level.OK, text)
