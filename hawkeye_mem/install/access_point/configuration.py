"""The configuration of an access point: what it records, which jobs it marks, and what it does on request."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from hawkeye_mem.base import reruns
from hawkeye_mem.base.job_names import ASKED_FOR, OPT_OUT
from hawkeye_mem.install.configuration import program, template
from hawkeye_mem.probes.htcondor.access_point import (
    COMMANDS_KNOB,
    DAEMONS_KNOB,
    FORMAT_KNOB,
    RECORD_KNOB,
    RETRYING,
    TRANSFORMS_KNOB,
    AccessPoint,
)

FORMAT = 2
RECORDED = ("AvailMemPerSlot", "MemoryStarved", "CondorVersion")
ASKING, MARKING = "HawkeyeMem", "HawkeyeMemMark"  # transforms
# True without the plugin and without a sample, so that no fault of ours can close a pool.
CLAUSE = "(TARGET.AvailMemPerSlot < MY.RequestMemory) =!= true"
_WIDTH = 150
KNOWN_RULES_KNOB = "HawkeyeMemKnownRules"

_HEAD = f"""\
# hawkeye-mem on an access point. It extends the site's lists, so it must be read after them.
{FORMAT_KNOB} = {FORMAT}
"""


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
        OWN_REQUEST=reruns.OWN_REQUEST,
        KNOWN=" ".join(rules),
        ENDS_RERUN=_in_lines(reruns.ends_a_rerun("$(HawkeyeMemRuleText)", starts="1")),
        ENDS_PAUSE=_in_lines(reruns.ends_a_pause("$(HawkeyeMemRuleText)")),
        MARKS="".join(
            template("mark", RULE=rule, MARK=reruns.MARK, TIMED=reruns.TIMED_MARK) for rule in rules
        ),
    )


def _in_lines(expression: str) -> str:
    return "\n".join(textwrap.wrap(expression, _WIDTH, break_long_words=False, break_on_hyphens=False))
