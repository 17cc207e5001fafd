"""Run one queue in the model under each step, and compare each step with the one before it."""

from hawkeye_mem.settings import read_settings
from hawkeye_mem.simulation.machine import Machine
from hawkeye_mem.simulation.outcome import compare
from hawkeye_mem.simulation.policies import POLICIES
from tests.support import workloads

IN_ORDER = (("enforce", "overcommit"), ("overcommit", "pause"))
MOST_LATER = 1.03
GIB = 1024


def outcomes_of(node, jobs):
    policies = {name: POLICIES[name] for name in ("enforce", "overcommit", "pause")}
    return compare(jobs, node, policies, read_settings({"POLLING_INTERVAL": "1"}))


def of_any_case(seed):
    return outcomes_of(*workloads.any_case(seed))


def of_large_among_small(seed, count=900):
    return outcomes_of(Machine(64 * GIB, 64, swap_mib=64 * GIB), workloads.large_among_small(seed, count))


def setbacks(outcomes):
    """A sentence for each way in which a step did worse than the step before it."""
    for before, step in IN_ORDER:
        later = outcomes[step].seconds / outcomes[before].seconds
        if later > MOST_LATER:
            yield f"{step} took {later:.2f} times as long as {before}"
        if outcomes[step].failed > outcomes[before].failed:
            yield f"{step} had {outcomes[step].failed} jobs killed, and {before} {outcomes[before].failed}"
