"""Run HTCondor's own tools, always with a time limit, and read its configuration through them.

A function that takes an `address` asks that running daemon. Without one, it reads the files.
"""

from __future__ import annotations

import functools
import os
import re
import subprocess
from collections.abc import Mapping

from hawkeye_mem.base import policy
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.config_files import ConfigFiles
from hawkeye_mem.settings import plain_integer

LOCAL_NAME_VARIABLE = "CONDOR_LOCAL_NAME"  # the shipped configuration sets it, and so does -local-name
TIME_LIMIT_S = 10  # a healthy answer takes 8 to 110 ms
# `NAME @=end`, some lines and `@end`; or `NAME = value`, which expanding can also spread over lines.
_ASSIGNMENT = re.compile(
    r"^([\w.]+) (?:@=(\w+)\n((?s:.*?))\n\s*@\2|=[ \t]?(.*)((?:\n(?![\w.]+ (?:= |=$|@=)|#|$).*)*))$",
    re.MULTILINE,
)
# `NAME = value`, and some lines later ` # at: /etc/condor/condor_config, line 12`.
_ORIGIN = re.compile(r"^([\w.]+) @?=(?s:.*?)^ # at: (.+?)(?:, line [0-9].*)?$", re.MULTILINE)
# `Configuration Error File </var/lib/condor/.config.STARTD>, running as uid 101 yet runtime config file ...`
_FOREIGN_PERSISTENT_FILE = re.compile(r"Configuration Error File <(.+?)>, running as")

_running: set[subprocess.Popen[str]] = set()


class NotInstalled(Failure):
    """There is no HTCondor on this machine."""


def run_tool(
    name: str,
    *arguments: str,
    limit_s: float = TIME_LIMIT_S,
    text: str = "",
    variables: Mapping[str, str] | None = None,
) -> str:
    """The tool's output. `text` is its input, and `variables` are added to its environment."""
    # The shipped configuration sets CONDOR_BIN, since a daemon's PATH need not lead to the tools.
    command = [os.path.join(os.environ.get("CONDOR_BIN", ""), name), *arguments]
    try:
        tool = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            env={**os.environ, **variables} if variables else None,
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
    # condor_config_val leaves out a knob for which it got no reply, and still exits with 0.
    if tool.returncode != 0 or "Can't receive reply" in complaint:
        raise Failure(f"{name} failed: {' '.join(complaint.split())[:200] or 'no message'}")
    return output


def end_tools() -> None:
    """Kill the tools that still run. One that waits for a frozen startd would outlive us."""
    for tool in list(_running):
        tool.kill()


def has_tool(name: str) -> bool:
    try:
        run_tool(name, "-version")
    except Failure as failure:
        return not isinstance(failure, NotInstalled)
    return True


def local_name() -> str | None:
    """The -local-name of the startd that we serve, if it has one."""
    name = os.environ.get(LOCAL_NAME_VARIABLE, "").upper()
    # A startd without one gives the name of its subsystem.
    return name if re.fullmatch(r"\w+", name) and name != "STARTD" else None


def file_suffix() -> str:
    """The ending of our files in LOG, which keeps apart the startds that share that folder."""
    return f".{name}" if (name := local_name()) else ""


def evaluate_knob(text: str) -> int | None:
    """The whole number that HTCondor makes of a knob's expanded value. True is 1, and false is 0.

    None if the value is empty or is no number. Without HTCondor's tools, only plain values are understood.
    """
    plain = plain_integer(text)
    return _evaluated_by_htcondor(text) if plain is None and text.strip() else plain


@functools.lru_cache(maxsize=64)
def _evaluated_by_htcondor(text: str) -> int | None:
    # The line ends after the value, since the value may end in a // comment.
    variables = {"CONDOR_CONFIG": "ONLY_ENV", "_condor_HawkeyeMemValue": f"int({text}\n)"}
    try:
        result = run_tool("condor_config_val", "-macro", "$EVAL(HawkeyeMemValue)", variables=variables)
    except Failure:
        return None
    return plain_integer(result)


def parses(expression: str) -> bool:
    """Whether HTCondor takes the text for one ClassAd expression. True where there is no tool to ask."""
    # condor_status parses what it is to print, and an empty file of ads keeps it from asking any daemon.
    # It gets two forms, since `a) + (b` passes in one.
    try:
        run_tool("condor_status", "-ads", os.devnull, "-af", f"({expression}\n)", f"{{{expression}\n}}")
    except NotInstalled:
        return True
    except Failure:
        return False
    return True


def matching(pattern: str, address: str | None = None, daemon: str = "STARTD") -> dict[str, str]:
    """The expanded value of each knob whose name matches, by its name in upper case."""
    try:
        return assignments(_dump(pattern, address, daemon, "-expand"))
    except NotInstalled as failure:
        return _config_files(failure, address).matching(pattern)


