"""The daemons that run on this machine: what they have, and how they come to read our files."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import socket
import sys
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hawkeye_mem import knobs
from hawkeye_mem.base import policy
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor import tools
from hawkeye_mem.probes.htcondor.startd import local_address
from hawkeye_mem.probes.htcondor.startd_config import loaded_config, read_config, read_overrides
from hawkeye_mem.probes.linux.processes import all_pids, read_stat

_PATIENCE_S = 10  # a healthy daemon has read its files within a second


class NextConfig(NamedTuple):
    """What the startd would have after a reconfig: its files, and then what is set after every file."""

    values: Mapping[str, str]
    overrides: Mapping[str, str]  # the knobs that are set after every file, each with its origin
    has_startd: bool
    address: str | None  # of the running startd, if it answers


def read_next_config(*more_names: str) -> NextConfig:
    """The knobs in the files, with the variables and -set values of this process and of the startd."""
    values, overrides = read_config(*more_names), read_overrides(*more_names)
    address = local_address(values)
    loaded = loaded_config(address, *more_names) if address and _has_route(address) else None
    if loaded is None:
        return NextConfig(values, overrides, address is not None, None)
    startds_own = read_overrides(*more_names, address=address)
    values |= {name: loaded[name] for name in startds_own if name in loaded and name not in overrides}
    return NextConfig(values, overrides | startds_own, True, address)


def addresses(names: Iterable[str]) -> dict[str, str]:
    """The address of the master and of each of those daemons, if it is running, by a name such as STARTD."""
    config = read_config("(MASTER|SCHEDD)_ADDRESS_FILE")
    return {name: address for name in ("MASTER", *names) if (address := local_address(config, name))}


def has_read_files(address: str, daemon: str = "STARTD") -> bool | None:
    """Whether the running daemon has our macros and knobs as the files have them. None if it will not say."""
    ours = "HAWKEYE|^CONDOR_VERSION$"
    if not _has_route(address):
        return None
    try:
        loaded_origins = tools.origins(ours, address, daemon)
        loaded = _comparable(ours, address, daemon)
    except Failure:
        return None
    if "CONDOR_VERSION" not in loaded:
        return None
    in_files = _comparable(ours, None, daemon)
    # A reconfig does not change these two: the version, and a value that is set after every file.
    origins = [*loaded_origins.items(), *tools.origins(ours, None, daemon).items()]
    ignored = {"CONDOR_VERSION", *(name for name, origin in origins if origin in policy.AFTER_FILES)}
    return all(loaded.get(name) == in_files.get(name) for name in {*loaded, *in_files} - ignored)


def have_read_files(running: Mapping[str, str]) -> bool:
    """Whether all of these daemons are known to have our configuration as it is in the files."""
    return all(has_read_files(address, name) for name, address in running.items())


def reconfigure(running: Mapping[str, str]) -> None:
    """Reconfigure these daemons, and wait until they have read the files. Raises Failure if one refuses."""
    # The master passes the command on to all other daemons.
    for address in [running["MASTER"]] if "MASTER" in running else running.values():
        tools.run_tool("condor_reconfig", "-addr", address)
    _wait_for(running)


def reload_master(running: Mapping[str, str]) -> bool:
    """The same by a SIGHUP to the master, as HTCondor's own service does it. False if no master is found.

    This needs root, but no network and no access in HTCondor's security. A package's script may lack both.
    """
    log = read_config().get("LOG", "")
    for pid in all_pids(Files()):
        stat = read_stat(Files(), pid)
        with contextlib.suppress(OSError):
            # A daemon works in its LOG, which tells our master from that of a glidein or a personal pool.
            is_ours = stat and stat.name == "condor_master" and os.path.samefile(f"/proc/{pid}/cwd", log)
            if is_ours and sys.platform != "win32":
                os.kill(pid, signal.SIGHUP)
                _wait_for(running)
                return True
    return False


def _wait_for(running: Mapping[str, str]) -> None:
    deadline_s = time.monotonic() + _PATIENCE_S
    for name, address in running.items():
        while has_read_files(address, name) is False and time.monotonic() < deadline_s:
            time.sleep(0.2)


def _comparable(pattern: str, address: str | None, daemon: str) -> dict[str, list[str]]:
    """The words of each value. Our knobs are expanded, since a site may set them from macros of its own."""
    values = tools.unexpanded(pattern, address, daemon)
    if values:
        values |= tools.matching(rf"^(\w+\.)?{knobs.PREFIX}", address, daemon)
    return {name: text.split() for name, text in values.items() if "." not in name}


def _has_route(address: str) -> bool:
    """Whether this process has a network that leads to that daemon. Nothing is sent."""
    # Newer versions of rpm run a package's scripts with no network. Each question would then take 10 s.
    host = re.match(r"<\[?([0-9a-fA-F.:]+?)\]?:[0-9]+[?>]", address)
    if host is None:
        return True
    try:
        with socket.socket(socket.AF_INET6 if ":" in host[1] else socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect((host[1], 9))
    except OSError:
        return False
    return True
