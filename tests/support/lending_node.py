"""Samples of a node that lends."""

import attr

from hawkeye_mem.decisions.decide import decide
from hawkeye_mem.decisions.jobs.history import Usage
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.sample import JobFacts
from hawkeye_mem.settings import read_settings
from tests.support.samples import (
    EPOCH_S,
    partitionable,
    sample,
)

RAM_MIB, HORIZON_S = 24000, 1800
KNOBS = {"HAWKEYE_MEM_OVERCOMMIT": "true", "HAWKEYE_MEM_RESERVE": "0"}
LENDING = read_settings(KNOBS, RAM_MIB)


def seen(ratio):
    """The past of a node that has watched so many jobs that those of a test change nothing."""
    return Past(usage=Usage(ratio * 1e15, 1e15, 1e6))


def raised(*requests_mib, **fields):
    parent, *children = partitionable(1, RAM_MIB, *requests_mib, **fields)
    return attr.evolve(parent, raised_mib=4 * RAM_MIB, cpus=64), *children


def node(at_s, *used, request_mib=4000, available_mib=12000, started_s=-1):
    parent, *children = raised(*[request_mib] * len(used))
    children = [
        attr.evolve(child, job_start_s=EPOCH_S + started_s, job=JobFacts(request_mib)) for child in children
    ]
    uses = {child.name: mib for child, mib in zip(children, used)}
    return sample(available_mib, [parent, *children], at_s, uses, RAM_MIB)


def run(*samples, past=None, settings=LENDING):
    past = past or Past()
    for each in samples:
        last, past = decide(each, past, settings)
    return last


def steady(until_s, *used, from_s=0, **fields):
    return [node(at_s, *used, **fields) for at_s in range(from_s, until_s + 1, 5)]
