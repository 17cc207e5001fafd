"""The names that our configuration and the sampler share, and the knobs of HTCondor's that we extend."""

from __future__ import annotations

import re
from typing import NamedTuple

from hawkeye_mem.base.text import printable

FORMAT = 5  # of the configuration files; the first one had no stamp
OLDEST_FORMAT_THAT_LENDS = 4  # earlier ones relied on their own sampler to hide the raised MEMORY
FORMAT_KNOB = "HawkeyeMemFormat"
CRON_JOB, GUARD_JOB = "HAWKEYE_MEM", "HAWKEYEMEM_GUARD"
JOBLIST = "STARTD_CRON_JOBLIST"
EXECUTABLE = f"STARTD_CRON_{CRON_JOB}_EXECUTABLE"
MODE = f"STARTD_CRON_{CRON_JOB}_MODE"
ADMITS = "HawkeyeMemAdmits"
RAISE = 4  # a node that lends has this many times the site's MEMORY
FACTOR = "HawkeyeMemFactor"  # where this attribute is 1, a raised MEMORY has the site's own value
ALARM_KNOB = "HAWKEYEMEMLOST"  # defined in a startd that was started with a raised MEMORY
RAISES_KNOB = "HAWKEYEMEMSETASIDE"  # defined while the files raise MEMORY for the startd's next start
PAUSES_KNOB = "HAWKEYEMEMJOBGOESON"  # defined once setup has run for pauses
SWAP_BAN = "DISABLE_SWAP_FOR_JOB"
KEEPS_SWAP_BAN = "HawkeyeMemKeepsBan"  # where this attribute is true, SWAP_BAN has the site's own value
# Two origins of a value, in HTCondor's spelling. Both win over every file.
VARIABLE, SET_COMMAND = AFTER_FILES = ("<Environment>", "<runtime>")
OVERRIDE_CURES = {
    VARIABLE: "Put that setting in a configuration file, and run setup and HTCondor without the variable",
    SET_COMMAND: "Put that setting in a configuration file, and take it back with -unset or -runset",
}

RECHECK, ENFORCE, HOLD = "the re-check", "HAWKEYE_MEM_ENFORCE", "HAWKEYE_MEM_HOLD_FACTOR"
EVICT, LEND, PAUSE = "HAWKEYE_MEM_EVICT", "HAWKEYE_MEM_OVERCOMMIT", "HAWKEYE_MEM_PAUSE"


class Extension(NamedTuple):
    """How we extend a knob: it is `value` while `condition` holds, and otherwise what the site made it."""

    knob: str
    condition: str
    value: str
    default: str  # for a site that left it empty
    needed_by: tuple[str, ...] = ()  # the policies that do not work without it
    undone_by: str = ""  # the operator with which a later file could overrule our value
    harmless: tuple[str, ...] = ()  # replacements that never stand in our way


_REFUSES, _ENDS, _BOTH = "$(HawkeyeMemAdmitsClaim) =?= false", "$(HawkeyeMemJobEnds)", (HOLD, EVICT)
_PAUSED = "$(HawkeyeMemJobIsPaused)"
_AS_A_HOLD = "$(HawkeyeMemJobIsHeld) || $(HawkeyeMemJobTakesReason)"
START = Extension("START", _REFUSES, "undefined", "true", (RECHECK,), "||", ("false",))
ENDINGS = (
    Extension("PREEMPT", _ENDS, "true", "false", _BOTH, "&&"),
    Extension(
        "WANT_SUSPEND", f"{_ENDS} || {_PAUSED}", f"!{_ENDS}", "false", (*_BOTH, PAUSE), "||", ("false",)
    ),
    Extension("WANT_VACATE", _ENDS, "$(HawkeyeMemJobMayVacate)", "true", _BOTH, "||", ("false",)),
    Extension("KILL", _ENDS, "$(HawkeyeMemTimeIsUp)", "false"),
    Extension("MAXJOBRETIREMENTTIME", _ENDS, "-1", "0", _BOTH, "", ("0", "-1")),
    Extension("WANT_HOLD", _ENDS, _AS_A_HOLD, "false", _BOTH, "&&"),
    Extension("WANT_HOLD_REASON", _ENDS, "$(HawkeyeMemEndReason)", "undefined"),
    Extension("WANT_HOLD_SUBCODE", _ENDS, "($(HawkeyeMemJobIsHeld) ? 102 : -1001)", "0"),
)
SUSPEND = Extension("SUSPEND", _PAUSED, "true", "false", (PAUSE,), "&&")
CONTINUE = Extension(
    "CONTINUE", f"{_PAUSED} || $(HawkeyeMemJobGoesOn)", f"!{_PAUSED}", "true", (PAUSE,), "||"
)
BY_KNOB = {extension.knob: extension for extension in (START, *ENDINGS, SUSPEND, CONTINUE)}
# HTCondor reads these forms in place of the plain knob: `SLOT_TYPE_2_START`, `PREEMPT_VANILLA`.
FORMS = rf"(?:SLOT_TYPE_([0-9]+)_)?({'|'.join(BY_KNOB)})(?:_VANILLA|_VM)?"


class BrokenPolicy(NamedTuple):
    """A policy of ours that is switched on, and that the site's configuration keeps from working."""

    policy: str
    knob: str
    origin: str | None = None  # where the knob was set last: a file, VARIABLE or SET_COMMAND
    cause: str = ""  # where the cause is not that the knob was replaced

    def __str__(self) -> str:
        if self.cause:
            return f"{self.policy} does not work: {self.cause}"
        # Only the file's own name, since a personal pool's path has a user's name in it.
        origin = self.origin and printable(re.split(r"[/\\]", self.origin)[-1], 60)
        return f"{self.policy} does not work: {setter(self.knob, origin)} sets {self.knob} without it"


def setter(knob: str, origin: str | None) -> str:
    """The origin of a knob's value, in words for a message."""
    words = {VARIABLE: f"the variable _condor_{knob}", SET_COMMAND: "condor_config_val -set"}
    return words.get(origin, origin) if origin else "the site's configuration"


def extension_of(name: str) -> Extension | None:
    """The extension for this name, which may be any form of the knob and have a daemon's prefix."""
    match = re.fullmatch(rf"(?:\w+\.)?{FORMS}", name)
    return BY_KNOB[match[2]] if match else None
