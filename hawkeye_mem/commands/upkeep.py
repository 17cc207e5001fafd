"""What the deb and the RPM run after an installation or upgrade, and with `remove` before their removal.

Like HTCondor's own packages, it reconfigures no daemon.
"""

import sys

from hawkeye_mem.base import policy
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import printable
from hawkeye_mem.install import migration, site
from hawkeye_mem.install.exclusive import alone_with
from hawkeye_mem.install.placement import ACCESS_POINT, NODE, Part, Plan
from hawkeye_mem.knobs import read_knobs
from hawkeye_mem.probes.htcondor.site_policy import find_broken
from hawkeye_mem.probes.htcondor.tools import read_config

_EXECUTABLE = "/usr/bin/hawkeye-mem"


def main(is_removal: bool) -> None:
    try:
        with alone_with(site.plan().site_files[0]):
            plan = site.plan()
            notes = _plan_removal(plan) if is_removal else _plan_upgrade(plan)
            lines = list(plan.describe())
            plan.carry_out(lambda: site.verify(installed=False))
    except (Failure, OSError) as failure:
        print(printable(f"hawkeye-mem: {failure}. See to its configuration by hand."))
        return
    if lines:
        print("\n".join([*lines, *map(printable, notes), "Now run condor_reconfig."]))


def _plan_upgrade(plan: Plan) -> list[str]:
    if _runs_us(plan, NODE) or (not plan.text_of(NODE) and _has_knob_after_our_file()):
        return [f"Lending is off: {obstacle}." for obstacle in site.install(plan, [_EXECUTABLE])]
    migration.add_to(plan, [_EXECUTABLE])
    return []


def _plan_removal(plan: Plan) -> list[str]:
    if _runs_us(plan, NODE):
        site.remove(plan)
    if _runs_us(plan, ACCESS_POINT):
        plan.remove(ACCESS_POINT)
    return []


def _runs_us(plan: Plan, part: Part) -> bool:
    """A file that runs another copy, or no program at all, is not the package's to change."""
    return f"= {_EXECUTABLE}\n".encode() in plan.text_of(part)


def _has_knob_after_our_file() -> bool:
    """The package's own file cannot see such a knob, so its hold or eviction would stop."""
    config = read_config(policy.EXECUTABLE)
    broken = find_broken(config, read_knobs(config).policies)
    return config.get(policy.EXECUTABLE) == _EXECUTABLE and any(
        each.policy != policy.RECHECK for each in broken
    )


if __name__ == "__main__":
    main(is_removal=sys.argv[1:] == ["remove"])
