"""Jobs that cannot run again, as a real startd and schedd see them."""

import attr

from hawkeye_mem.base import reruns
from hawkeye_mem.probes.htcondor.slots import slots_in
from hawkeye_mem.probes.htcondor.startd import Startd
from tests.support.pool import htcondor_version, partitionable
from tests.support.reruns import CAN_RUN_AGAIN, CANNOT_RUN_AGAIN
from tests.support.waiting import wait_for


def test_a_slot_and_the_sampler_recognise_the_same_jobs(start_pool, monkeypatch):
    cases = {**CANNOT_RUN_AGAIN, **CAN_RUN_AGAIN}
    # Each job says what it is, and starts only if the slot agrees.
    site = {**partitionable(len(cases)), "START": f"{reruns.IN_A_SLOT} == (TARGET.Expected ?: false)"}
    pool = start_pool(site, plugin=False)
    clusters = {
        name: pool.submit("sleep:600", **{"MY.Expected": name in CANNOT_RUN_AGAIN}, **lines)
        for name, lines in cases.items()
    }
    wait_for(lambda: all(jobs.started() for jobs in clusters.values()), "the slot to agree on each job")

    monkeypatch.setenv("CONDOR_CONFIG", pool.environment["CONDOR_CONFIG"])
    startd = Startd(None, pool.address, version=htcondor_version())
    slots = slots_in(startd.ask(with_jobs=True))
    runs_once = {slot.job_id: slot.runs_once for slot in slots}
    assert {name for name, jobs in clusters.items() if runs_once[f"{jobs.cluster}.0"]} == {*CANNOT_RUN_AGAIN}

    # The startd leaves out the slots that we know, unless their job is another by now.
    known = [attr.evolve(slots[1], job_start_s=1), *slots[2:]]
    for with_jobs in (False, True):
        listed = slots_in(startd.ask(with_jobs=with_jobs, known=known))
        assert [slot.name for slot in listed] == ["slot1", "slot1_1"]
