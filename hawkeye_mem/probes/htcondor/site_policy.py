"""Whether a site's configuration has undone a policy of ours. `config` always has expanded values."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from hawkeye_mem.base import policy, versions
from hawkeye_mem.base.policy import ADMITS, EVICT, HOLD, LEND, PAUSE, RECHECK, BrokenPolicy, Extension
from hawkeye_mem.base.units import COMMENT, STRING
from hawkeye_mem.probes.htcondor.tools import evaluate_knob

_GUARD_OF_FORMAT_3 = "HAWKEYEMEMGUARDFORMAT"  # defined while that format's startd has a raised MEMORY
CONFIG_NAMES = (
    *(policy.FORMS, policy.FORMAT_KNOB, policy.RAISES_KNOB, policy.PAUSES_KNOB, _GUARD_OF_FORMAT_3),
    *(policy.JOBLIST, policy.EXECUTABLE, policy.MODE, policy.ALARM_KNOB),
    *("MEMORY", "NUM_SLOTS_TYPE_[0-9]+", "[PD]?SLOT_REQUIREMENTS_CLAUSES"),
)
# What each policy leaves in the expanded value of a knob.
_MARKS = {
    RECHECK: ADMITS,
    HOLD: "HawkeyeMemHoldReason",
    EVICT: "HawkeyeMemEvictReason",
    PAUSE: "HawkeyeMem(Evict|Pause)Reason",
}
# From the parenthesis that encloses both our clause and the site's value.
_OPENING = r"(\((isString\(\(?|\()?MY\.(HawkeyeMemHoldReason \?: MY\.)?)?"


def format_of(config: Mapping[str, str]) -> int:
    """The format of our configuration, where it is installed."""
    return evaluate_knob(config.get(policy.FORMAT_KNOB.upper(), "")) or 1


def lists_us(joblist: str, job: str = policy.CRON_JOB) -> bool:
    """Whether this value of STARTD_CRON_JOBLIST has that job of ours."""
    return job in re.split(r"[\s,]+", joblist.upper())


def survives_overrides(config: Mapping[str, str]) -> bool:
    """Whether the re-check is a clause of its own, which neither a later START nor a drain removes."""
    return not _clauses_without_recheck(config)


def find_broken(config: Mapping[str, str], policies: Collection[str]) -> list[BrokenPolicy]:
    """Those of `policies` that do not work, once for each knob that is the cause."""
    broken = []
    if PAUSE in policies and (cause := _why_no_pauses(config)):
        broken, policies = [BrokenPolicy(PAUSE, PAUSE, cause=cause)], set(policies) - {PAUSE}
    for name, value in config.items():
        extension = policy.extension_of(name)
        if extension and _applies(name, value, config):
            wanted = (each for each in extension.needed_by if each in policies)
            broken += [BrokenPolicy(each, name) for each in wanted if not _decides(each, extension, value)]
    others = [each for each in broken if each.policy != RECHECK]
    if survives_overrides(config) or others == broken:
        return others
    if versions.parse(config.get("CONDOR_VERSION", "")) >= versions.HAS_SLOT_CLAUSES:
        return [*(BrokenPolicy(RECHECK, name) for name in _clauses_without_recheck(config)), *others]
    return broken


def is_too_old(config: Mapping[str, str], lending_is_on: bool) -> bool:
    """Whether the node lends, or has lent, in a format that has no guard for this sampler."""
    has_lent = lending_is_on or _GUARD_OF_FORMAT_3 in config
    return has_lent and format_of(config) < policy.OLDEST_FORMAT_THAT_LENDS


def broken_lending(config: Mapping[str, str], is_on: bool) -> list[BrokenPolicy]:
    """Why the node cannot lend, or shows a raised MEMORY that it once lent from. Empty if all is well."""
    if is_too_old(config, is_on):
        cause = f"its configuration is in the old format {format_of(config)}, so run hawkeye-mem setup"
        return [BrokenPolicy(LEND, LEND, cause=cause)]
    raises = policy.RAISES_KNOB in config
    if raises and policy.FACTOR not in config.get("MEMORY", ""):
        return [BrokenPolicy(LEND, "MEMORY")]
    has_guard = lists_us(config.get(policy.JOBLIST, ""), policy.GUARD_JOB)
    if (raises or policy.ALARM_KNOB in config) and not has_guard:
        return [BrokenPolicy(LEND, policy.JOBLIST, cause="the guard is missing, so run hawkeye-mem setup")]
    return []


def is_periodic(config: Mapping[str, str]) -> bool:
    """Whether the site runs us as a Periodic job, in place of the resident sampler."""
    return config.get(policy.MODE, "").lower() == "periodic"


def _why_no_pauses(config: Mapping[str, str]) -> str | None:
    if is_periodic(config):
        return "a Periodic job cannot remember a pause"
    return None if policy.PAUSES_KNOB in config else "hawkeye-mem setup has not been run since it was set"


def carries_reason(config: Mapping[str, str]) -> bool:
    """Whether every form of the subcode is ours. With a site's own, a requeue would become a real hold."""
    subcodes = [value for name, value in config.items() if name.endswith("WANT_HOLD_SUBCODE")]
    return bool(subcodes) and all(value.startswith("(isString((MY.HawkeyeMem") for value in subcodes)


