"""Whether memory ended a run, and by which means. Every command goes by this."""

from __future__ import annotations

import enum

from hawkeye_mem.pool.bindings import Ad, flag, integer, text

_OUT_OF_RESOURCES, _MEMORY_SUBCODE = 34, 102
_SIGKILL = 9


class Stop(enum.Enum):
    """The values are keys in the JSON of `report`."""

    KILLED = "killed"
    OOM_HOLD = "held_by_htcondor"
    OUR_HOLD = "held_by_hawkeye_mem"
    SITE_HOLD = "held_by_site"


def killed(ad: Ad) -> Stop | None:
    by_signal = flag(ad, "ExitBySignal") and integer(ad, "ExitSignal") == _SIGKILL
    return Stop.KILLED if by_signal or integer(ad, "ExitCode") == 128 + _SIGKILL else None


def held(ad: Ad, prefix: str) -> Stop | None:
    """`prefix` is HoldReason, LastHoldReason or VacateReason."""
    reason = text(ad, prefix) or ""
    code, subcode = integer(ad, prefix + "Code"), integer(ad, prefix + "SubCode")
    if "hawkeye-mem: the job used" in reason:
        return Stop.OUR_HOLD
    if code == _OUT_OF_RESOURCES and (subcode == _MEMORY_SUBCODE or "memory" in reason.lower()):
        return Stop.OOM_HOLD
    return Stop.SITE_HOLD if subcode == _MEMORY_SUBCODE and "memory" in reason.lower() else None
