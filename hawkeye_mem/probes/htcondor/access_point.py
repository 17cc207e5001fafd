"""An access point's configuration, as its schedd and its master read it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.probes.htcondor.tools import evaluate_knob, matching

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
    """An access point. `config` has its knobs by their names in upper case, with any prefix."""

    config: Mapping[str, str]

    def value(self, name: str) -> str:
        return self.config.get(self.name_in_force(name), "")

    def name_in_force(self, name: str) -> str:
        """The form of the knob that its daemon reads: the one with the daemon's prefix, if that is set."""
        daemon = "MASTER" if name == DAEMONS_KNOB else "SCHEDD"
        own = f"{daemon}.{name.upper()}"
        return own if own in self.config else name.upper()

    @property
    def is_set_up(self) -> bool:
        return bool(self.value(FORMAT_KNOB))

    @property
    def submit_requirements(self) -> list[str]:
        """The expressions of the submit requirements that refuse a job, and do not only warn."""
        names = (
            f"SUBMIT_REQUIREMENT_{tag}" for tag in re.findall(r"\w+", self.value("SUBMIT_REQUIREMENT_NAMES"))
        )
        return [self.value(name) for name in names if not evaluate_knob(self.value(f"{name}_IS_WARNING"))]

    @property
    def rules(self) -> list[str]:
        """The knobs by which the schedd removes or holds jobs."""
        tags = {knob: re.findall(r"\w+", self.value(f"{knob}_NAMES").upper()) for knob in RULE_KNOBS}
        return [*RULE_KNOBS, *sorted({f"{knob}_{tag}" for knob in RULE_KNOBS for tag in tags[knob]})]


def read_access_point() -> AccessPoint:
    pattern = rf"^((SCHEDD|MASTER)\.)?({'|'.join(_NAMES)})$"
    return AccessPoint(matching(pattern, daemon="SCHEDD"))
