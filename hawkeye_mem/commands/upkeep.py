"""What the deb and the RPM run after an upgrade. Like HTCondor's own packages, it reconfigures no daemon."""

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import printable
from hawkeye_mem.install import migration, site


def main() -> None:
    try:
        plan = site.plan()
        migration.add_to(plan, ["/usr/bin/hawkeye-mem"])
        lines = list(plan.describe())
        plan.carry_out(lambda: site.verify(installed=False))
    except (Failure, OSError) as failure:
        print(printable(f"hawkeye-mem: {failure}. Run hawkeye-mem setup."))
        return
    if lines:
        print("\n".join([*lines, "Now run condor_reconfig."]))


if __name__ == "__main__":
    main()
