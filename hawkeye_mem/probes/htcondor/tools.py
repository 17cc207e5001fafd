"""Run HTCondor's own tools, always with a time limit."""

from __future__ import annotations

import os
import re
import subprocess

from hawkeye_mem import knobs
from hawkeye_mem.errors import Failure

TIME_LIMIT_S = 10  # a healthy answer takes 8 to 110 ms
_SAMPLER_NAMES = (f"{knobs.PREFIX}.*", knobs.KEYBOARD_SLOTS, "CONDOR_VERSION", "LOG", "STARTD_ADDRESS_FILE")
_ASSIGNMENT = re.compile(r"^([\w.]+) (?:=[ \t]?(.*)|(@=).*)$", re.MULTILINE)

_running: set[subprocess.Popen[str]] = set()


class NotInstalled(Failure):
    """There is no HTCondor on this machine."""


def run_tool(name: str, *arguments: str) -> str:
    # The shipped configuration sets CONDOR_BIN, since a daemon's PATH need not lead to the tools.
    command = [os.path.join(os.environ.get("CONDOR_BIN", ""), name), *arguments]
    try:
        tool = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
        )
    except FileNotFoundError:
        raise NotInstalled(f"{name} was not found") from None
    except OSError as error:
        raise Failure(f"{name} did not start: {error.strerror}") from None
    _running.add(tool)
    with tool:
        try:
            output, complaint = tool.communicate(timeout=TIME_LIMIT_S)
        except subprocess.TimeoutExpired:
            raise Failure(f"{name} gave no answer in {TIME_LIMIT_S} s") from None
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


def read_config(*more_names: str) -> dict[str, str]:
    """The sampler's part of the configuration files, as the startd would read them."""
    pattern = rf"^(STARTD\.)?({'|'.join(_SAMPLER_NAMES + more_names)})$"
    return parse_config(run_tool("condor_config_val", "-subsystem", "STARTD", "-dump", "-expand", pattern))


def parse_config(dump: str) -> dict[str, str]:
    found = {name.upper(): (value or marker).strip() for name, value, marker in _ASSIGNMENT.findall(dump)}
    general = {name: value for name, value in found.items() if not name.startswith("STARTD.")}
    return general | {name.removeprefix("STARTD."): found[name] for name in found.keys() - general.keys()}
