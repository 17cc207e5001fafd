"""What `setup` and `check` know about an access point."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.install.access_point import configuration as ours
from hawkeye_mem.install.facts import Finding, Level, ok
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.tools import assignments, file_that_sets, run_tool

_RULE = f"JOB_TRANSFORM_{ours.TRANSFORM}".upper()
_NAMES = (*ours.EXTENDED, _RULE, ours.FORMAT_KNOB, "SCHEDD_ADDRESS_FILE")
_SET_UP = "Run hawkeye-mem setup --access-point"


class AccessPoint(NamedTuple):
    """Its configuration, by names in upper case and with any `SCHEDD.` prefix."""

    config: Mapping[str, str]

    def value(self, name: str) -> str:
        return self.config.get(self.name_in_force(name), "")

    def name_in_force(self, name: str) -> str:
        return f"SCHEDD.{name}" if f"SCHEDD.{name}" in self.config else name.upper()

    @property
    def is_set_up(self) -> bool:
        return bool(self.value(ours.FORMAT_KNOB))

    @property
    def asks_for_all(self) -> bool:
        return _RULE in self.config

    @property
    def address(self) -> str | None:
        """The running schedd's."""
        address = Files().read(self.value("SCHEDD_ADDRESS_FILE")).partition("\n")[0].strip()
        return address if address.startswith("<") else None

    @property
    def wanted(self) -> dict[str, tuple[str, ...]]:
        """The words that each list must have."""
        words: dict[str, tuple[str, ...]] = {ours.RECORD_KNOB: ours.RECORDED[:2]}
        if self.asks_for_all:
            words |= {ours.TRANSFORMS_KNOB: (ours.TRANSFORM,), ours.COMMANDS_KNOB: (ours.OPT_OUT,)}
        return words

    def lost(self) -> dict[str, str]:
        """By knob, which file has left our part out of it."""
        names = {
            knob: self.name_in_force(knob)
            for knob, words in self.wanted.items()
            if not _has(self.value(knob), words)
        }
        return {
            knob: f"{file_that_sets(name) or 'a later file'} sets {name} without it"
            for knob, name in names.items()
        }


def read_access_point() -> AccessPoint:
    pattern = rf"^(SCHEDD\.)?({'|'.join(_NAMES)})$"
    dump = run_tool("condor_config_val", "-subsystem", "SCHEDD", "-dump", "-expand", pattern)
    return AccessPoint(assignments(dump))


def verify(installed: bool) -> None:
    """Raises Failure unless HTCondor's own tools read the files as we meant them."""
    found = read_access_point()
    if installed and not found.is_set_up:
        raise Failure("HTCondor does not read the new file")
    if installed and (lost := found.lost()):
        raise Failure("; ".join(lost.values()))


def findings(found: AccessPoint) -> list[Finding]:
    lost, again = found.lost(), _SET_UP + (" --ask-for-all." if found.asks_for_all else ".")
    if ours.RECORD_KNOB in lost and not found.is_set_up:
        text = "recording: jobs do not record their node's state, so `why` and `report` know less"
        return [Finding(Level.WARNING, text, again)]
    topics = {
        ours.RECORD_KNOB: ("recording", "each job records its node's state"),
        ours.TRANSFORMS_KNOB: ("asking", "every vanilla job asks for room"),
        ours.COMMANDS_KNOB: ("opting out", f"a submit file can have {ours.OPT_OUT} = false"),
    }
    results = []
    for knob, words in found.wanted.items():
        topic, works = topics[knob]
        if knob in lost:
            results.append(Finding(Level.FAILED, f"{topic}: it is lost: {lost[knob]}", again))
        elif found.address and not _running_has(found.address, knob, words):
            text = f"{topic}: the running schedd does not have it yet"
            results.append(Finding(Level.FAILED, text, "Run condor_reconfig."))
        else:
            results.append(ok(f"{topic}: {works}"))
    return results


def _has(value: str, words: tuple[str, ...]) -> bool:
    return {word.lower() for word in words} <= set(re.findall(r"\w+", value.lower()))


def _running_has(address: str, knob: str, words: tuple[str, ...]) -> bool:
    try:
        return _has(run_tool("condor_config_val", "-address", address, knob), words)
    except Failure as failure:
        return "not defined" not in str(failure).lower()  # a schedd that will not tell is no cause for alarm
