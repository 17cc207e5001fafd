"""`hawkeye-mem setup`: put the configuration where this HTCondor reads it last, or take it out."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import printable
from hawkeye_mem.commands.config import own_command
from hawkeye_mem.commands.terminal import wrapped
from hawkeye_mem.install import placement, policy, site
from hawkeye_mem.install.access_point import checks as access_point
from hawkeye_mem.install.access_point import configuration as access_point_file
from hawkeye_mem.install.account import obstacle_for_condor
from hawkeye_mem.install.configuration import configuration
from hawkeye_mem.install.placement import Changes
from hawkeye_mem.knobs import read_settings
from hawkeye_mem.probes.htcondor.startd import local_address
from hawkeye_mem.probes.htcondor.tools import NotInstalled, file_that_sets, read_config, run_tool


def run(options: argparse.Namespace) -> int:
    try:
        sources = site.sources()
    except NotInstalled as failure:
        raise Failure(f"{failure}: install HTCondor, or put its tools on PATH") from None
    wanted = _wanted(options, sources)
    undo = placement.current(wanted)
    changes = {path: content for path, content in wanted.items() if content != undo[path]}
    if not options.dry_run:
        _require_access([*changes, *map(Path, sources[:1] if changes else ())])
        verify = access_point.verify if options.access_point else site.verify
        _apply(changes, {path: undo[path] for path in changes}, lambda: verify(not options.remove))

    for path, content in changes.items():
        done = "Removed" if content is None else "Wrote" if undo[path] is None else "Changed"
        would = "Would remove" if content is None else "Would write" if undo[path] is None else "Would change"
        print(printable(f"{would if options.dry_run else done} {path}"))
    if not changes:
        print("Nothing to change.")
    if not options.dry_run:
        for note in _follow_up(options, changes):
            print(wrapped(note))
    return 0


def _wanted(options: argparse.Namespace, sources: list[str]) -> Changes:
    if options.remove:
        return placement.removal(
            sources, placement.ACCESS_POINT if options.access_point else placement.ALL_NAMES
        )
    if options.access_point:
        text = access_point_file.configuration(options.ask_for_all, access_point.read_access_point().config)
        return placement.installation(sources, site.folders(), text, placement.ACCESS_POINT)
    command = own_command()
    if obstacle := obstacle_for_condor(command):
        raise Failure(
            f"the condor account could not run this copy ({obstacle}). "
            "Install it where everyone can read, such as a virtual environment in /opt"
        )
    return placement.installation(sources, site.folders(), configuration(command, site.needs()))


def _require_access(paths: list[Path]) -> None:
    """The main file is among them: a user's own file is no place to set up the system's daemons."""
    for path in paths:
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise Failure(f"this account cannot write {path}: run setup as its owner, such as root")


def _apply(changes: Changes, undo: Changes, verify: Callable[[], None]) -> None:
    try:
        placement.apply(changes)
        verify()
    except BaseException as error:
        placement.apply(undo)
        if isinstance(error, (Failure, OSError)):
            raise Failure(f"nothing was changed, since {error}") from None
        raise


def _follow_up(options: argparse.Namespace, changes: Changes) -> list[str]:
    notes = []
    if options.access_point or any(path.name in placement.ACCESS_POINT for path in changes):
        notes.append(_reconfigure("schedd", access_point.read_access_point().address, bool(changes)))
        if changes:
            notes.append("Jobs that are in the queue already keep their requirements.")
    if not options.access_point:
        notes.append(_reconfigure("startd", local_address(read_config()), bool(changes)))
        notes += _after_removal() if options.remove else []
    return notes


def _reconfigure(daemon: str, address: str | None, changed: bool) -> str:
    if address is None:
        return f"No {daemon} is running. It reads the configuration when HTCondor starts."
    if not changed:
        return "After a change of knobs, run condor_reconfig."
    try:
        run_tool("condor_reconfig", "-addr", address)
    except Failure as failure:
        return f"Now run condor_reconfig, which this account could not: {failure}"
    return f"The {daemon} has been reconfigured. In 10 s, hawkeye-mem check tells how it went."


def _after_removal() -> list[str]:
    config, notes = read_config("STARTD_CRON_HAWKEYE_MEM_EXECUTABLE"), []
    if "STARTD_CRON_HAWKEYE_MEM_EXECUTABLE" in config:
        file = file_that_sets("STARTD_CRON_HAWKEYE_MEM_EXECUTABLE")
        notes.append(f"{file} still runs hawkeye-mem. Setup did not write it, and leaves it alone.")
    if read_settings(config).overcommit and policy.FORMAT_KNOB.upper() not in config:
        notes.append("Nothing guards a MEMORY above RAM any more: lower it, and restart the startd.")
    return notes
