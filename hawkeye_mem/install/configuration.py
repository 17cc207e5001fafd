"""The HTCondor configuration. `setup`, `config`, the packages and the tests all get it from here."""

import importlib.resources
import re
from collections.abc import Iterable, Mapping, Sequence

import attr

from hawkeye_mem.ad.attributes import PUBLIC
from hawkeye_mem.base import reruns, units, versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.install import policy, stock
from hawkeye_mem.install.policy import Extension
from hawkeye_mem.knobs import KNOBS

_VANILLA_FORMS = ("PREEMPT_VANILLA", "WANT_SUSPEND_VANILLA", "WANT_VACATE_VANILLA", "KILL_VANILLA")
# A site's value, which may be empty. Then `a ? : b` is left, which is `a`, and that gives the default.
# The value stands once, since each slot has a copy, and a second file of ours extends the result again.
_ONCE = {"true": "true ? {0}: true", "false": "(-1 ? {0}: 0) > 0", "0": "int(0.1 ? {0}: 0)"}
# Older releases skip a broken `x` in `a ? x : b`. In a list it is an error, as it is without us.
_CHECKED = {
    "true": "size({{{0}}}) >= 0 ? {0}: true",
    "false": "size({{{0}}}) > 0 ? {0}: false",
    "0": "size({{{0}}}) ? {0}: 0",
}
_GUARDED_START = Extension("START", f"MY.{policy.GUARD} =?= false", "undefined", "true")


@attr.frozen
class Site:
    """What one site needs beyond the file that suits all. It has no size, so a file suits any like node."""

    forms: tuple[str, ...] = ()  # of the knobs that we extend, such as SLOT_TYPE_2_START
    periodic: bool = False  # it runs us as a Periodic job, with settings of its own
    has_health_clause: bool = False  # from an earlier file of ours. A second would count in HealthFactor too
    additions: tuple[str, ...] = ()  # the names of templates
    raised_knobs: tuple[str, ...] = ()  # the forms of MEMORY that lending raises


def configuration(command: Sequence[str], site: Site = Site()) -> str:  # it is frozen
    sampler = program(command, "watch")
    stale_releases = (map(versions.spell, releases) for releases in versions.IGNORES_PUSH)
    main = template(
        "htcondor",
        KNOBS="\n".join(f"#   {knob.name:<30}default: {knob.default}" for knob in KNOBS),
        FORMAT=str(policy.FORMAT),
        EXECUTABLE=sampler["EXECUTABLE"],
        RESIDENT="" if site.periodic else template("resident", **sampler),
        GUARD=template("guard", YES="|".join(units.YES)),
        NAMES="|".join(attribute.name for attribute in PUBLIC),
        RUNS_ONCE=reruns.IN_A_SLOT,
        HEALTH="" if site.has_health_clause else template("health"),
        EXTENSIONS=_extensions(site.forms),
        UPDATE_CAP="".join(template("update-cap", FIRST=first, LAST=last) for first, last in stale_releases),
    )
    raises = (template("lending", MEMORY=name, RAISE=str(stock.RAISE)) for name in site.raised_knobs)
    return "".join([main, *map(template, site.additions), *raises])


def lasting_guard(slot_types: Iterable[str], is_raised_by_hand: bool, is_removed: bool) -> str:
    """The guard by itself, for a file that needs neither the sampler nor the rest."""
    names = (f"SLOT_TYPE_{number}_START" for number in slot_types)
    starts = (template("slot-start", NAME=name, GUARDED=_extended(name, _GUARDED_START)) for name in names)
    return template(
        "lasting",
        BY_HAND=str(is_raised_by_hand).lower(),
        REMOVED=str(is_removed).lower(),
        GUARD=template("guard", YES="|".join(units.YES)),
        START=_extended("START", _GUARDED_START),
        SLOT_TYPE_STARTS="".join(starts),
    )


def program(command: Sequence[str], subcommand: str) -> dict[str, str]:
    """The parts of a template. `command` runs hawkeye-mem: an executable, then any arguments."""
    executable, *arguments = command
    for word in command:
        if "$" in word or not word.isprintable() or (word in arguments and " " in word):
            raise Failure(f"HTCondor's configuration cannot hold the path {word!r}: install elsewhere")
    return {"EXECUTABLE": executable, "ARGUMENTS": " ".join([*arguments, subcommand])}


def template(name: str, **parts: str) -> str:
    """A file beside this one, with each `@PART@` filled in."""
    text = importlib.resources.files("hawkeye_mem.install").joinpath(f"{name}.conf.in").read_text("ascii")
    return re.sub(r"@([A-Z0-9_]+)@", lambda match: parts[match[1]], text)


def _extensions(site_forms: Sequence[str]) -> str:
    release = versions.spell(versions.PARSES_STRICTLY)
    newer, older = (_each_extended(site_forms, wrappers) for wrappers in (_ONCE, _CHECKED))
    return f"if version >= {release}\n{newer}\nelse\n{older}\nendif\n"


def _each_extended(site_forms: Iterable[str], wrappers: Mapping[str, str]) -> str:
    plain = [extension.knob for extension in policy.EXTENSIONS]
    lines = [_extended(extension.knob, extension, wrappers) for extension in policy.EXTENSIONS]
    lines.append("# Where a site has these, HTCondor reads them in place of the plain ones.")
    for name in dict.fromkeys([*_VANILLA_FORMS, *sorted(site_forms)]):
        if name not in plain and (extension := policy.extension_of(name)):
            lines.append(f"if defined {name}\n{_extended(name, extension, wrappers)}\nendif")
    return "\n".join(lines)


def _extended(name: str, extension: Extension, wrappers: Mapping[str, str] = _ONCE) -> str:
    # Three files extend START, so the collector would get eight copies. `policy.unfinished` checks it.
    theirs = (_ONCE if extension.knob == "START" else wrappers)[extension.default].format(f"$({name})\n")
    return f"{name} @=end\n({extension.condition} ? {extension.value} : {theirs})\n@end"
