"""What the checks are given, and what each of them finds."""

from __future__ import annotations

import enum
import functools
from collections.abc import Mapping, Sequence

import attr

from hawkeye_mem.base import policy
from hawkeye_mem.install.sizes import Sizes
from hawkeye_mem.sample import Published, Sample
from hawkeye_mem.settings import Settings

SET_UP = "Run hawkeye-mem setup."
READ_LAST = "Run hawkeye-mem setup, which puts our configuration after it."


class Severity(enum.Enum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"


@attr.frozen
class CheckResult:
    """One line of `check`, and what to do about it."""

    level: Severity
    text: str
    cure: str = ""


ok = functools.partial(CheckResult, Severity.OK)
warning = functools.partial(CheckResult, Severity.WARNING)
failed = functools.partial(CheckResult, Severity.FAILED)


@attr.frozen
class Facts:
    """All that the checks know about a node."""

    config: Mapping[str, str]  # in the files
    settings: Settings  # of the running startd, if it answers
    sizes: Sizes
    sample: Sample
    published: Published | None
    obstacle: str | None  # why the condor account could not run the configured executable
    startd_joblist: str | None  # of the running startd
    obstacles_to_raising: Sequence[str]
    guard_fits_slots: bool
    linux: bool
    has_cgroups: bool
    hides_processes: bool
    state_age_s: float | None  # how long ago a sampler last saved its state
    reads_files_itself: bool  # condor_config_val is absent
    joblist_origin: str | None = None  # what sets the cron list after every file, if anything does
    has_closed_folder: bool = False  # the sampler cannot read what `condor_config_val -set` has stored
    has_read_files: bool | None = None  # the running startd has our configuration as it is in the files


def cure_for(origin: str | None) -> str:
    """What to do about a knob that lacks our part, and was last set there."""
    return f"{policy.OVERRIDE_CURES[origin]}." if origin in policy.OVERRIDE_CURES else READ_LAST
