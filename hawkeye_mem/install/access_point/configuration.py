"""An access point's configuration: what it records, what it copies into jobs, and what it does on request."""

from __future__ import annotations

from collections.abc import Sequence

from hawkeye_mem.base.job_names import (
    ASKED_FOR,
    CAN_PAUSE,
    CAN_RUN_AGAIN,
    OPT_OUT,
    OWN_REQUEST,
    SCHEDDS_RULES,
)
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

FORMAT = 3
RECORDED = ("AvailMemPerSlot", "MemoryStarved", "CondorVersion")
ASKING, MARKING = "HawkeyeMem", "HawkeyeMemMark"  # transforms
# True without the plugin and without a sample, so that no fault of ours can close a pool.
CLAUSE = "(TARGET.AvailMemPerSlot < MY.RequestMemory) =!= true"
KNOWN_RULES_KNOB = "HawkeyeMemKnownRules"

_HEAD = f"""\
# hawkeye-mem on an access point. It extends the site's lists, so it must be read after them.
{FORMAT_KNOB} = {FORMAT}

"""


def configuration(site: AccessPoint, ask_for_all: bool, retry_command: Sequence[str] | None) -> str:
    """`retry_command` runs hawkeye-mem: an executable, then any arguments. None leaves held jobs alone."""
    text = _HEAD + _copying(site.rules)
    additions = [
        (RECORD_KNOB, " ".join(RECORDED)),
        (TRANSFORMS_KNOB, MARKING),
        (COMMANDS_KNOB, f"{CAN_RUN_AGAIN} = true"),  # the value gives only the command's type
        (COMMANDS_KNOB, f"{CAN_PAUSE} = true"),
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


def _copying(rules: Sequence[str]) -> str:
    """The transform that copies these knobs of the schedd's into each job."""
    return template(
        "copying",
        NAME=MARKING,
        KNOWN_KNOB=KNOWN_RULES_KNOB,
        KNOWN=" ".join(rules),
        ANY_RULE=" || \\\n    ".join(f"HawkeyeMem_{rule} =?= true" for rule in rules),
        COPIES="".join(template("copy-rule", RULE=rule, SCHEDDS_RULES=SCHEDDS_RULES) for rule in rules),
        OWN_REQUEST=OWN_REQUEST,
    )
