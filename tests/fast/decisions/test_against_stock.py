"""On any layout of slots, a healthy node starts what stock HTCondor starts, apart from the reserve.

The node here is its ads: each start is judged by the expressions that the sampler has published.
"""

import random
from typing import NamedTuple

import attr
import pytest

from hawkeye_mem.decisions.decide import decide
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.sample import JobFacts, Kind, Memory
from tests.support.samples import (
    EPOCH_S,
    busy,
    live_attributes,
    partitionable,
    sample,
    settings_with,
    slot_ad,
    static,
    value,
)

RAM_MIB, SYSTEM_MIB, RESERVE_MIB = 16000, 400, 320
ROOM_MIB = RAM_MIB - SYSTEM_MIB - RESERVE_MIB
POLICIES = [{"enforce": True}, {"enforce": True, "evict": True}, {"overcommit": True, "pause": True}]


class Job(NamedTuple):
    request_mib: int
    types: frozenset  # of the slots that it suits


class Node:
    def __init__(self, seeded):
        self.now_s, self.claims, self.parents = 0, {}, []  # each claim is a request and its start
        for type_id in range(1, seeded.randint(1, 3) + 1):
            is_static, count = seeded.random() < 0.6, seeded.choice([1, 1, 2, 4])
            size_mib = int(RAM_MIB * seeded.choice([0.25, 0.5, 1, 1]) / seeded.choice([1, count]))
            for number in range(len(self.parents) + 1, len(self.parents) + count + 1):
                slot = static(number, size_mib) if is_static else partitionable(number, size_mib)[0]
                self.parents.append(attr.evolve(slot, type_id=type_id))
                self.claims[number] = []

    def slots_of(self, parent):
        claims = self.claims[parent.slot_id]
        if parent.kind is Kind.PARTITIONABLE:
            return partitionable(parent.slot_id, parent.total_mib, *(mib for mib, _ in claims))
        if not claims:
            return [parent]
        ((mib, start_s),) = claims
        return [busy(parent.slot_id, parent.total_mib, start_s, job=JobFacts(mib), type_id=parent.type_id)]

    def sample(self):
        self.now_s += 5
        slots = [slot for parent in self.parents for slot in self.slots_of(parent)]
        used = {slot.name: 10 for slot in slots if slot.running}
        held_mib = SYSTEM_MIB + sum(used.values())
        memory = Memory(RAM_MIB, RAM_MIB - held_mib, RAM_MIB - held_mib, anonymous_mib=held_mib)
        return attr.evolve(sample(0, slots, self.now_s, used), memory=memory)

    def stock_would_use(self, job):
        slots = (self.slots_of(parent)[0] for parent in self.parents if parent.type_id in job.types)
        return [slot for slot in slots if not slot.claimed and job.request_mib <= slot.memory_mib]

    def starts(self, job, last):
        live = (self.slots_of(parent)[0] for parent in self.parents)
        others = {slot.name: live_attributes(slot) for slot in live}
        for slot in self.stock_would_use(job):
            ad = slot_ad(last, slot, others=others)
            if job.request_mib <= value(ad, "AvailMemPerSlot") or not value(ad, "HawkeyeMemEnforce"):
                self.claims[slot.slot_id].append((job.request_mib, last.sample.time_s - EPOCH_S))
                return True
        return False

    @property
    def requests_mib(self):
        return [mib for claims in self.claims.values() for mib, _ in claims]


def random_job(seeded, node):
    slot = seeded.choice(node.parents)
    request_mib = int(slot.total_mib * seeded.choice([0.02, 0.1, 0.3, 0.6, 1]))
    return Job(request_mib, frozenset([slot.type_id, *seeded.sample([1, 2, 3], seeded.randint(0, 1))]))


@pytest.mark.parametrize("seed", range(120))
def test_a_job_that_stock_would_start_waits_only_if_it_does_not_fit(seed):
    seeded = random.Random(seed)
    node, settings, past = Node(seeded), settings_with(**seeded.choice(POLICIES)), Past()
    queue, quiet_cycles = [random_job(seeded, node) for _ in range(seeded.randint(1, 8))], 0
    while quiet_cycles < 3:
        last, past = decide(node.sample(), past, settings)
        left = [job for job in queue if not node.starts(job, last)]
        queue, quiet_cycles = left, quiet_cycles + 1 if left == queue else 0
        assert len(node.requests_mib) == 1 or sum(node.requests_mib) <= ROOM_MIB

    for job in filter(node.stock_would_use, queue):
        assert node.requests_mib, "an empty node takes any job"
        assert sum(node.requests_mib) + job.request_mib > ROOM_MIB
