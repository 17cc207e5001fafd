"""What a job should request next. `why`, `advise` and `--retry` all go by this."""

import math

SLOT_STEP_MIB = 128  # dynamic slots come in these steps
_GROWTH = 1.5  # a job that passed its limit needed more than it had, by an unknown amount


def request_for(needed_mib: float, margin: float, most_mib: int) -> int:
    """The margin stops at the most that the job could get. `most_mib` is 0 where that is not known."""
    wanted_mib = SLOT_STEP_MIB * math.ceil(margin * needed_mib / SLOT_STEP_MIB)
    return max(math.ceil(needed_mib), min(wanted_mib, most_mib or wanted_mib))


def larger_request_mib(needed_mib: float, most_mib: int) -> int:
    """`needed_mib` is the limit that it passed, or its use if that was seen to be higher."""
    return request_for(needed_mib, _GROWTH, most_mib)
