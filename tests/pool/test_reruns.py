"""Jobs that cannot run again, as a real startd and schedd see them."""

from hawkeye_mem.base import reruns
from tests.support.pool import partitionable
from tests.support.reruns import CAN_RUN_AGAIN, CANNOT_RUN_AGAIN
from tests.support.waiting import wait_for


def test_a_slot_and_a_snapshot_recognise_the_same_jobs(start_pool):
    cases = {**CANNOT_RUN_AGAIN, **CAN_RUN_AGAIN}
    # Each job says what it is, and starts only if the slot agrees.
    site = {**partitionable(len(cases)), "START": f"{reruns.IN_A_SLOT} == (TARGET.Expected ?: false)"}
    pool = start_pool(site, plugin=False)
    clusters = {
        name: pool.submit("sleep:600", **{"MY.Expected": name in CANNOT_RUN_AGAIN}, **lines)
        for name, lines in cases.items()
    }
    wait_for(lambda: all(jobs.started() for jobs in clusters.values()), "the slot to agree on each job")

    columns = ("-af", "MyType", "ClusterId", reruns.ON_A_NODE)
    rows = pool.run("condor_status", "-direct", pool.address, "-snapshot", *columns).stdout.splitlines()
    seen = dict(row.split()[1:] for row in rows if row.startswith("Slot.Claim"))
    assert {name for name, jobs in clusters.items() if seen[str(jobs.cluster)] == "true"} == {
        *CANNOT_RUN_AGAIN
    }
