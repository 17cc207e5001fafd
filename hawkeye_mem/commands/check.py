"""`hawkeye-mem check`: a line per check, and a cure for each that does not pass."""

import argparse
import json
import os
import sys
import time

from hawkeye_mem.base import policy
from hawkeye_mem.commands.terminal import paint, wrapped
from hawkeye_mem.install import account, site
from hawkeye_mem.install.access_point import checks as access_point
from hawkeye_mem.install.checks import findings
from hawkeye_mem.install.daemons import has_read_files
from hawkeye_mem.install.facts import CheckResult, Facts, Severity
from hawkeye_mem.install.sizes import obstacles_to_raising, read_sizes
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.access_point import read_access_point
from hawkeye_mem.probes.htcondor.startd_config import loaded_config, persistent_folder, read_config
from hawkeye_mem.probes.htcondor.tools import has_tool
from hawkeye_mem.probes.linux.cgroups import Cgroups
from hawkeye_mem.probes.live import ONE_SHOT_PATIENCE_S, open_installation
from hawkeye_mem.resident.state import state_path

_COLOURS = {Severity.OK: "green", Severity.WARNING: "yellow", Severity.FAILED: "red"}
_NO_STARTD = "This machine runs no startd, so it needs no sampler. For the nodes, see hawkeye-mem pool."
_INDENT = " " * 9
_ARGUMENTS = f"STARTD_CRON_{policy.CRON_JOB}_ARGS"
_MORE_POLICY = "(SLOT_TYPE_[0-9]+_)?(RANK|IS_OWNER|SUSPEND|STARTD_HEALTH_EXPRS)"


def run(options: argparse.Namespace) -> int:
    facts = _gather()
    daemons = facts.config.get("DAEMON_LIST", "STARTD").upper()
    runs_startd = facts.sample.has_startd or "STARTD" in daemons
    results = findings(facts) if runs_startd else []
    if "SCHEDD" in daemons and not facts.reads_files_itself:
        # A node that has a schedd as well is taken for an access point once it has been set up as one.
        found = read_access_point()
        results += access_point.findings(found) if found.is_set_up or not runs_startd else []
    working = all(finding.level is not Severity.FAILED for finding in results)

    if options.format == "json":
        checks = [{"level": one.level.name.lower(), "text": one.text, "cure": one.cure} for one in results]
        print(json.dumps({"working": working, "runs_startd": runs_startd, "checks": checks}, indent=2))
    elif runs_startd or not working:
        _show(results, f"\nhawkeye-mem is {'working' if working else 'NOT working'} on this node.")
    else:
        _show(results, _NO_STARTD)
    return 0 if working else 1


def _show(results: list[CheckResult], conclusion: str) -> None:
    for finding in results:
        word = finding.level.value
        line = wrapped(finding.text, word.ljust(len(_INDENT)), _INDENT)
        print(paint(word, _COLOURS[finding.level]) + line[len(word) :])
        if finding.cure:
            print(wrapped(finding.cure, _INDENT + "-> ", _INDENT + "   "))
    print(conclusion)


def _gather() -> Facts:
    config = read_config(_ARGUMENTS, "DAEMON_LIST", _MORE_POLICY)
    installation = open_installation()
    node = installation.node(ONE_SHOT_PATIENCE_S)
    sample = node.sample()
    executable = config.get(policy.EXECUTABLE)
    arguments = [word for word in config.get(_ARGUMENTS, "").split() if word != "watch"]
    state_file = state_path(config.get("LOG", ""))
    next_config = site.read_site()
    sizes, address = read_sizes(next_config), next_config.address
    loaded, stored_in = loaded_config(address), persistent_folder(config)
    would_raise = sizes.raises or (installation.settings.knobs.overcommit and sizes.can_grow)
    return Facts(
        config=config,
        settings=installation.settings,
        sizes=sizes,
        sample=sample,
        published=node.published,
        obstacle=account.obstacle_for_condor([executable, *arguments]) if executable else None,
        startd_joblist=loaded.get(policy.JOBLIST, "") if loaded else None,
        obstacles_to_raising=list(obstacles_to_raising(next_config, sizes.layout)) if would_raise else [],
        guard_fits_slots=not sizes.has_guard or site.guard_fits(sizes),
        linux=sys.platform == "linux",
        has_cgroups=Cgroups(Files()).has_memory_controller(),
        hides_processes=account.hidden_from_condor(Files()),
        state_age_s=time.time() - os.path.getmtime(state_file) if os.path.exists(state_file) else None,
        reads_files_itself=not has_tool("condor_config_val"),
        joblist_origin=next_config.overrides.get(policy.JOBLIST),
        has_closed_folder=stored_in is not None and account.is_closed_to_condor(stored_in),
        has_read_files=has_read_files(address) if address else None,
    )
