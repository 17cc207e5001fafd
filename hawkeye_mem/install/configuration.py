"""The text of HTCondor's configuration. `setup`, `config`, the packages and the tests get it from here."""

import importlib.resources
import re
import sys
import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.ad.attributes import PUBLIC
from hawkeye_mem.base import policy, units, versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.policy import Extension
from hawkeye_mem.install.placement import NODE
from hawkeye_mem.install.slot_types import SlotType, stock_sizes
from hawkeye_mem.knobs import KNOBS

_VANILLA_FORMS = ("PREEMPT_VANILLA", "WANT_SUSPEND_VANILLA", "WANT_VACATE_VANILLA", "KILL_VANILLA")
_EVICTS = (policy.EVICT, policy.PAUSE, policy.LEND)
# With these, `condor_config_val -set` can switch a policy on after HTCondor has read our file.
_SETS_LATER = ("ENABLE_PERSISTENT_CONFIG", "ENABLE_RUNTIME_CONFIG")
_NAMES_WIDTH = 150


class Needs(NamedTuple):
    """What `setup` has found at one site. The defaults suit any site."""

    site_forms: Collection[str] = ()  # its forms of the knobs that we extend, such as SLOT_TYPE_2_START
    overridden_forms: Mapping[str, str] = {}  # forms to create, each for a knob that no file can extend
    late_switches: Collection[str] = ()  # knobs of ours that are on, although our file may not see that
    is_periodic: bool = False
    polls: bool = False
    pauses: bool = False
    swap_bans: Collection[str] = ()  # its forms of DISABLE_SWAP_FOR_JOB
    raised_knobs: Sequence[str] = ()  # its forms of MEMORY, if that is to be raised


def package_file(command: Sequence[str]) -> str:
    """The package's file, which suits any site. A policy works only if its knob is set in an earlier file."""
    return _unless_set_up(command, Needs())


def printed_file(command: Sequence[str]) -> str:
    """The same for where `setup` cannot run. Holds and evictions work wherever their knobs are set."""
    return _unless_set_up(command, Needs(late_switches=[policy.HOLD]))


def node_file(command: Sequence[str], needs: Needs, is_read_twice: bool = False) -> str:
    """The file that `setup` writes on a node. It has all that the package's file has."""
    forms = needs.overridden_forms.items()
    text = "".join(template("overridden", FORM=form, KNOB=knob) for form, knob in forms)
    text += _common_policies(needs._replace(site_forms=[*needs.site_forms, *needs.overridden_forms]))
    if needs.polls:
        text += _while_on(_EVICTS, template("evict"), needs)
    if needs.pauses:
        text += pause(needs)
    if needs.raised_knobs:
        factor = str(policy.RAISE)
        raises = "".join(template("raise", MEMORY=name, RAISE=factor) for name in needs.raised_knobs)
        text += _while_on([policy.LEND], template("lend", RAISE=factor, RAISES=raises), needs)
    parts = {"SAMPLER": _sampler(command, needs.is_periodic), "POLICIES": text}
    return _header() + template("included-node" if is_read_twice else "node", **parts)


def pause(needs: Needs) -> str:
    """The part of a node's file that suspends jobs, lets them go on, and lets them swap."""
    forms = ["SUSPEND_VANILLA", "CONTINUE_VANILLA", *needs.site_forms]
    lifted = "".join(
        f"{name} @=end\n  {policy.KEEPS_SWAP_BAN} =?= true && ($({name}:false)\n  )\n@end\n"
        for name in sorted({policy.SWAP_BAN, *needs.swap_bans})
    )
    suspending = template("pause", SWAP_BANS=lifted, EXTENSIONS=_extensions([policy.SUSPEND], forms))
    continuing = template("continue", EXTENSIONS=_extensions([policy.CONTINUE], forms))
    return continuing + _while_on([policy.PAUSE], suspending, needs)


def guard(layout: Sequence[SlotType]) -> str:
    """The guard's file, for a node with these slot types."""
    sizes = stock_sizes(layout, "$(HawkeyeMemStock)")
    slot_ads = (
        template(
            "guard-partitionable" if each.is_partitionable else "guard-static",
            TYPE=each.number,
            RAISE=str(policy.RAISE),
        )
        for each in layout
        if each.number in sizes
    )
    return template(
        "guard",
        SIZES="".join(f"HawkeyeMemStockOfType{number} = {size}\n" for number, size in sizes.items()),
        SLOT_ADS="".join(slot_ads),
        EXE=".exe" if sys.platform == "win32" else "",
    )


