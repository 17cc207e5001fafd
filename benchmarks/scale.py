"""`why` and `pool` beside HTCondor's own tools, on a real collector with many machines: scale.py [SEED]

Each machine is a copy of a real node, with sizes and jobs of its own, and with the attributes that the
sampler would give it. Dynamic slots are left out. We do not read them, so they would slow only the peers.
"""

import random
import sys
import time

import attr
import classad2

from benchmarks.beside import measure_beside
from hawkeye_mem.pool import machines
from tests.support import samples
from tests.support.pool import Pool, partitionable, static
from tests.support.waiting import wait_for

GIB = 1024
SITE = {"HAWKEYE_MEM_ENFORCE": True, "CLASSAD_LIFETIME": 7200, "UPDATE_INTERVAL": 5}
KINDS = ((16, 8), (64, 32), (192, 48), (256, 128), (1024, 64))  # GB and cores
ENFORCING = samples.settings_with(enforce=True)
SHAPES = 20
STATIC_SLOTS = 8
ANALYZE = ("condor_q", "-better-analyze")
STATUS = ("condor_status", "-af", "Name", *machines.NAMES)


def partitionable_machine(template, seeded):
    """The ad of a machine's one slot. Most machines are nearly full."""
    gib, cores = seeded.choice(KINDS)
    ram_mib, jobs = gib * GIB - seeded.randrange(300, 900), seeded.randint(cores // 2, cores)
    claims_mib = [seeded.choice((1, 2, 3)) * (ram_mib // cores // 256) * 128 for _ in range(jobs)]
    while sum(claims_mib) > ram_mib:
        claims_mib.pop()
    (ad,) = ads_of(template, samples.partitionable(1, ram_mib, *claims_mib), ram_mib, seeded)
    ad.update({"TotalCpus": cores, "TotalSlotCpus": cores, "Cpus": cores - len(claims_mib)})
    ad.update({"ChildMemory": claims_mib, "ChildCpus": [1] * len(claims_mib)})
    return [ad]


def static_machine(template, seeded):
    """The ads of a machine's equal slots, of which about three quarters are busy."""
    ram_mib = seeded.choice((16, 32, 64, 128)) * GIB - seeded.randrange(300, 900)
    states = [samples.busy if seeded.random() < 0.75 else samples.static for _ in range(STATIC_SLOTS)]
    slots = [state(number, ram_mib // STATIC_SLOTS) for number, state in enumerate(states, start=1)]
    return ads_of(template, slots, ram_mib, seeded)


def ads_of(template, slots, ram_mib, seeded):
    """The ads of one machine's slots, but for the dynamic ones. A few machines are starved or stale."""
    uses_mib = {slot.name: int(slot.memory_mib * seeded.random()) for slot in slots if slot.running}
    others_mib = ram_mib if seeded.random() < 0.03 else int(ram_mib * seeded.uniform(0.01, 0.2))
    available_mib = max(10, ram_mib - sum(uses_mib.values()) - others_mib)
    sample = samples.sample(available_mib, slots, 0, uses_mib, ram_mib)
    sample = attr.evolve(sample, time_s=int(time.time()) - seeded.randrange(300))
    report = samples.report(sample, settings=ENFORCING)
    age_s = 600 if seeded.random() < 0.02 else seeded.randrange(5)
    disk_kib = seeded.randrange(10**8, 10**9)

    ads = []
    for slot in (slot for slot in slots if not slot.dynamic_id):
        ad = classad2.parseOne(template.replace("slot1@", f"{slot.name}@"))
        own = samples.slot_ad(report, slot, age_s)
        # A startd sends only the values of these.
        for name in ("Name", "SlotRssMB", "SlotSwapMB"):
            del own[name]
        ad.update({name: own.lookup(name) for name in own})
        ad.update(dict.fromkeys(("DetectedMemory", "TotalMemory"), ram_mib))
        ad.update({"TotalSlotDisk": disk_kib, "Disk": int(disk_kib * seeded.random())})
        ads.append(ad)
    return ads


def advertise(pool, machine, numbers, seeded):
    """Send the collector one machine of this kind for each number."""
    path = pool.folder / "ads"
    template = pool.run("condor_status", "-long", "slot1@node1").stdout
    for first in range(0, len(numbers), 500):
        copies = (template.replace("node1", f"node{number:05}") for number in numbers[first : first + 500])
        path.write_text("\n".join(ad.printOld() for copy in copies for ad in machine(copy, seeded)))
        pool.run("condor_advertise", "-multiple", "-tcp", "UPDATE_STARTD_AD", path)
    listed = ("condor_status", "-constraint", "SlotID == 1", "-af", "SlotID")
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


def queue_idle_jobs(pool, seeded):
    """The cluster of many shapes, and a cluster of one job."""
    pool.wait_until_advertised().daemon("condor_negotiator").suspend()  # so that the jobs stay idle
    shapes = submit_shapes(pool, seeded)
    # Few machines have room for this job, so `why` has to find an obstacle on nearly every one.
    return shapes, pool.submit("sleep:1", "needs-room.sub", request_memory=8 * GIB).cluster


def main(seed=1):
    seeded = random.Random(int(seed))
    with Pool({**partitionable(), **SITE}) as pool:
        shapes, one = queue_idle_jobs(pool, seeded)
        advertise(pool, partitionable_machine, range(2000), seeded)
        measure_beside(pool, f"why, {SHAPES} shapes, 2,000 machines", ["why", shapes], [*ANALYZE, shapes])
        advertise(pool, partitionable_machine, range(2000, 10_000), seeded)
        measure_beside(pool, "why, one job, 10,000 machines", ["why", one], [*ANALYZE, one])
        measure_beside(pool, "pool, 10,000 machines", ["pool"], STATUS)

    with Pool({**static(STATIC_SLOTS), **SITE}) as pool:
        shapes, one = queue_idle_jobs(pool, seeded)
        advertise(pool, static_machine, range(2000), seeded)
        slots = f"2,000 machines of {STATIC_SLOTS} static slots"
        measure_beside(pool, f"why, {SHAPES} shapes, {slots}", ["why", shapes], [*ANALYZE, shapes])
        measure_beside(pool, f"why, one job, {slots}", ["why", one], [*ANALYZE, one])
        measure_beside(pool, f"pool, {slots}", ["pool"], STATUS)


if __name__ == "__main__":
    main(*sys.argv[1:])
