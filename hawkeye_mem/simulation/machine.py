"""The modelled machine, its delays, and an owner who comes and goes."""

import random
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import attr

# Measured on real daemons, and rounded up to the model's whole seconds.
COLLECTOR_LAG_S = 1
UPDATE_INTERVAL_S = 300
START_S = 1  # from a claim, or from the end of its last job, to the next job
END_S = 1  # from the startd's decision to evict a job, until its memory is free
OWNER_MIB_PER_S = 25
SWAP_MIB_PER_S = 100  # a spinning disk, or a slow SSD


class Owner(NamedTuple):
    """What the desktop's owner holds from the second `at_s` on."""

    at_s: int
    mib: int
    logged_in: bool = False


@attr.frozen
class Machine:
    ram_mib: int
    cores: int
    static_slots: int = 0  # none means one partitionable slot
    system_mib: int = 0  # held by the kernel and the daemons
    owner: Callable[[], Iterable[Owner]] = tuple
    negotiation_s: int = 60  # NEGOTIATOR_INTERVAL, at its default
    claim_life_s: int = 1200  # CLAIM_WORKLIFE
    nodes: int = 1  # in the pool, all like this one
    swap_mib: int = 0  # only jobs on a node that pauses may use it, as in HTCondor's default
    swap_mib_per_s: int = SWAP_MIB_PER_S

    def slot_mib(self, memory_factor: float) -> int:
        return int(self.ram_mib * memory_factor) // (self.static_slots or 1)

    @property
    def slot_cores(self) -> int:
        return self.cores // (self.static_slots or 1)


def visits(most_mib: int, seed: int) -> Iterator[Owner]:
    """An owner's endless visits. Each visit and each absence lasts 10 to 60 minutes.

    The owner's programs hold between half of `most_mib` and all of it.
    """
    seeded, at_s = random.Random(seed), 0
    while True:
        at_s += seeded.randint(600, 3600)
        held_mib = seeded.randint(most_mib // 2, most_mib)
        for mib in (*range(OWNER_MIB_PER_S, held_mib, OWNER_MIB_PER_S), held_mib):
            at_s += 1
            yield Owner(at_s, mib, logged_in=True)
        at_s += seeded.randint(600, 3600)
        yield Owner(at_s, 0)