def unexpanded(pattern: str, address: str | None = None, daemon: str = "STARTD") -> dict[str, str]:
    """The same values as they are written. Empty where there is no tool to ask."""
    try:
        return assignments(_dump(pattern, address, daemon))
    except NotInstalled:
        return {}


def origins(pattern: str, address: str | None = None, daemon: str = "STARTD") -> dict[str, str]:
    """Where each of those knobs was set last: a file, policy.VARIABLE or policy.SET_COMMAND."""
    try:
        found = _ORIGIN.findall(_dump(pattern, address, daemon, "-verbose"))
    except NotInstalled as failure:
        files = _config_files(failure, address)
        return {name: files.origins[name] for name in files.matching(pattern) if name in files.origins}

    def origin(name: str, place: str) -> str:
        # `_config_val` may have passed the value of a -set as a variable.
        is_our_variable = place == policy.VARIABLE and address is None and not _has_variable(name)
        return policy.SET_COMMAND if is_our_variable or f".config.{daemon}." in place else place

    return {name.upper(): origin(name, place) for name, place in found}


def origin_of(name: str, address: str | None = None) -> str | None:
    """Where one knob was set last, with or without a daemon's prefix. None if that is unknown."""
    try:
        places = list(origins(rf"^(\w+\.)?{name}$", address).values())
    except Failure:
        return None
    return places[-1] if places and places[-1] != "<Default>" else None


def file_that_sets(name: str) -> str:
    """What set this knob last, in words for a message."""
    return policy.setter(name, origin_of(name))


def config_sources() -> list[str]:
    """The files and commands that make up the configuration, in the order in which HTCondor lists them."""
    try:
        return re.findall(r"^\t(.+)", _config_val("STARTD", "-config"), re.MULTILINE)
    except NotInstalled as failure:
        return _config_files(failure).sources


def assignments(dump: str) -> dict[str, str]:
    """The values in the output of `condor_config_val -dump`, by their names in upper case."""
    found = _ASSIGNMENT.findall(dump)
    return {name.upper(): (block + line + more_lines).strip() for name, _, block, line, more_lines in found}


def as_the_startd_reads(found: dict[str, str]) -> dict[str, str]:
    """The same by names without a prefix. `LOCALNAME.X` wins over `STARTD.X`, and that over `X`."""
    ranked = sorted(found, key=lambda name: ("." in name, not name.startswith("STARTD.")))
    return {name.rpartition(".")[2]: found[name] for name in ranked}


def _dump(pattern: str, address: str | None, daemon: str, *options: str) -> str:
    if address is None:
        return _config_val(daemon, "-dump", *options, pattern)
    # With an address, the tool takes a leading ^ for the name of a template.
    return run_tool("condor_config_val", "-address", address, "-dump", *options, f"(?:{pattern})")


def _config_val(daemon: str, *arguments: str) -> str:
    """The output of condor_config_val, which reads the files as that daemon would."""
    name = local_name() if daemon == "STARTD" else None
    command = (
        "condor_config_val",
        "-subsystem",
        daemon,
        *(("-local-name", name) if name else ()),
        *arguments,
    )
    try:
        return run_tool(*command)
    except Failure as failure:
        refused = _FOREIGN_PERSISTENT_FILE.search(str(failure))
        if refused is None:
            raise
    # `condor_config_val -set` stores its values in files of root's, and the tool refuses those when another
    # account runs it. So we point it away from the files, and give it their values as variables.
    variables = {f"_condor_{daemon}_CONFIG": os.path.join(os.devnull, "none")}
    _, _, stored_names = Files().read(refused[1]).partition("=")
    for stored_name in re.findall(r"[\w.]+", stored_names):
        knob, equals, value = Files().read(f"{refused[1]}.{stored_name}").partition("=")
        # HTCondor would never finish expanding a variable that names itself, unless a file also sets it.
        if equals and f"$({knob.strip().upper()}" not in value.upper():
            variables[f"_condor_{knob.strip()}"] = value.strip()
    return run_tool(*command, variables=variables)


def _has_variable(name: str) -> bool:
    pattern = rf"_condor_(\w+\.)?{re.escape(name)}"
    return any(re.fullmatch(pattern, variable, re.IGNORECASE) for variable in os.environ)


def _config_files(failure: NotInstalled, address: str | None = None) -> ConfigFiles:
    """The files that CONDOR_CONFIG names, for a glidein. They cannot tell what a running daemon has."""
    main = os.environ.get("CONDOR_CONFIG", "")
    if address or not os.path.isfile(main):
        raise NotInstalled(f"{failure}: install HTCondor, or put its tools on PATH")
    return ConfigFiles(main)
