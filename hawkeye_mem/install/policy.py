"""The knobs of HTCondor's own policy that we extend, and whether a site's files have undone that."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from hawkeye_mem.base.text import printable
from hawkeye_mem.install import stock

FORMAT = 3  # of the configuration file; the first one had no stamp
FORMAT_KNOB = "HawkeyeMemFormat"
CRON_JOB = "HAWKEYE_MEM"
JOBLIST = "STARTD_CRON_JOBLIST"
EXECUTABLE = f"STARTD_CRON_{CRON_JOB}_EXECUTABLE"
ADMITS = "HawkeyeMemAdmits"
GUARD = "HawkeyeMemGuard"

RECHECK, HOLD, EVICT = "the re-check", "HAWKEYE_MEM_HOLD_FACTOR", "HAWKEYE_MEM_EVICT"
# What each leaves in the expanded value of a knob.
_MARKS = {RECHECK: ADMITS, HOLD: "HawkeyeMemHoldReason", EVICT: "HawkeyeMemEvictReason"}
# From the parenthesis that encloses both our clause and the site's value.
_OPENING = r"(\((isString\(\()?MY\.(HawkeyeMemHoldReason \?: MY\.)?)?"


class Extension(NamedTuple):
    """`knob` is `value` while `condition` holds, and otherwise what the site made it."""

    knob: str
    condition: str
    value: str
    default: str  # true, false or 0, for a site that left it empty
    needed_by: tuple[str, ...] = ()
    undone_by: str = ""  # the operator with which a later file could overrule our value
    harmless: tuple[str, ...] = ()  # replacements that never stand in our way


_ENDS, _BOTH = "$(HawkeyeMemEndClause)", (HOLD, EVICT)
EXTENSIONS = (
    # Undefined, since false crashes the startd of a static slot before 24.0.7 (HTCONDOR-3013).
    Extension("START", f"MY.{ADMITS} =?= false", "undefined", "true", (RECHECK,), "||", ("false",)),
    Extension("PREEMPT", _ENDS, "true", "false", _BOTH, "&&"),
    Extension("WANT_SUSPEND", _ENDS, "false", "false", _BOTH, "||", ("false",)),
    Extension("WANT_VACATE", _ENDS, "$(HawkeyeMemVacateClause)", "true", _BOTH, "||", ("false",)),
    Extension("KILL", _ENDS, "$(HawkeyeMemKillClause)", "false"),
    Extension("MAXJOBRETIREMENTTIME", _ENDS, "-1", "0", _BOTH, "", ("0", "-1")),
    Extension("WANT_HOLD", _ENDS, "$(HawkeyeMemWantHoldClause)", "false", _BOTH, "&&"),
    Extension("WANT_HOLD_REASON", _ENDS, "$(HawkeyeMemEndReason)", "true"),  # no text, so no reason
    # 102 is HTCondor's own "memory exceeded". From 25.2.1, -1001 sends the job back to idle with its reason.
    Extension("WANT_HOLD_SUBCODE", _ENDS, "($(HawkeyeMemHoldClause) ? 102 : -1001)", "0"),
)
_BY_KNOB = {extension.knob: extension for extension in EXTENSIONS}
# HTCondor reads these forms in place of the plain knob: `SLOT_TYPE_2_START`, `PREEMPT_VANILLA`.
FORMS = rf"(?:SLOT_TYPE_([0-9]+)_)?({'|'.join(_BY_KNOB)})(?:_VANILLA|_VM)?"
CONFIG_NAMES = (
    FORMS,
    FORMAT_KNOB,
    "NUM_SLOTS_TYPE_[0-9]+",
    "[PD]?SLOT_REQUIREMENTS_CLAUSES",
    *stock.CONFIG_NAMES,
)


class Loss(NamedTuple):
    """A policy of ours that a knob of the site's has undone."""

    policy: str
    knob: str
    file: str | None = None  # the one that set the knob last

    def __str__(self) -> str:
        # Only the file's own name, since a personal pool's path has a user's.
        file = re.split(r"[/\\]", self.file or "a later file")[-1]
        return f"{self.policy} does not work: {printable(file, 60)} sets {self.knob} without it"


