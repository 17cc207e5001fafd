"""The HAWKEYE_MEM_* knobs. docs/reference.md says what each does."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import attr

from hawkeye_mem.base import units
from hawkeye_mem.base.policy import EVICT, HOLD, PAUSE, RECHECK
from hawkeye_mem.base.text import printable
from hawkeye_mem.base.units import Size

PREFIX = "HAWKEYE_MEM_"
EVICT_RANK, LEND_FROM = "HAWKEYE_MEM_EVICT_RANK", "HAWKEYE_MEM_LEND_FROM"
EXPIRY_INTERVALS = 12


@attr.frozen
class Knob:
    name: str
    field: str
    parse: Callable[[str], object]
    default: str  # as the manual gives it; a test holds it to the value in Knobs


@attr.frozen
class Knobs:
    enable: bool = True
    interval_s: float = 5
    reserve: Size | None = None
    desktop_reserve: Size = Size(percent=10)
    settle_s: float = 120
    cooldown_s: float | None = None
    enforce: bool = False
    hold_factor: float | None = None
    evict: bool = False
    overcommit: bool = False
    pause: bool = False
    pause_limit_s: float = 7200
    # These two are ClassAd expressions over a job's ad, on one line.
    evict_rank: str = "0"
    lend_from: str = "true"
    mistakes: tuple[str, ...] = ()  # values that are ignored, each with its cause
    unknown: tuple[str, ...] = ()  # names that look like ours

    @property
    def policies(self) -> tuple[str, ...]:
        """The policies that are switched on, whether or not they work."""
        switches = {RECHECK: True, HOLD: self.hold_factor, EVICT: self.evicts, PAUSE: self.pause}
        return tuple(name for name, is_on in switches.items() if is_on and self.enable)

    @property
    def evicts(self) -> bool:
        return self.evict or self.overcommit or self.pause

    @property
    def enforces(self) -> bool:
        return self.enforce or self.overcommit

    @property
    def horizon_s(self) -> float:
        """How far back lending looks, and the age at which a job is half trusted: 30 minutes by default."""
        return 15 * max(self.settle_s, self.interval_s)

    @property
    def lifetime_s(self) -> int:
        return math.ceil(EXPIRY_INTERVALS * self.interval_s)

    def reserve_mib(self, capacity_mib: int) -> int:
        if self.reserve is None:
            return min(max(capacity_mib // 50, 64), 2048)
        return self.reserve.of(capacity_mib)


KNOBS = (
    Knob("HAWKEYE_MEM_ENABLE", "enable", units.switch, "true"),
    Knob("HAWKEYE_MEM_INTERVAL", "interval_s", lambda text: units.seconds(text, 1, 3600), "5"),
    Knob("HAWKEYE_MEM_RESERVE", "reserve", units.size, "2% of RAM, from 64 MB to 2 GB"),
    Knob("HAWKEYE_MEM_DESKTOP_RESERVE", "desktop_reserve", units.size, "10%"),
    Knob("HAWKEYE_MEM_SETTLE", "settle_s", units.seconds, "120"),
    Knob("HAWKEYE_MEM_COOLDOWN", "cooldown_s", units.seconds, "4 once the memory is back, and 60 until then"),
    Knob("HAWKEYE_MEM_ENFORCE", "enforce", units.switch, "false"),
    Knob("HAWKEYE_MEM_HOLD_FACTOR", "hold_factor", units.factor, "off"),
    Knob("HAWKEYE_MEM_EVICT", "evict", units.switch, "false"),
    Knob("HAWKEYE_MEM_OVERCOMMIT", "overcommit", units.switch, "false"),
    Knob("HAWKEYE_MEM_PAUSE", "pause", units.switch, "false"),
    Knob("HAWKEYE_MEM_PAUSE_LIMIT", "pause_limit_s", lambda text: units.seconds(text, 1, 30 * 86400), "7200"),
    Knob(EVICT_RANK, "evict_rank", units.job_expression, "0"),
    Knob(LEND_FROM, "lend_from", units.job_expression, "true"),
)
KNOB_NAMES = tuple(knob.name for knob in KNOBS)


def read_knobs(
    config: Mapping[str, str], ram_mib: int | None = None, parses: Callable[[str], bool] = bool
) -> Knobs:
    """Our knobs, from HTCondor's configuration. A bad value is named in `mistakes`, and its default holds.

    `parses` says whether HTCondor takes a text for one expression.
    """
    values: dict[str, Any] = {}
    mistakes = []
    for knob in KNOBS:
        text = config.get(knob.name, "").strip()
        if not units.bare(text):
            continue
        try:
            value = _within_ram(knob.parse(text), ram_mib)
            if isinstance(value, str) and not parses(value):
                raise ValueError("it is not a ClassAd expression")
            values[knob.field] = value
        except ValueError as error:
            mistakes.append(f"{knob.name} = {printable(text, 40)} is ignored: {error}")
    unknown = sorted(name for name in config if name.startswith(PREFIX) and name not in KNOB_NAMES)
    return Knobs(**values, mistakes=tuple(mistakes), unknown=tuple(unknown))


def _within_ram(value: object, ram_mib: int | None) -> object:
    """The value. Raises ValueError for a size that cannot be meant on this machine."""
    # `512G` for `512M` would close every node that reads it, and `0.1` for `10%` would keep nothing.
    if not isinstance(value, Size):
        return value
    if ram_mib and value.mib >= ram_mib:
        raise ValueError(f"this machine has only {ram_mib} MB for jobs")
    if value.percent >= 100:
        raise ValueError("that would leave nothing for jobs")
    if 0 < value.mib < 1:
        raise ValueError("that is under 1 MB: write a share as 10%, or a size as 100M")
    return value
