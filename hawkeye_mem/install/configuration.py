"""The text of HTCondor's configuration. `setup`, `config`, the packages and the tests get it from here."""

import importlib.resources
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence

from hawkeye_mem.ad.attributes import PUBLIC
from hawkeye_mem.base import policy, units, versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.policy import Extension
from hawkeye_mem.install.placement import MARK_FILE
from hawkeye_mem.install.slot_types import SlotType, stock_sizes
from hawkeye_mem.knobs import KNOBS

_VANILLA_FORMS = ("PREEMPT_VANILLA", "WANT_SUSPEND_VANILLA", "WANT_VACATE_VANILLA", "KILL_VANILLA")
_LENDS = ("HAWKEYE_MEM_OVERCOMMIT",)
_EVICTS = (policy.EVICT, policy.PAUSE, *_LENDS)
_NAMES_WIDTH = 150


def package_file(command: Sequence[str]) -> str:
    """All that suits any site. Each policy's part is read only if its knob was set in an earlier file."""
    return _unless_set_up(command, preempt())


def printed_file(command: Sequence[str]) -> str:
    """The same for where `setup` cannot run. Holds and evictions work wherever their knobs are set."""
    return _unless_set_up(command, _endings(()))


def main_file(command: Sequence[str], site_forms: Iterable[str], is_periodic: bool) -> str:
    """`site_forms` are the site's forms of the knobs that we extend, such as SLOT_TYPE_2_START."""
    return _header() + _sampler(command, is_periodic) + _recheck(site_forms)


def enforce() -> str:
    return _while_on(("HAWKEYE_MEM_ENFORCE", *_EVICTS), template("enforce"))


def preempt(site_forms: Iterable[str] = ()) -> str:
    return _while_on(("HAWKEYE_MEM_HOLD_FACTOR", *_EVICTS), _endings(site_forms))


def evict() -> str:
    return _while_on(_EVICTS, template("evict"))


def pause(site_forms: Iterable[str], swap_bans: Iterable[str]) -> str:
    """`swap_bans` are the site's forms of DISABLE_SWAP_FOR_JOB."""
    forms = ["SUSPEND_VANILLA", "CONTINUE_VANILLA", *site_forms]
    lifted = "".join(
        f"{name} = false && ($({name}:false))\n" for name in sorted({policy.SWAP_BAN, *swap_bans})
    )
    suspending = template("pause", SWAP_BANS=lifted, EXTENSIONS=_extensions([policy.SUSPEND], forms))
    continuing = template("continue", EXTENSIONS=_extensions([policy.CONTINUE], forms))
    return continuing + _while_on([policy.PAUSE], suspending)


def lend(memory_forms: Iterable[str]) -> str:
    factor = str(policy.RAISE)
    raises = "".join(template("raise", MEMORY=name, RAISE=factor) for name in memory_forms)
    return _while_on(_LENDS, template("lend", RAISE=factor, RAISES=raises))


def guard(layout: Sequence[SlotType]) -> str:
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
    """The parts of a template. `command` runs hawkeye-mem: an executable, then any arguments."""
    executable, *arguments = command
    for word in command:
        if "$" in word or not word.isprintable() or (word in arguments and " " in word):
            raise Failure(f"HTCondor's configuration cannot hold the path {word!r}: install elsewhere")
    return {"EXECUTABLE": executable, "ARGUMENTS": " ".join([*arguments, subcommand])}


def template(name: str, **parts: str) -> str:
    """A file in templates/, with each `@PART@` filled in."""
    path = importlib.resources.files("hawkeye_mem.install") / "templates" / f"{name}.conf.in"
    return re.sub(r"@([A-Z0-9_]+)@", lambda match: parts[match[1]], path.read_text("ascii"))


def _unless_set_up(command: Sequence[str], endings: str) -> str:
    text = _sampler(command, is_periodic=False) + _recheck(()) + enforce() + endings
    return _header() + template("unless-set-up", MARK_FILE=MARK_FILE, TEXT=text)


def _header() -> str:
    lines = (f"#   {knob.name:<30}default: {knob.default}" for knob in KNOBS)
    return template("header", KNOBS="\n".join(lines))


def _sampler(command: Sequence[str], is_periodic: bool) -> str:
    """A site that runs us as a Periodic job has settings of its own for that."""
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


def _endings(site_forms: Iterable[str]) -> str:
    return template("preempt", EXTENSIONS=_extensions(policy.ENDINGS, [*_VANILLA_FORMS, *site_forms]))


def _while_on(knob_names: Sequence[str], text: str) -> str:
    return template(
        "switch",
        WORDS=" or ".join(knob_names),
        YES="|".join(word for word in units.YES if word.isalpha()),
        QUOTED=", ".join(f"$Fq({name})" for name in knob_names),
        TEXT=text,
    )


def _extensions(extensions: Sequence[Extension], site_forms: Iterable[str]) -> str:
    """A form such as PREEMPT_VANILLA is extended only where it is set, since it replaces the plain knob."""
    text = template("extending") + "".join(_extended(each.knob, each) for each in extensions)
    for name in sorted(set(site_forms) - set(policy.BY_KNOB)):
        extension = policy.extension_of(name)
        if extension and extension in extensions:
            text += f"if defined {name}\n{_extended(name, extension)}endif\n"
    return text


def _extended(name: str, extension: Extension) -> str:
    parts = {"CONDITION": extension.condition, "VALUE": extension.value, "DEFAULT": extension.default}
    return template("extension", NAME=name, **parts)
