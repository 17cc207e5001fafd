"""What identifies a running job, on any platform."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Starter(NamedTuple):
    """A condor_starter that is a direct child of our own startd."""

    pid: int
    started: float  # in the platform's own unit; only ever compared for equality
    slot_name: str


def slot_name_in(arguments: Sequence[str]) -> str | None:
    """STARTER_LOG_NAME_APPEND can give `-a` another meaning, and then `-slot-name` is there too."""
    for flag in ("-slot-name", "-a"):
        if flag in arguments[:-1]:
            return arguments[arguments.index(flag) + 1]
    return None