def lifts_swap_ban(value: str) -> bool:
    """Whether this value of DISABLE_SWAP_FOR_JOB is false only because of our part of it."""
    if policy.KEEPS_SWAP_BAN in value:
        sites_value = f"[{policy.KEEPS_SWAP_BAN} = true; ban = {value}\n].ban"
    else:
        sites_value = value.removeprefix("false && ")  # as format 4 wrote it
    return sites_value != value and bool(evaluate_knob(sites_value))


def slot_types(config: Mapping[str, str]) -> list[str]:
    """The numbers of the slot types that are in use. A site that defines none has type 0."""
    counts = {
        name: evaluate_knob(text) for name, text in config.items() if name.startswith("NUM_SLOTS_TYPE_")
    }
    # A glidein cannot evaluate every count. One that is unknown may well be in use.
    in_use = (name for name, count in counts.items() if config[name] and count != 0)
    return sorted(name.rpartition("_")[2] for name in in_use) or ["0"]


def _clauses_without_recheck(config: Mapping[str, str]) -> list[str]:
    for_all = config.get("SLOT_REQUIREMENTS_CLAUSES", "")  # in format 2
    names = ("PSLOT_REQUIREMENTS_CLAUSES", "DSLOT_REQUIREMENTS_CLAUSES")
    return [name for name in names if ADMITS.lower() not in (for_all + config.get(name, "")).lower()]


def _applies(name: str, value: str, config: Mapping[str, str]) -> bool:
    """Whether any slot reads this form of a knob."""
    in_use = slot_types(config)
    if slot_type := re.match("SLOT_TYPE_([0-9]+)_", name):
        return bool(value) and slot_type[1] in in_use
    if all(config.get(f"SLOT_TYPE_{number}_{name}") for number in in_use):
        return False
    return bool(value) or name in policy.BY_KNOB  # an empty form gives way to the plain knob


def _decides(policy_name: str, extension: Extension, value: str) -> bool:
    """Whether our clause is in the value, with nothing around it that could overrule it."""
    if value.lower() in extension.harmless:
        return policy_name != PAUSE  # a job that is never suspended can still be ended
    code = _code(value)
    mark = re.search(_OPENING + _MARKS[policy_name], code, re.IGNORECASE)
    if mark is None:
        return False
    around = _without_groups(code[: mark.start()]) + _without_groups(code[mark.start() :])
    return not extension.undone_by or extension.undone_by not in around


def _code(value: str) -> str:
    """The value without its comments, and with each string emptied."""
    return re.sub(f"({STRING})|{COMMENT}", lambda match: '""' if match[1] else "", value)


def _without_groups(code: str) -> str:
    """The code without any closed pair of brackets, and without what was between them."""
    count = 1
    while count:
        code, count = re.subn(r"\([^(){}]*\)|\{[^(){}]*\}", "", code)
    return code


def time_limit(config: Mapping[str, str]) -> str | None:
    """The site's forms of PREEMPT that read the clock, as one expression on one line. None if none does."""
    rules = []
    for name, value in config.items():
        extension = policy.extension_of(name)
        if (
            extension
            and extension.knob == "PREEMPT"
            and re.search(r"(?i)\b(time\s*\(|CurrentTime)", _code(value))
        ):
            rules.append(re.sub(f"({STRING})|{COMMENT}|\\s+", lambda match: match[1] or " ", value))
    return " || ".join(f"({rule}) =?= true" for rule in rules) or None