def program(command: Sequence[str], subcommand: str) -> dict[str, str]:
    """EXECUTABLE and ARGUMENTS for a template. `command` runs hawkeye-mem, and may have arguments."""
    executable, *arguments = command
    for word in command:
        if "$" in word or not word.isprintable() or (word in arguments and " " in word):
            raise Failure(f"HTCondor's configuration cannot hold the path {word!r}: install elsewhere")
    return {"EXECUTABLE": executable, "ARGUMENTS": " ".join([*arguments, subcommand])}


def template(name: str, **parts: str) -> str:
    """A file in templates/, with each `@PART@` filled in."""
    path = importlib.resources.files("hawkeye_mem.install") / "templates" / f"{name}.conf.in"
    return re.sub(r"@([A-Z0-9_]+)@", lambda match: parts[match[1]], path.read_text("ascii"))


def _unless_set_up(command: Sequence[str], needs: Needs) -> str:
    text = _sampler(command, needs.is_periodic) + _common_policies(needs)
    return _header() + template("unless-set-up", NODE_FILE=NODE.name, TEXT=text)


def _common_policies(needs: Needs) -> str:
    """The policies that every file for a node has: the re-check, enforcing, and the ending of jobs."""
    forms = [*_VANILLA_FORMS, *needs.site_forms]
    endings = template("preempt", EXTENSIONS=_extensions(policy.ENDINGS, forms))
    return (
        _recheck(needs.site_forms)
        + _while_on((policy.ENFORCE, *_EVICTS), template("enforce"), needs)
        + _while_on((policy.HOLD, *_EVICTS, *_SETS_LATER), endings, needs)
    )


def _header() -> str:
    lines = (f"#   {knob.name:<30}default: {knob.default}" for knob in KNOBS)
    return template("header", KNOBS="\n".join(lines))


def _sampler(command: Sequence[str], is_periodic: bool) -> str:
    """The cron job. A site that runs us as a Periodic job keeps its own mode, period and arguments."""
    sampler = program(command, "watch")
    releases = (map(versions.spell, each) for each in versions.IGNORES_PUSH)
    return template(
        "sampler",
        FORMAT=str(policy.FORMAT),
        EXECUTABLE=sampler["EXECUTABLE"],
        RESIDENT="" if is_periodic else template("resident", **sampler),
        UPDATE_CAP="".join(
            template("update-cap", FIRST=first, LAST=last) for first, last in releases
        ).strip(),
    )


def _recheck(site_forms: Iterable[str]) -> str:
    rows = textwrap.wrap(" ".join(attribute.name for attribute in PUBLIC), _NAMES_WIDTH)
    names = {f"HawkeyeMemNames{number}": row.replace(" ", "|") for number, row in enumerate(rows, start=1)}
    return template(
        "recheck",
        NAMES="\n".join(f"{macro} = {row}" for macro, row in names.items()),
        ALL_NAMES="|".join(f"$({macro})" for macro in names),
        HAS_CLAUSES=versions.spell(versions.HAS_SLOT_CLAUSES),
        EXTENSIONS=_extensions([policy.START], site_forms),
    )


def _while_on(knob_names: Sequence[str], text: str, needs: Needs) -> str:
    """The text under a switch, so that HTCondor reads it only while one of those knobs is on."""
    if any(name in needs.late_switches for name in knob_names):
        return text
    return template(
        "switch",
        WORDS=" or ".join(knob_names),
        YES="|".join(word for word in units.YES if word.isalpha()),
        QUOTED=", ".join(f"$Fq({name})" for name in knob_names),
        TEXT=text,
    )


def _extensions(extensions: Sequence[Extension], site_forms: Iterable[str]) -> str:
    """The lines that extend those knobs, and the site's forms of them."""
    text = template("extending") + "".join(_extended(each.knob, each) for each in extensions)
    for name in sorted(set(site_forms) - set(policy.BY_KNOB)):
        extension = policy.extension_of(name)
        if extension and extension in extensions:
            # A form such as PREEMPT_VANILLA replaces the plain knob, so we must not be the first to set it.
            text += f"if defined {name}\n{_extended(name, extension)}endif\n"
    return text


def _extended(name: str, extension: Extension) -> str:
    parts = {"CONDITION": extension.condition, "VALUE": extension.value, "DEFAULT": extension.default}
    return template("extension", NAME=name, **parts)
