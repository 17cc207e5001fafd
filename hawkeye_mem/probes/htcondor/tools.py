"""Run HTCondor's own tools, always with a time limit."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping

from hawkeye_mem import knobs
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.files import number
from hawkeye_mem.probes.htcondor import site_policy
from hawkeye_mem.probes.htcondor.config_files import ConfigFiles
from hawkeye_mem.settings import KEYBOARD_SLOTS

LOCAL_NAME_VARIABLE = "CONDOR_LOCAL_NAME"  # the shipped configuration sets it, and so does -local-name
TIME_LIMIT_S = 10  # a healthy answer takes 8 to 110 ms
_SAMPLER_NAMES = (
    *(f"{knobs.PREFIX}.*", KEYBOARD_SLOTS, "CONDOR_VERSION", "LOG", "STARTD_ADDRESS_FILE"),
    *("POLLING_INTERVAL", "BASE_CGROUP", "RESERVED_MEMORY", *site_policy.CONFIG_NAMES),
)
# `NAME @=end`, some lines and `@end`; or `NAME = value`, which expanding can also spread over lines.
_ASSIGNMENT = re.compile(
    r"^([\w.]+) (?:@=(\w+)\n((?s:.*?))\n\s*@\2|=[ \t]?(.*)((?:\n(?![\w.]+ (?:= |=$|@=)|#|$).*)*))$",
    re.MULTILINE,
)

_running: set[subprocess.Popen[str]] = set()


class NotInstalled(Failure):
    """There is no HTCondor on this machine."""


def run_tool(
    name: str, *arguments: str, limit_s: float = TIME_LIMIT_S, text: str = "", uid: int | None = None
) -> str:
    """`text` is its input. Root can give it another account."""
    # The shipped configuration sets CONDOR_BIN, since a daemon's PATH need not lead to the tools.
    command = [os.path.join(os.environ.get("CONDOR_BIN", ""), name), *arguments]
    try:
        tool = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            user=uid,
        )
    except FileNotFoundError:
        raise NotInstalled(f"{name} was not found") from None
    except OSError as error:
        raise Failure(f"{name} did not start: {error.strerror}") from None
    _running.add(tool)
    with tool:
        try:
            output, complaint = tool.communicate(text, limit_s)
        except subprocess.TimeoutExpired:
            raise Failure(f"{name} gave no answer in {limit_s} s") from None
        finally:
            tool.kill()
            _running.discard(tool)
    if tool.returncode != 0:
        raise Failure(f"{name} failed: {' '.join(complaint.split())[:200] or 'no message'}")
    return output


def end_tools() -> None:
    """Before we exit, so that a tool that is waiting for a frozen startd is not left behind."""
    for tool in list(_running):
        tool.kill()


def local_name() -> str | None:
    """That of the startd which we serve, if it has one. A plain startd gives its subsystem's."""
    name = os.environ.get(LOCAL_NAME_VARIABLE, "").upper()
    return name if re.fullmatch(r"\w+", name) and name != "STARTD" else None


def file_suffix() -> str:
    """For our files in LOG, which the startds of one host may share."""
    return f".{name}" if (name := local_name()) else ""


def has_tool(name: str) -> bool:
    try:
        run_tool(name, "-version")
    except Failure as failure:
        return not isinstance(failure, NotInstalled)
    return True


def config_tool(*arguments: str) -> str:
    """condor_config_val, reading the files as our startd would."""
    name = local_name()
    whose = ("-subsystem", "STARTD", *(("-local-name", name) if name else ()))
    return run_tool("condor_config_val", *whose, *arguments)


def read_config(*more_names: str) -> dict[str, str]:
    """The sampler's part of the configuration files."""
    prefixes = "|".join(filter(None, ("STARTD", local_name())))
    pattern = rf"^(({prefixes})\.)?({'|'.join(_SAMPLER_NAMES + more_names)})$"
    return as_the_startd_reads(matching(pattern))


def matching(pattern: str) -> dict[str, str]:
    """The expanded value of each name that matches."""
    try:
        return assignments(config_tool("-dump", "-expand", pattern))
    except NotInstalled as failure:
        return config_files(failure).matching(pattern)


def unexpanded() -> dict[str, str]:
    """Every setting as it is written."""
    return assignments(config_tool("-dump")) if has_tool("condor_config_val") else {}


def evaluated(config: Mapping[str, str], name: str) -> int:
    """0 for an empty knob. A glidein has no tool to ask, and so reads only plain numbers."""
    text = config.get(name, "")
    if text and not text.isdecimal() and has_tool("condor_config_val"):
        text = config_tool("-macro", f"$INT({name})")
    return number(text) or 0


def parses(expression: str) -> bool:
    """condor_status parses what it is to print, and an empty file of ads keeps it from asking any daemon."""
    try:  # both forms, since `a) + (b` passes in one
        run_tool("condor_status", "-ads", os.devnull, "-af", f"({expression}\n)", f"{{{expression}\n}}")
    except NotInstalled:
        return True  # in a glidein, only the startd can tell
    except Failure:
        return False
    return True


def config_files(failure: NotInstalled) -> ConfigFiles:
    """In place of the tool, where CONDOR_CONFIG names the files of a glidein."""
    main = os.environ.get("CONDOR_CONFIG", "")
    if not os.path.isfile(main):
        raise NotInstalled(f"{failure}: install HTCondor, or put its tools on PATH")
    return ConfigFiles(main)


def file_that_sets(name: str) -> str | None:
    try:
        # A plain query would fail for a knob that is set to nothing.
        found = config_tool("-dump", "-verbose", rf"^(\w+\.)?{name}$")
        places = re.findall(r"^ # at: (.+?), line [0-9]", found, re.MULTILINE)
    except NotInstalled as failure:
        return config_files(failure).origins.get(name.upper())
    except Failure:
        return None
    return places[-1] if places else None


def assignments(dump: str) -> dict[str, str]:
    found = _ASSIGNMENT.findall(dump)
    return {name.upper(): (block + line + more_lines).strip() for name, _, block, line, more_lines in found}


def as_the_startd_reads(found: dict[str, str]) -> dict[str, str]:
    """`LOCALNAME.X` wins over `STARTD.X`, and that over `X`."""
    ranked = sorted(found, key=lambda name: ("." in name, not name.startswith("STARTD.")))
    return {name.rpartition(".")[2]: found[name] for name in ranked}
