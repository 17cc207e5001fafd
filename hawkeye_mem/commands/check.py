"""`hawkeye-mem check`: a line per check, and a cure for each that does not pass."""

from __future__ import annotations

import argparse
import json
import os
import sys
import time

import attr

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.commands.terminal import paint, wrapped
from hawkeye_mem.install.access_point import checks as access_point
from hawkeye_mem.install.account import hidden_from_condor, obstacle_for_condor, other_samplers
from hawkeye_mem.install.checks import POLICY_KNOBS, findings, is_execute_node
from hawkeye_mem.install.facts import CRON_JOB, Facts, Finding, Level
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.tools import NotInstalled, file_suffix, has_tool, read_config
from hawkeye_mem.probes.linux.cgroups import Cgroups
from hawkeye_mem.probes.live import ONE_SHOT_PATIENCE_S, Installation, open_installation
from hawkeye_mem.resident import state

_COLOURS = {Level.OK: "green", Level.WARNING: "yellow", Level.FAILED: "red"}
_INDENT = " " * 9


def run(_options: argparse.Namespace) -> int:
    facts = _gather()
    results = (findings(facts) if is_execute_node(facts) else []) + _access_point_findings(facts)
    working = all(finding.level is not Level.FAILED for finding in results)
    if getattr(_options, "format", None) == "json":
        checks = [{**attr.asdict(finding), "level": finding.level.value.lower()} for finding in results]
        print(
            json.dumps(
                {"working": working, "runs_startd": is_execute_node(facts), "checks": checks}, indent=2
            )
        )
        return 0 if working else 1

    for finding in results:
        word = finding.level.value
        line = wrapped(finding.text, word.ljust(len(_INDENT)), _INDENT)
        print(paint(word, _COLOURS[finding.level]) + line[len(word) :])
        if finding.cure:
            print(wrapped(finding.cure, _INDENT + "-> ", _INDENT + "   "))
    if is_execute_node(facts) or not working:
        print(f"\nhawkeye-mem is {'working' if working else 'NOT working'} on this node.")
    else:
        print("This machine runs no startd, so it needs no sampler. For the nodes, see hawkeye-mem pool.")
    return 0 if working else 1


def _access_point_findings(facts: Facts) -> list[Finding]:
    """A node that has a schedd as well is taken for an access point once it has been set up as one."""
    if facts.reads_files_itself or "SCHEDD" not in facts.config.get("DAEMON_LIST", "").upper():
        return []
    found = access_point.read_access_point()
    return access_point.findings(found) if found.is_set_up or not is_execute_node(facts) else []


def _gather() -> Facts:
    policy = rf"(SLOT_TYPE_[0-9]+_)?({'|'.join(POLICY_KNOBS)})"
    try:
        config = read_config(
            "STARTD_CRON_JOBLIST", f"STARTD_CRON_{CRON_JOB}_.*", "BASE_CGROUP", "DAEMON_LIST", policy
        )
    except NotInstalled as failure:
        raise Failure(f"{failure}: install HTCondor, or put its tools on PATH") from None
    installation = open_installation()
    node = installation.node(ONE_SHOT_PATIENCE_S)
    sample = node.sample()
    executable = config.get(f"STARTD_CRON_{CRON_JOB}_EXECUTABLE")
    arguments = [word for word in config.get(f"STARTD_CRON_{CRON_JOB}_ARGS", "").split() if word != "watch"]
    files, startd = Files(), installation.startd
    return Facts(
        config=config,
        settings=installation.settings,
        sample=sample,
        published=node.published,
        obstacle=obstacle_for_condor([executable, *arguments]) if executable else None,
        startd_joblist=_running_joblist(installation) if sample.slots else None,
        linux=sys.platform == "linux",
        has_cgroups=Cgroups(files).has_memory_controller(),
        hides_processes=hidden_from_condor(files),
        other_startds=tuple(other_samplers(startd.pid)) if startd and startd.pid else (),
        state_age_s=_state_age_s(config.get("LOG", "")),
        reads_files_itself=not has_tool("condor_config_val"),
    )


def _state_age_s(folder: str) -> float | None:
    try:
        return time.time() - os.stat(os.path.join(folder, state.FILE_NAME + file_suffix())).st_mtime
    except OSError:
        return None


def _running_joblist(installation: Installation) -> str:
    try:
        return installation.startd.config_value("STARTD_CRON_JOBLIST") if installation.startd else ""
    except Failure:
        return ""  # the tool fails for a name that is not defined
