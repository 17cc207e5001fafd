"""What the deb and the RPM run, with the argument `install`, `upgrade` or `remove`.

It keeps our files up to date. Only an upgrade reconfigures HTCondor, since the new sampler starts by itself.
"""

import sys

from hawkeye_mem.base import policy
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import printable
from hawkeye_mem.install import daemons, migration, site
from hawkeye_mem.install.exclusive import alone_with
from hawkeye_mem.install.placement import ACCESS_POINT, NODE, OwnFile, Plan, describe
from hawkeye_mem.knobs import read_knobs
from hawkeye_mem.probes.htcondor.site_policy import find_broken
from hawkeye_mem.probes.htcondor.startd_config import read_config

_EXECUTABLE = "/usr/bin/hawkeye-mem"


def main(occasion: str) -> None:
    try:
        with alone_with(site.new_plan().main_file):
            plan = site.new_plan()
            notes = _plan_removal(plan) if occasion == "remove" else _plan_upgrade(plan)
            actions = plan.actions
            plan.carry_out(lambda: site.verify(installed=False))
        running = daemons.addresses(["STARTD"])
        is_behind = occasion == "upgrade" and not daemons.have_read_files(running)
        if is_behind and daemons.reload_master(running):
            notes.append("HTCondor has been reconfigured.")
        elif is_behind or actions:
            notes.append("Now run condor_reconfig.")
    except (Failure, OSError) as failure:
        print(printable(f"hawkeye-mem: {failure}. See to its configuration by hand."))
        return
    for line in (*describe(actions), *map(printable, notes)):
        print(line)


def _plan_upgrade(plan: Plan) -> list[str]:
    """Add the new files to the plan. Returns what the admin should be told."""
    if _runs_us(plan, NODE) or (not plan.text_of(NODE) and _has_knob_after_our_file()):
        return [f"Lending is off: {obstacle}." for obstacle in site.install(plan, [_EXECUTABLE]).obstacles]
    migration.add_to(plan, [_EXECUTABLE])
    return []


def _plan_removal(plan: Plan) -> list[str]:
    if _runs_us(plan, NODE):
        site.remove(plan)
    if _runs_us(plan, ACCESS_POINT):
        plan.remove(ACCESS_POINT)
    return []


def _runs_us(plan: Plan, own: OwnFile) -> bool:
    """Whether that file runs the package's program. Any other file is not the package's to change."""
    return f"= {_EXECUTABLE}\n".encode() in plan.text_of(own)


def _has_knob_after_our_file() -> bool:
    """Whether a hold or eviction is switched on where the package's own file cannot see its knob."""
    config = read_config()
    broken = find_broken(config, read_knobs(config).policies)
    return config.get(policy.EXECUTABLE) == _EXECUTABLE and any(
        each.policy != policy.RECHECK for each in broken
    )


if __name__ == "__main__":
    main(sys.argv[1])
