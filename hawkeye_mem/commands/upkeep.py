"""What the deb and the RPM run after an installation or upgrade, and with `remove` before their removal.

Like HTCondor's own packages, it reconfigures no daemon.
"""

import sys

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import printable
from hawkeye_mem.install import migration, site
from hawkeye_mem.install.placement import ACCESS_POINT, NODE, Plan
from hawkeye_mem.install.sizes import read_sizes

_EXECUTABLE = "/usr/bin/hawkeye-mem"


def main(is_removal: bool) -> None:
    try:
        plan = _plan(is_removal)
        lines = list(plan.describe())
        plan.carry_out(lambda: site.verify(installed=False))
    except (Failure, OSError) as failure:
        print(printable(f"hawkeye-mem: {failure}. See to its configuration by hand."))
        return
    if lines:
        print("\n".join([*lines, "Now run condor_reconfig."]))


def _plan(is_removal: bool) -> Plan:
    plan = site.plan()
    site.keep_guard(plan, is_removed=is_removal or read_sizes().was_removed)
    if not is_removal:
        migration.add_to(plan, [_EXECUTABLE])
        return plan
    # A file that runs another copy, or no program at all, goes on working without us.
    for part in (NODE, ACCESS_POINT):
        if f"= {_EXECUTABLE}\n".encode() in plan.text_of(part):
            plan.remove(part)
    return plan


if __name__ == "__main__":
    main(is_removal=sys.argv[1:] == ["remove"])
