"""`hawkeye-mem setup`: put the configuration where this HTCondor reads it last, or take it out."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from hawkeye_mem.base import policy
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.commands.config import UNREACHABLE, own_command
from hawkeye_mem.commands.terminal import wrapped
from hawkeye_mem.install import site
from hawkeye_mem.install.access_point import checks as access_point
from hawkeye_mem.install.access_point import configuration as access_point_file
from hawkeye_mem.install.account import obstacle_for_condor
from hawkeye_mem.install.exclusive import alone_with
from hawkeye_mem.install.lending_checks import STEP_TO_STOCK, step_to_lending
from hawkeye_mem.install.placement import ACCESS_POINT, Plan
from hawkeye_mem.install.sizes import read_sizes
from hawkeye_mem.knobs import read_knobs
from hawkeye_mem.probes.htcondor.access_point import read_access_point
from hawkeye_mem.probes.htcondor.startd import local_address
from hawkeye_mem.probes.htcondor.tools import file_that_sets, read_config, run_tool


def run(options: argparse.Namespace) -> int:
    with alone_with(site.plan().site_files[0]):
        plan = _plan(options)
        changes = plan.changes
        summary = "\n".join(plan.describe(options.dry_run))
        verify = access_point.verify if options.access_point else site.verify
        if not options.dry_run:
            plan.carry_out(lambda: verify(not options.remove))
    print(summary or "Nothing to change in the files.")
    if options.dry_run:
        return 0
    # Also where no file has changed, since a knob may have.
    config = read_config("MASTER_ADDRESS_FILE")
    master = local_address(config, "MASTER")
    if options.access_point or any(path.name in ACCESS_POINT for path in changes):
        print(wrapped(_reconfigure("master", master)))
        if changes:
            print("Jobs that are in the queue already keep their requirements.")
    if not options.access_point:
        startd = local_address(config)
        print(wrapped(_reconfigure("startd", startd and (master or startd))))
        for note in _what_remains(options.remove):
            print(wrapped(note))
    return 0


def _plan(options: argparse.Namespace) -> Plan:
    plan = site.plan()
    if options.remove:
        plan.remove(ACCESS_POINT)
        if not options.access_point:
            site.remove(plan)
    elif options.access_point:
        command = _command_for_condor() if options.retry else None
        text = access_point_file.configuration(read_access_point(), options.ask_for_all, command)
        plan.install(ACCESS_POINT, text)
    elif obstacles := site.install(plan, _command_for_condor()):
        raise Failure(f"nothing was changed, since {'. Also, '.join(obstacles)}")
    return plan


def _command_for_condor() -> list[str]:
    command = own_command()
    if obstacle := obstacle_for_condor(command):
        raise Failure(UNREACHABLE.format(obstacle))
    return command


def _reconfigure(daemon: str, address: str | None) -> str:
    if address is None:
        return f"No {daemon} is running. It reads the configuration when HTCondor starts."
    try:
        run_tool("condor_reconfig", "-addr", address)
    except Failure as failure:
        return f"Now run condor_reconfig, which this account could not: {failure}"
    return f"The {daemon} has been reconfigured. In 10 s, hawkeye-mem check tells how it went."


def _what_remains(is_removal: bool) -> Iterator[str]:
    config, sizes = read_config(policy.EXECUTABLE), read_sizes()
    lends = read_knobs(config).overcommit and not is_removal
    if is_removal and policy.EXECUTABLE in config:
        yield f"{file_that_sets(policy.EXECUTABLE)} still runs hawkeye-mem. Setup leaves it alone."
    has_all = sizes.raises and (sizes.is_raised or not sizes.has_startd)
    if lends and not has_all and (step := step_to_lending(sizes)):
        yield step
    if sizes.has_guard and not sizes.raises:
        yield STEP_TO_STOCK
