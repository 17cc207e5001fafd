"""Two real startds on one host."""

import re

import pytest

from tests.support.pool import partitionable
from tests.support.room import job_mib, leaving
from tests.support.waiting import stays, wait_for

JOB_MIB = job_mib(2048)
SECOND = {
    "SECOND": "$(STARTD)",
    "SECOND_ARGS": "-f -local-name SECOND",
    "SECOND.STARTD_NAME": "second",
    "SECOND.STARTD_LOG": "$(LOG)/SecondLog",
    "SECOND.STARTD_ADDRESS_FILE": "$(LOG)/.second_address",
    "DAEMON_LIST": "$(DAEMON_LIST) SECOND",
    "DC_DAEMON_LIST": "+ SECOND",
}


@pytest.mark.alone
def test_each_reads_its_own_knobs_and_together_they_start_only_the_jobs_that_fit(open_folder, start_pool):
    """Each could start 4 jobs. The jobs use nothing, so only the promises show that the room has gone."""
    (reserve_mib,) = leaving(4.5 * JOB_MIB).values()
    knobs = {"HAWKEYE_MEM_RESERVE": reserve_mib, "SECOND.HAWKEYE_MEM_RESERVE": reserve_mib + 2}
    site = {**partitionable(), **SECOND, "SECOND.EXECUTE": open_folder, **knobs, "HAWKEYE_MEM_INTERVAL": 1}
    pool = start_pool(site, shares_host=True)

    def published(name):
        """The first startd's value, then the second's."""
        return pool.run("condor_status", "-constraint", "PartitionableSlot", "-af", name).stdout.splitlines()

    percent = f"round(100.0 * AvailMemPerSlot / (AvailMemoryMB - {reserve_mib}))"
    wait_for(lambda: published(percent) == ["50", "50"], "each to offer half of the room", 40)
    floors_mib = [int(re.search(r"starved below (\d+)", reason)[1]) for reason in published("MemoryReason")]
    assert floors_mib == [reserve_mib // 2, reserve_mib // 2 + 1]
    status = pool.hawkeye_mem("status", "-local-name", "second").stdout
    assert f"starved below {floors_mib[1]}" in " ".join(status.split())

    jobs = pool.submit("sleep:600", "needs-room.sub", count=10, request_memory=JOB_MIB)
    # The room of the fourth may be split between the two.
    wait_for(lambda: jobs.started() >= 3, "the jobs that fit")
    stays(lambda: jobs.started() <= 4, "no fifth", for_s=5)
