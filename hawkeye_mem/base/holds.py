"""Whether a job was held for memory. `why`, `advise`, `report` and `--retry` all go by this."""

from __future__ import annotations

import enum
import re
from typing import NamedTuple

JOB_POLICY, NODE_POLICY, SYSTEM_POLICY, OUT_OF_RESOURCES = 3, 21, 26, 34  # hold codes
SCHEDDS_RULES = (JOB_POLICY, SYSTEM_POLICY)
HELD_BY_US, EVICTED_BY_US = "hawkeye-mem: the job used", "hawkeye-mem evicted the job"
PAUSED_BY_US = "hawkeye-mem paused the job"
MEMORY_WORDS = re.compile(r"mem(ory|\b)|ResidentSetSize|ImageSize|\b(RSS|RAM|OOM)\b", re.IGNORECASE)
_MEMORY_SUBCODE = 102  # before 24.0.12, a cgroup's limit has 0


class MemoryStop(enum.Enum):
    """How memory ended a run. The values are keys in the JSON of `report`."""

    KILLED = "killed"
    OOM_HOLD = "held_by_htcondor"
    OUR_HOLD = "held_by_hawkeye_mem"
    SITE_HOLD = "held_by_site"
    SITE_REMOVAL = "removed_by_site"


class Hold(NamedTuple):
    code: int | None
    subcode: int | None
    reason: str

    def stop(self, use_was_high: bool = False) -> MemoryStop | None:
        """How memory caused this hold, or None if it did not. `use_was_high` means near the request."""
        is_marked, names_memory = self.subcode == _MEMORY_SUBCODE, bool(MEMORY_WORDS.search(self.reason))
        if HELD_BY_US in self.reason:
            return MemoryStop.OUR_HOLD
        if EVICTED_BY_US in self.reason:
            return None
        if self.code == OUT_OF_RESOURCES and (is_marked or names_memory):
            return MemoryStop.OOM_HOLD
        if self.code == NODE_POLICY and is_marked:
            return MemoryStop.SITE_HOLD
        # One rule often covers cores or run time too, so its words count only beside a high use.
        is_rule = self.code in (NODE_POLICY, *SCHEDDS_RULES)
        return MemoryStop.SITE_HOLD if is_rule and names_memory and (is_marked or use_was_high) else None

    @property
    def stated_mib(self) -> int:
        """The job's use as the reason states it, or 0."""
        stated = re.search(r"(?:the job used|usage:) ([0-9]{1,12}) ", self.reason)
        return int(stated[1]) if stated else 0
