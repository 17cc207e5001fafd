"""Whether a node's evictions should wake its startd, or have the startd poll each second."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Mapping

from hawkeye_mem.probes.htcondor.tools import evaluate_knob

CONFIG_NAMES = (
    *("NUM_CPUS", "UID_DOMAIN", "FULL_HOSTNAME", "IP_ADDRESS"),
    "(ALLOW|DENY)_(READ|WRITE|DAEMON|ADMINISTRATOR)(_STARTD)?",
    "SEC_(DEFAULT|CLIENT|READ|WRITE)_AUTHENTICATION_METHODS",
)
_MANY_CORES = 64  # from here, a poll each second takes over 1% of a core
_LEVELS_THAT_MAY_WRITE = ("WRITE", "DAEMON", "ADMINISTRATOR")


def is_better_than_polling(config: Mapping[str, str], account: str | None) -> bool:
    """True for a node with many cores, whose security knobs clearly let `account` wake the startd.

    Polling needs no access, and no new process on a node that is short of memory. So any doubt means polling.
    """
    if account is None or (evaluate_knob(config.get("NUM_CPUS", "")) or 0) < _MANY_CORES:
        return False
    # The sampler has no credential. Only FS authentication can tell the startd who it is.
    if not all("FS" in _methods(config, level) for level in ("CLIENT", "READ", "WRITE")):
        return False
    user = f"{account}@{config.get('UID_DOMAIN', '')}"
    hosts = (config.get("FULL_HOSTNAME", ""), config.get("IP_ADDRESS", ""))
    allowed = [entry for level in _LEVELS_THAT_MAY_WRITE for entry in _entries(config, f"ALLOW_{level}")]
    denied = [*_entries(config, "DENY_READ"), *_entries(config, "DENY_WRITE")]
    is_allowed = any(_fits(users, user) and _fits(machines, *hosts) for users, machines in allowed)
    may_be_denied = any(_fits(users, user) for users, _ in denied)
    return is_allowed and not may_be_denied


def _methods(config: Mapping[str, str], level: str) -> list[str]:
    text = config.get(f"SEC_{level}_AUTHENTICATION_METHODS") or config.get(
        "SEC_DEFAULT_AUTHENTICATION_METHODS"
    )
    return re.findall(r"\w+", (text or "FS").upper())  # FS is among HTCondor's defaults


def _entries(config: Mapping[str, str], knob: str) -> list[tuple[str, str]]:
    """The patterns for the user and for the host, of each entry such as `condor@*/*.example.org`."""
    entries = []
    for entry in re.findall(r"[^\s,]+", config.get(f"{knob}_STARTD") or config.get(knob, "")):
        user, _, host = entry.partition("/")
        names_a_user = "@" in user or user == "*"
        entries.append((user, host or "*") if names_a_user else ("*", entry))
    return entries


def _fits(pattern: str, *names: str) -> bool:
    return any(fnmatch.fnmatchcase(name.lower(), pattern.lower()) for name in names)