def lists_us(joblist: str) -> bool:
    return CRON_JOB in re.split(r"[\s,]+", joblist.upper())


def extension_of(name: str) -> Extension | None:
    """For any form of a knob that we extend, with or without a daemon's prefix."""
    match = re.fullmatch(rf"(?:\w+\.)?{FORMS}", name)
    return _BY_KNOB[match[2]] if match else None


def survives_overrides(config: Mapping[str, str]) -> bool:
    """From 25.10.1 the re-check is a clause of its own, which neither a later START nor a drain removes."""
    for_all = config.get("SLOT_REQUIREMENTS_CLAUSES", "")  # in format 2
    clauses = (for_all + config.get(f"{kind}SLOT_REQUIREMENTS_CLAUSES", "") for kind in "PD")
    return all(ADMITS.lower() in names.lower() for names in clauses)


def find_losses(config: Mapping[str, str], policies: Collection[str]) -> list[Loss]:
    """`config` has expanded values, as the startd reads them."""
    losses = []
    for name, value in config.items():
        extension = extension_of(name)
        if extension and _applies(name, value, config) and value.lower() not in extension.harmless:
            wanted = (policy for policy in extension.needed_by if policy in policies)
            losses += [Loss(policy, name) for policy in wanted if not _decides(policy, extension, value)]
    return [loss for loss in losses if loss.policy != RECHECK or not survives_overrides(config)]


def unfinished(config: Mapping[str, str]) -> list[str]:
    """The knobs whose site value ends in an operator, as `A && $(NOT_SET)` does. Older releases skip it."""
    codes = {name: _code(value) for name, value in config.items() if extension_of(name)}
    return [name for name, code in codes.items() if re.search(r"[-+*/%&|^~<>=!,:({\[]\s*\n\s*:", code)]


def carries_reason(config: Mapping[str, str]) -> bool:
    """Whether every form of the subcode is ours. With a site's own, a requeue would become a real hold."""
    subcodes = [value for name, value in config.items() if name.endswith("WANT_HOLD_SUBCODE")]
    return bool(subcodes) and all(value.startswith("(isString((MY.HawkeyeMem") for value in subcodes)


def slot_types(config: Mapping[str, str]) -> list[str]:
    """The numbers of those in use. A site that defines none has type 0."""
    counts = {name: count for name, count in config.items() if name.startswith("NUM_SLOTS_TYPE_")}
    return sorted(name.rpartition("_")[2] for name in counts if counts[name] not in ("", "0")) or ["0"]


def _applies(name: str, value: str, config: Mapping[str, str]) -> bool:
    in_use = slot_types(config)
    if slot_type := re.match("SLOT_TYPE_([0-9]+)_", name):
        return bool(value) and slot_type[1] in in_use
    if all(config.get(f"SLOT_TYPE_{number}_{name}") for number in in_use):
        return False
    return bool(value) or name in _BY_KNOB  # an empty form gives way to the plain knob


def _decides(policy: str, extension: Extension, value: str) -> bool:
    """Whether our clause is in the value, with nothing around it that could overrule it."""
    code = _code(value)
    mark = re.search(_OPENING + _MARKS[policy], code, re.IGNORECASE)
    if mark is None:
        return False
    around = _without_groups(code[: mark.start()]) + _without_groups(code[mark.start() :])
    return not extension.undone_by or extension.undone_by not in around


def _code(value: str) -> str:
    """Without comments, and with each string emptied."""
    pattern = r'(")(?:\\.|[^"\\])*(")|//.*|/\*(?s:.*?)\*/'
    return re.sub(pattern, r"\1\2", value)


def _without_groups(code: str) -> str:
    """What is left has only the operators at the levels that are still open."""
    count = 1
    while count:
        code, count = re.subn(r"\([^(){}]*\)|\{[^(){}]*\}", "", code)
    return code
