"""`hawkeye-mem setup`: put the configuration where this HTCondor reads it last, or take it out."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from hawkeye_mem import policy
from hawkeye_mem.ad.configuration import configuration
from hawkeye_mem.commands.config import own_command
from hawkeye_mem.diagnosis import placement, site
from hawkeye_mem.diagnosis.account import obstacle_for_condor
from hawkeye_mem.diagnosis.placement import Changes
from hawkeye_mem.errors import Failure
from hawkeye_mem.knobs import read_settings
from hawkeye_mem.probes.htcondor.startd import local_address
from hawkeye_mem.probes.htcondor.tools import NotInstalled, file_that_sets, read_config, run_tool
from hawkeye_mem.terminal import wrapped
from hawkeye_mem.text import printable


def run(options: argparse.Namespace) -> int:
    try:
        sources = site.sources()
    except NotInstalled as failure:
        raise Failure(f"{failure}: install HTCondor, or put its tools on PATH") from None
    wanted = placement.removal(sources) if options.remove else _installation(sources)
    undo = placement.current(wanted)
    changes = {path: content for path, content in wanted.items() if content != undo[path]}
    if not options.dry_run:
        _require_access([*changes, *map(Path, sources[:1] if changes else ())])
        _apply(changes, {path: undo[path] for path in changes}, installed=not options.remove)

    for path, content in changes.items():
        done = "Removed" if content is None else "Wrote" if undo[path] is None else "Changed"
        would = "Would remove" if content is None else "Would write" if undo[path] is None else "Would change"
        print(printable(f"{would if options.dry_run else done} {path}"))
    if not changes:
        print("Nothing to change.")
    if not options.dry_run:
        for note in (_reconfigure(bool(changes)), *(_after_removal() if options.remove else ())):
            print(wrapped(note))
    return 0


def _installation(sources: list[str]) -> Changes:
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


def _apply(changes: Changes, undo: Changes, installed: bool) -> None:
    try:
        placement.apply(changes)
        site.verify(installed)
    except BaseException as error:
        placement.apply(undo)
        if isinstance(error, (Failure, OSError)):
            raise Failure(f"nothing was changed, since {error}") from None
        raise


def _reconfigure(changed: bool) -> str:
    address = local_address(read_config())
    if address is None:
        return "No startd is running. It reads the configuration when HTCondor starts."
    if not changed:
        return "After a change of knobs, run condor_reconfig."
    try:
        run_tool("condor_reconfig", "-addr", address)
    except Failure as failure:
        return f"Now run condor_reconfig, which this account could not: {failure}"
    return "The startd has been reconfigured. In 10 s, hawkeye-mem check tells how it went."


def _after_removal() -> list[str]:
    config, notes = read_config("STARTD_CRON_HAWKEYE_MEM_EXECUTABLE"), []
    if "STARTD_CRON_HAWKEYE_MEM_EXECUTABLE" in config:
        file = file_that_sets("STARTD_CRON_HAWKEYE_MEM_EXECUTABLE")
        notes.append(f"{file} still runs hawkeye-mem. Setup did not write it, and leaves it alone.")
    if read_settings(config).overcommit and policy.FORMAT_KNOB.upper() not in config:
        notes.append("Nothing guards a MEMORY above RAM any more: lower it, and restart the startd.")
    return notes
