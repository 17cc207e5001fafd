"""`hawkeye-mem setup`: put the configuration where this HTCondor reads it last, or take it out."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from hawkeye_mem.base import policy
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.commands.config import UNREACHABLE, own_command
from hawkeye_mem.commands.terminal import wrapped
from hawkeye_mem.install import daemons, site
from hawkeye_mem.install.access_point import checks as access_point
from hawkeye_mem.install.access_point import configuration as access_point_file
from hawkeye_mem.install.account import obstacle_for_condor
from hawkeye_mem.install.exclusive import alone_with
from hawkeye_mem.install.lending_checks import STEP_TO_LENDING, STEP_TO_STOCK, fixed_size_note
from hawkeye_mem.install.placement import ACCESS_POINT, Plan, describe
from hawkeye_mem.install.sizes import read_sizes
from hawkeye_mem.knobs import read_knobs
from hawkeye_mem.probes.htcondor.access_point import read_access_point
from hawkeye_mem.probes.htcondor.tools import file_that_sets


def run(options: argparse.Namespace) -> int:
    with alone_with(site.new_plan().main_file):
        plan = site.new_plan()
        raises = _fill(plan, options)
        actions = plan.actions
        running = daemons.addresses(_daemons_concerned(options, actions))
        is_changed = bool(actions) or not daemons.have_read_files(running)
        if not options.dry_run:
            verify = access_point.verify if options.access_point else site.verify
            plan.carry_out(lambda: verify(not options.remove))

    needs_reconfig = bool(running) and is_changed
    if options.dry_run:
        notes = ["Would reconfigure HTCondor, which has not read all of this."] if needs_reconfig else []
    else:
        # Also where nothing of ours has changed, since a knob of the site's may have.
        is_done, notes = _reconfigure(running, options)
        needs_reconfig = needs_reconfig and not is_done
    if "STARTD" in running and not needs_reconfig and not options.remove:
        site.verify_running(running["STARTD"])

    needs_restart = _needs_restart() if raises and "STARTD" in running else False
    notes += _what_remains(options, actions)
    notes += [STEP_TO_LENDING] if needs_restart else []
    if options.format == "json":
        files = [{"path": str(path), "action": action} for path, action in actions.items()]
        needs = {"needs_reconfig": needs_reconfig, "needs_restart": needs_restart}
        print(json.dumps({"changed": is_changed, "files": files, **needs, "notes": notes}, indent=2))
    else:
        print("\n".join(describe(actions, options.dry_run)) or "Nothing to change in the files.")
        for note in notes:
            print(wrapped(note))
    return 0


def _fill(plan: Plan, options: argparse.Namespace) -> bool:
    """Put what the options ask for into the plan. Returns whether its files raise MEMORY."""
    if options.remove:
        plan.remove(ACCESS_POINT)
        if not options.access_point:
            site.remove(plan)
        return False
    if options.access_point:
        command = _command_for_condor() if options.retry else None
        text = access_point_file.configuration(read_access_point(), options.ask_for_all, command)
        plan.install(ACCESS_POINT, text)
        return False
    lending = site.install(plan, _command_for_condor())
    if lending.obstacles:
        raise Failure(f"nothing was changed, since {'. Also, '.join(lending.obstacles)}")
    return lending.raises


def _command_for_condor() -> list[str]:
    command = own_command()
    if obstacle := obstacle_for_condor(command):
        raise Failure(UNREACHABLE.format(obstacle))
    return command


def _daemons_concerned(options: argparse.Namespace, actions: Mapping[Path, str]) -> list[str]:
    if options.access_point:
        return ["SCHEDD"]
    return ["STARTD", "SCHEDD"] if any(map(ACCESS_POINT.is_at, actions)) else ["STARTD"]


def _reconfigure(running: Mapping[str, str], options: argparse.Namespace) -> tuple[bool, list[str]]:
    """Whether the running daemons have been reconfigured, and what to tell the admin."""
    if not running:
        daemon = "schedd" if options.access_point else "startd"
        return False, [f"No {daemon} is running. It reads the configuration when HTCondor starts."]
    try:
        daemons.reconfigure(running)
    except Failure as failure:
        return False, [f"Now run condor_reconfig, which this account could not: {failure}"]
    return True, ["HTCondor has been reconfigured. In 10 s, hawkeye-mem check tells how it went."]


def _needs_restart() -> bool | None:
    """Whether the running startd still lacks the raised MEMORY. None if it cannot be asked."""
    is_raised = read_sizes(site.read_site()).is_raised
    return None if is_raised is None else not is_raised


def _what_remains(options: argparse.Namespace, actions: Mapping[Path, str]) -> Iterator[str]:
    """What the admin should know about the files as they are now."""
    if options.dry_run:
        return
    if any(map(ACCESS_POINT.is_at, actions)):
        yield "Jobs that are in the queue already keep their requirements."
    if options.access_point:
        return
    config = site.read_site()
    sizes = read_sizes(config)
    if options.remove and policy.EXECUTABLE in config.values:
        yield f"{file_that_sets(policy.EXECUTABLE)} still runs hawkeye-mem. Setup leaves it alone."
    if not options.remove and read_knobs(config.values).overcommit and (note := fixed_size_note(sizes)):
        yield note
    if sizes.has_guard and not sizes.raises:
        yield STEP_TO_STOCK
