"""What the checks are given, and what each of them finds."""

from __future__ import annotations

import enum
import functools
from collections.abc import Mapping, Sequence

import attr

from hawkeye_mem.install.sizes import Sizes
from hawkeye_mem.sample import Published, Sample
from hawkeye_mem.settings import Settings

SET_UP = "Run hawkeye-mem setup."
READ_LAST = "Run hawkeye-mem setup, which puts our configuration after it."
RESTART = "condor_restart -peaceful -daemon startd"


class Level(enum.Enum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"


@attr.frozen
class Finding:
    level: Level
    text: str
    cure: str = ""


ok = functools.partial(Finding, Level.OK)
warning = functools.partial(Finding, Level.WARNING)
failed = functools.partial(Finding, Level.FAILED)


@attr.frozen
class Facts:
    config: Mapping[str, str]
    settings: Settings
    sizes: Sizes
    sample: Sample
    published: Published | None
    obstacle: str | None  # why the condor account could not run the configured executable
    startd_joblist: str | None  # of the running daemon
    obstacles_to_raising: Sequence[str]
    guard_fits_slots: bool
    linux: bool
    has_cgroups: bool
    hides_processes: bool
    state_age_s: float | None  # how long ago a sampler last saved its state
    reads_files_itself: bool  # condor_config_val is absent
