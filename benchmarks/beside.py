"""One of our commands beside one of HTCondor's, in turn and on the same pool."""

import statistics

from benchmarks.meters import run_measured
from tests.support.guest import record
from tests.support.pool import HAWKEYE_MEM, USER


def measure_beside(pool, label, arguments, peer, runs=5):
    """Record the CPU seconds of both, children included, and their ratio in each run."""
    pairs = [
        [run_measured(*each, env=pool.environment, user=USER) for each in ([HAWKEYE_MEM, *arguments], peer)]
        for _ in range(runs)
    ]
    ours, theirs = zip(*pairs)
    figures = {
        "CPU s": _spread([cpu_s for _, cpu_s, _ in ours]),
        "the peer's CPU s": _spread([cpu_s for _, cpu_s, _ in theirs]),
        "times the peer's": _spread([one[1] / other[1] for one, other in pairs]),
        "wall s": _spread([wall_s for wall_s, _, _ in ours]),
        "the peer's wall s": _spread([wall_s for wall_s, _, _ in theirs]),
        "peak MiB": round(max(mib for _, _, mib in ours)),
        "the peer's peak MiB": round(max(mib for _, _, mib in theirs)),
    }
    record(label, figures)


def _spread(values):
    """The median, and then the least and the most."""
    return f"{statistics.median(values):.2f} ({min(values):.2f}-{max(values):.2f})"
