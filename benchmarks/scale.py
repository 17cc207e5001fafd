"""`why` and `pool` beside HTCondor's own tools, on a real collector with many machines: scale.py [SEED]

Each machine is a real node's partitionable slot, with sizes and jobs of its own, and with the attributes that
the sampler would give it. Dynamic slots are left out. We do not read them, so they would slow only the peers.
"""

import random
import sys
import time

import attr
import classad2

from benchmarks.beside import measure_beside
from hawkeye_mem.pool import machines
from tests.support import samples
from tests.support.pool import Pool, partitionable
from tests.support.waiting import wait_for

GIB = 1024
SITE = {"HAWKEYE_MEM_ENFORCE": True, "CLASSAD_LIFETIME": 7200, "UPDATE_INTERVAL": 5}
KINDS = ((16, 8), (64, 32), (192, 48), (256, 128), (1024, 64))  # GB and cores
ENFORCING = samples.settings_with(enforce=True)
SHAPES = 20


def machine(template, number, seeded):
    """The text of one slot ad. Most machines are nearly full, and a few are starved or stale."""
    gib, cores = seeded.choice(KINDS)
    ram_mib, jobs = gib * GIB - seeded.randrange(300, 900), seeded.randint(cores // 2, cores)
    claims_mib = [seeded.choice((1, 2, 3)) * (ram_mib // cores // 256) * 128 for _ in range(jobs)]
    while sum(claims_mib) > ram_mib:
        claims_mib.pop()
    slots = samples.partitionable(1, ram_mib, *claims_mib)
    uses_mib = {slot.name: int(slot.memory_mib * seeded.random()) for slot in slots[1:]}
    others_mib = ram_mib if seeded.random() < 0.03 else int(ram_mib * seeded.uniform(0.01, 0.2))
    available_mib = max(10, ram_mib - sum(uses_mib.values()) - others_mib)
    sample = samples.sample(available_mib, slots, 0, uses_mib, ram_mib)
    sample = attr.evolve(sample, time_s=int(time.time()) - seeded.randrange(300))
    age_s = 600 if seeded.random() < 0.02 else seeded.randrange(5)

    ad = classad2.parseOne(template.replace("node1", f"node{number:05}"))
    own = samples.slot_ad(samples.report(sample, settings=ENFORCING), slots[0], age_s)
    # A startd sends only the values of these.
    for name in ("Name", "SlotRssMB", "SlotSwapMB"):
        del own[name]
    ad.update({name: own.lookup(name) for name in own})
    disk_kib = seeded.randrange(10**8, 10**9)
    ad.update(dict.fromkeys(("DetectedMemory", "TotalMemory"), ram_mib))
    ad.update({"TotalCpus": cores, "TotalSlotCpus": cores, "Cpus": cores - len(claims_mib)})
    ad.update({"TotalSlotDisk": disk_kib, "Disk": int(disk_kib * seeded.random())})
    ad.update({"ChildMemory": claims_mib, "ChildCpus": [1] * len(claims_mib)})
    return ad.printOld()


def advertise(pool, template, numbers, seeded):
    path = pool.folder / "ads"
    for first in range(0, len(numbers), 500):
        path.write_text("\n".join(machine(template, each, seeded) for each in numbers[first : first + 500]))
        pool.run("condor_advertise", "-multiple", "-tcp", "UPDATE_STARTD_AD", path)
    listed = ("condor_status", "-af", "SlotID")
    wait_for(lambda: pool.run(*listed).stdout.count("\n") > numbers[-1] + 1, "every machine")


def submit_shapes(pool, seeded):
    """One cluster, in which each job has requests of its own. Half of the jobs ask for room."""
    lists = {
        "mibs": [seeded.randrange(1, 48) * GIB + place for place in range(SHAPES)],
        "cores": [seeded.choice((1, 1, 2, 4, 8, 16)) for _ in range(SHAPES)],
        "asks": ["TARGET.AvailMemPerSlot >= RequestMemory", "true"] * (SHAPES // 2),
    }
    return pool.submit(
        "sleep:1",
        count=SHAPES,
        **{name: ",".join(map(str, values)) for name, values in lists.items()},
        request_memory="$CHOICE(Process, mibs)",
        request_cpus="$CHOICE(Process, cores)",
        requirements="$CHOICE(Process, asks)",
    ).cluster


def main(seed=1):
    seeded = random.Random(int(seed))
    with Pool({**partitionable(), **SITE}) as pool:
        template = pool.wait_until_advertised().run("condor_status", "-long").stdout
        pool.daemon("condor_negotiator").suspend()  # so that the jobs stay idle
        cluster = submit_shapes(pool, seeded)
        # Few machines have room for this job, so `why` has to find an obstacle on nearly every one.
        one = pool.submit("sleep:1", "needs-room.sub", request_memory=8 * GIB).cluster
        analyze = ("condor_q", "-better-analyze")

        advertise(pool, template, range(2000), seeded)
        measure_beside(pool, f"why, {SHAPES} shapes, 2,000 machines", ["why", cluster], [*analyze, cluster])
        advertise(pool, template, range(2000, 10_000), seeded)
        measure_beside(pool, "why, one job, 10,000 machines", ["why", one], [*analyze, one])
        status = ["condor_status", "-af", "Name", *machines.NAMES]
        measure_beside(pool, "pool, 10,000 machines", ["pool"], status)


if __name__ == "__main__":
    main(*sys.argv[1:])
