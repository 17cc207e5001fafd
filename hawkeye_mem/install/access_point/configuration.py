"""The configuration of an access point: what it records, which jobs it marks, and what it does on request."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.base import reruns, units
from hawkeye_mem.install.configuration import program, template

FORMAT = 2
FORMAT_KNOB = "HawkeyeMemAccessPointFormat"
RECORDED = ("AvailMemPerSlot", "MemoryStarved", "CondorVersion")
ASKING, MARKING = "HawkeyeMem", "HawkeyeMemMark"  # transforms
RETRYING = "HAWKEYEMEM_RETRY"  # a daemon. The sampler would take HAWKEYE_MEM_RETRY for a misspelt knob
OPT_OUT = "ask_for_room"
ASKED_FOR = "HawkeyeMemAskedByAccessPoint"  # in the ad of each job that the transform has changed
# True without the plugin and without a sample, so that no fault of ours can close a pool.
CLAUSE = "(TARGET.AvailMemPerSlot < MY.RequestMemory) =!= true"
RECORD_KNOB, TRANSFORMS_KNOB, COMMANDS_KNOB, DAEMONS_KNOB = EXTENDED = (
    "SYSTEM_JOB_MACHINE_ATTRS",
    "JOB_TRANSFORM_NAMES",
    "EXTENDED_SUBMIT_COMMANDS",
    "DAEMON_LIST",
)
RULE_KNOBS = ("SYSTEM_PERIODIC_REMOVE", "SYSTEM_PERIODIC_HOLD")
KNOWN_RULES_KNOB = "HawkeyeMemKnownRules"

_HEAD = f"""\
# hawkeye-mem on an access point. It extends the site's lists, so it must be read after them.
{FORMAT_KNOB} = {FORMAT}
"""


class AccessPoint(NamedTuple):
    """Its configuration, by names in upper case and with any prefix."""

    config: Mapping[str, str]

    def value(self, name: str) -> str:
        return self.config.get(self.name_in_force(name), "")

    def name_in_force(self, name: str) -> str:
        """A form with the daemon's prefix is read in place of the plain knob."""
        daemon = "MASTER" if name == DAEMONS_KNOB else "SCHEDD"
        own = f"{daemon}.{name.upper()}"
        return own if own in self.config else name.upper()

    @property
    def is_set_up(self) -> bool:
        return bool(self.value(FORMAT_KNOB))

    @property
    def submit_requirements(self) -> list[str]:
        """Those that refuse a job, and do not only warn."""
        names = (
            f"SUBMIT_REQUIREMENT_{tag}" for tag in re.findall(r"\w+", self.value("SUBMIT_REQUIREMENT_NAMES"))
        )
        return [
            self.value(name)
            for name in names
            if units.bare(self.value(f"{name}_IS_WARNING")) not in units.YES
        ]

    @property
    def rules(self) -> list[str]:
        """The knobs by which the schedd removes or holds jobs."""
        tags = {knob: re.findall(r"\w+", self.value(f"{knob}_NAMES").upper()) for knob in RULE_KNOBS}
        return [*RULE_KNOBS, *sorted({f"{knob}_{tag}" for knob in RULE_KNOBS for tag in tags[knob]})]


def configuration(site: AccessPoint, ask_for_all: bool, retry_command: Sequence[str] | None) -> str:
    """`retry_command` runs hawkeye-mem: an executable, then any arguments. None leaves held jobs alone."""
    text = _HEAD + _marking(site.rules)
    additions = [
        (RECORD_KNOB, " ".join(RECORDED)),
        (TRANSFORMS_KNOB, MARKING),
        (COMMANDS_KNOB, f"{reruns.COMMAND} = true"),  # the value gives only the command's type
    ]
    if ask_for_all:
        text += template("asking", NAME=ASKING, OPT_OUT=OPT_OUT, CLAUSE=CLAUSE, ASKED_FOR=ASKED_FOR)
        additions += [(TRANSFORMS_KNOB, ASKING), (COMMANDS_KNOB, f"{OPT_OUT} = true")]
    if retry_command:
        text += template("retrying", NAME=RETRYING, **program(retry_command, "retry"))
        additions.append((DAEMONS_KNOB, RETRYING))
    text += "\n"
    for knob, addition in additions:
        for name in sorted({knob, site.name_in_force(knob)}):
            if knob == COMMANDS_KNOB:
                text += f"{name} @=end\n$({name})\n{addition}\n@end\n"
            else:
                text += f"{name} = $({name}) {addition}\n"
    return text


def _marking(rules: Sequence[str]) -> str:
    return template(
        "marking",
        NAME=MARKING,
        KNOWN_KNOB=KNOWN_RULES_KNOB,
        KNOWN=" ".join(rules),
        RULE_TEXT=reruns.any_of(["Rule"]),
        ENDS=reruns.ends_a_rerun("$(HawkeyeMemRuleText)", starts="1"),
        MARKS="".join(template("mark", RULE=rule, MARK=reruns.MARK) for rule in rules),
    )
