"""What `setup` reads from a site's configuration, before it writes and after."""

import os
import re

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.install import policy
from hawkeye_mem.install.configuration import Site
from hawkeye_mem.install.placement import Plan
from hawkeye_mem.knobs import read_settings
from hawkeye_mem.probes.htcondor import tools
from hawkeye_mem.probes.htcondor.tools import NotInstalled, file_that_sets, read_config

_MODE = "STARTD_CRON_HAWKEYE_MEM_MODE"


def plan() -> Plan:
    try:
        sources = re.findall(r"^\t(.+)", tools.config_tool("-config"), re.MULTILINE)
    except NotInstalled as failure:
        sources = tools.config_files(failure).sources
    folders = read_config("LOCAL_CONFIG_DIR").get("LOCAL_CONFIG_DIR", "")
    return Plan(sources, re.findall(r"[^\s,]+", folders))


def needs() -> Site:
    config = read_config(_MODE)
    settings = read_settings(config)
    return Site(
        forms=tuple(tools.matching(rf"^(\w+\.)?{policy.FORMS}$")),
        evicts=settings.evict or settings.overcommit,
        periodic=config.get(_MODE, "").lower() == "periodic",
    )


def verify(installed: bool) -> None:
    """Raises Failure unless HTCondor's own tools read the files as we meant them."""
    config = read_config(policy.JOBLIST)
    if not installed:
        return
    if config.get(policy.FORMAT_KNOB.upper()) != str(policy.FORMAT):
        raise Failure("HTCondor does not read the new file")
    if not policy.lists_us(config.get(policy.JOBLIST, "")):
        raise Failure(f"{file_that_sets(policy.JOBLIST)} still replaces {policy.JOBLIST}")
    for loss in policy.find_losses(config, read_settings(config).policies):
        raise Failure(str(loss._replace(file=file_that_sets(loss.knob))))
    for name, value in config.items():
        if value and policy.extension_of(name) and not _parses(value):
            raise Failure(f"{name} is not a valid expression: see condor_config_val -verbose {name}")


def _parses(expression: str) -> bool:
    """condor_status parses what it is to print, and an empty file of ads keeps it from asking any daemon."""
    try:
        tools.run_tool("condor_status", "-ads", os.devnull, "-af", f"({expression}\n)")
    except NotInstalled:
        return True  # in a glidein, only the startd can tell
    except Failure:
        return False
    return True
