"""The configuration of an access point: record the node's state with each job, and make jobs ask for room."""

from collections.abc import Collection

FORMAT = 1
FORMAT_KNOB = "HawkeyeMemAccessPointFormat"
RECORDED = ("AvailMemPerSlot", "MemoryStarved", "CondorVersion")
TRANSFORM = "HawkeyeMem"
OPT_OUT = "ask_for_room"
ASKED_FOR = "HawkeyeMemAskedByAccessPoint"  # in the ad of each job that the transform has changed
# True without the plugin and without a sample, so that no fault of ours can close a pool.
CLAUSE = "(TARGET.AvailMemPerSlot < MY.RequestMemory) =!= true"
RECORD_KNOB, TRANSFORMS_KNOB, COMMANDS_KNOB = EXTENDED = (
    "SYSTEM_JOB_MACHINE_ATTRS",
    "JOB_TRANSFORM_NAMES",
    "EXTENDED_SUBMIT_COMMANDS",
)

_HEAD = f"""\
# hawkeye-mem on an access point. It extends the site's lists, so it must be read after them.
{FORMAT_KNOB} = {FORMAT}
"""
_TRANSFORM = f"""
# Every vanilla job asks for room, unless its submit file has `{OPT_OUT} = false`. Under late
# materialization this runs for the cluster and again for each job, so it looks for its own clause.
JOB_TRANSFORM_{TRANSFORM} @=end
REQUIREMENTS JobUniverse == 5 && {OPT_OUT} =!= false && !regexp("AvailMemPerSlot", unparse(Requirements), "i")
# Text that is pasted here is expanded again, so requirements with a dollar sign are referred to instead.
EVALMACRO has_dollar regexp("[$]", unparse(Requirements))
if $(has_dollar)
    COPY Requirements HawkeyeMemOwnRequirements
    SET Requirements HawkeyeMemOwnRequirements && {CLAUSE}
else
    SET Requirements ($(MY.Requirements)) && {CLAUSE}
endif
SET {ASKED_FOR} true
@end
"""


def configuration(ask_for_all: bool, site_names: Collection[str]) -> str:
    """`site_names` are those that the site sets. A `SCHEDD.` form is read in place of the plain knob."""
    additions = {RECORD_KNOB: " ".join(RECORDED)}
    if ask_for_all:
        additions |= {TRANSFORMS_KNOB: TRANSFORM, COMMANDS_KNOB: f"{OPT_OUT} = true"}
    text = _HEAD + (_TRANSFORM if ask_for_all else "")
    for knob, addition in additions.items():
        for name in (knob, *({f"SCHEDD.{knob}"} & set(site_names))):
            if knob == COMMANDS_KNOB:
                text += f"{name} @=end\n$({name})\n{addition}\n@end\n"
            else:
                text += f"{name} = $({name}) {addition}\n"
    return text
