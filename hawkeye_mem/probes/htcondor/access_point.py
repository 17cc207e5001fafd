"""An access point's configuration, as its schedd and its master read it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.base import units
from hawkeye_mem.probes.htcondor.tools import assignments, run_tool

FORMAT_KNOB = "HawkeyeMemAccessPointFormat"
RETRYING = "HAWKEYEMEM_RETRY"  # a daemon. The sampler would take HAWKEYE_MEM_RETRY for a misspelt knob
RECORD_KNOB, TRANSFORMS_KNOB = "SYSTEM_JOB_MACHINE_ATTRS", "JOB_TRANSFORM_NAMES"
COMMANDS_KNOB, DAEMONS_KNOB = "EXTENDED_SUBMIT_COMMANDS", "DAEMON_LIST"
RULE_KNOBS = ("SYSTEM_PERIODIC_REMOVE", "SYSTEM_PERIODIC_HOLD")
PERIOD_KNOB = "PERIODIC_EXPR_INTERVAL"
_NAMES = (
    *(RECORD_KNOB, TRANSFORMS_KNOB, COMMANDS_KNOB, DAEMONS_KNOB, PERIOD_KNOB, "LOG", "SCHEDD_ADDRESS_FILE"),
    *(
        f"{start}.*"
        for start in ("HawkeyeMem", "JOB_TRANSFORM_HawkeyeMem", "SUBMIT_REQUIREMENT_", *RULE_KNOBS)
    ),
)


class AccessPoint(NamedTuple):
    """Its configuration, by names in upper case and with any prefix."""

    config: Mapping[str, str]

    def value(self, name: str) -> str:
        return self.config.get(self.name_in_force(name), "")

    def name_in_force(self, name: str) -> str:
        """A form with the daemon's prefix is read in place of the plain knob."""
        daemon = "MASTER" if name == DAEMONS_KNOB else "SCHEDD"
        own = f"{daemon}.{name.upper()}"
        return own if own in self.config else name.upper()

    @property
    def is_set_up(self) -> bool:
        return bool(self.value(FORMAT_KNOB))

    @property
    def submit_requirements(self) -> list[str]:
        """Those that refuse a job, and do not only warn."""
        names = (
            f"SUBMIT_REQUIREMENT_{tag}" for tag in re.findall(r"\w+", self.value("SUBMIT_REQUIREMENT_NAMES"))
        )
        return [
            self.value(name)
            for name in names
            if units.bare(self.value(f"{name}_IS_WARNING")) not in units.YES
        ]

    @property
    def rules(self) -> list[str]:
        """The knobs by which the schedd removes or holds jobs."""
        tags = {knob: re.findall(r"\w+", self.value(f"{knob}_NAMES").upper()) for knob in RULE_KNOBS}
        return [*RULE_KNOBS, *sorted({f"{knob}_{tag}" for knob in RULE_KNOBS for tag in tags[knob]})]


def read_access_point() -> AccessPoint:
    pattern = rf"^((SCHEDD|MASTER)\.)?({'|'.join(_NAMES)})$"
    dump = run_tool("condor_config_val", "-subsystem", "SCHEDD", "-dump", "-expand", pattern)
    return AccessPoint(assignments(dump))
