"""A job of the model: what it requests, and its memory over time."""

import math
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# A change of under this share of the request is left out, so that quiet hours cost no time.
TOLERANCE_SHARE = 0.01


class Job(NamedTuple):
    batch: str
    cpus: int
    request_mib: int
    run_s: int
    # From each of these seconds after its start, it uses that much.
    times_s: Sequence[int]
    uses_mib: Sequence[int]


def job_from(batch: str, cpus: int, request_mib: int, step_s: float, readings_mib: Sequence[float]) -> Job:
    """A job whose memory moves evenly between these readings.

    Small changes are dropped, and the peak kept.
    """
    run_s = max(2, round(len(readings_mib) * step_s))
    tolerance_mib, peak_mib = max(1, TOLERANCE_SHARE * request_mib), max(readings_mib)
    steps: dict[int, int] = {}
    kept_mib, before_mib = 0.0, 0.0
    for index, mib in enumerate(readings_mib):
        if abs(mib - kept_mib) >= tolerance_mib or (mib == peak_mib != kept_mib):
            end_s = min(1 + round(index * step_s), run_s - 1)
            for at_s, on_the_way_mib in _ramp(before_mib, mib, end_s, min(step_s, end_s), tolerance_mib):
                steps[at_s] = max(steps.get(at_s, 0), on_the_way_mib)
            kept_mib = mib
        before_mib = mib
    return Job(batch, cpus, request_mib, run_s, array("q", steps), array("q", steps.values()))


def _ramp(
    from_mib: float, to_mib: float, end_s: int, over_s: float, stride_mib: float
) -> Iterator[tuple[int, int]]:
    count = max(1, min(int(over_s), math.ceil(abs(to_mib - from_mib) / stride_mib), 100))
    for left in reversed(range(count)):
        yield end_s - int(over_s * left / count), round(to_mib - (to_mib - from_mib) * left / count)
