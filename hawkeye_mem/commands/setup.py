"""`hawkeye-mem setup`: put the configuration where this HTCondor reads it last, or take it out."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.commands.config import UNREACHABLE, own_command
from hawkeye_mem.commands.terminal import wrapped
from hawkeye_mem.install import policy, site
from hawkeye_mem.install.access_point import checks as access_point
from hawkeye_mem.install.access_point import configuration as access_point_file
from hawkeye_mem.install.account import obstacle_for_condor
from hawkeye_mem.install.lending_checks import step_to_lending, step_to_stock
from hawkeye_mem.install.placement import ACCESS_POINT, NODE, Plan
from hawkeye_mem.install.policy_checks import ENVIRONMENT, GROUPS_STARTERS, START_BACKSTOP
from hawkeye_mem.install.sizes import read_sizes
from hawkeye_mem.knobs import read_settings
from hawkeye_mem.probes.htcondor.startd import local_address
from hawkeye_mem.probes.htcondor.tools import file_that_sets, read_config, run_tool


def run(options: argparse.Namespace) -> int:
    plan = _plan(options)
    changes = plan.changes
    summary = "\n".join(plan.describe(options.dry_run))
    verify = access_point.verify if options.access_point else site.verify
    if not options.dry_run:
        plan.carry_out(lambda: verify(not options.remove))
    print(summary or "Nothing to change.")
    if options.dry_run:
        return 0
    config = read_config("MASTER_ADDRESS_FILE")
    master = local_address(config, "MASTER")
    if options.access_point or any(path.name in ACCESS_POINT for path in changes):
        print(wrapped(_reconfigure("master", master, bool(changes))))
        if changes:
            print("Jobs that are in the queue already keep their requirements.")
    if not options.access_point:
        # Through the master, since that gives the next startd its environment.
        startd = local_address(config)
        print(wrapped(_reconfigure("startd", startd and (master or startd), bool(changes))))
        for note in _what_remains(options.remove):
            print(wrapped(note))
    return 0


def _plan(options: argparse.Namespace) -> Plan:
    plan = site.plan()
    if options.remove:
        plan.remove(ACCESS_POINT)
        if not options.access_point:
            site.keep_guard(plan, is_removed=True)
            plan.remove(NODE)
    elif options.access_point:
        command = _command_for_condor() if options.retry else None
        text = access_point_file.configuration(access_point.read_access_point(), options.ask_for_all, command)
        plan.install(ACCESS_POINT, text)
    else:
        site.install(plan, _command_for_condor())
    return plan


def _command_for_condor() -> list[str]:
    command = own_command()
    if obstacle := obstacle_for_condor(command):
        raise Failure(UNREACHABLE.format(obstacle))
    return command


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


def _what_remains(is_removal: bool) -> Iterator[str]:
    config, sizes = read_config(policy.EXECUTABLE, ENVIRONMENT), read_sizes()
    lends = read_settings(config).overcommit and not is_removal
    wants_backstop, address = GROUPS_STARTERS in config.get(ENVIRONMENT, ""), local_address(config)
    if is_removal and policy.EXECUTABLE in config:
        yield f"{file_that_sets(policy.EXECUTABLE)} still runs hawkeye-mem. Setup leaves it alone."
    if lends and not sizes.is_raised and (sizes.has_startd or sizes.fixed_slots):
        yield step_to_lending(sizes)
    elif wants_backstop and address and not site.running_value(address, GROUPS_STARTERS):
        yield START_BACKSTOP
    if sizes.has_lasting_guard and not lends:
        yield step_to_stock(sizes)
