"""A large node evicts without polling each second, since its sampler can wake the startd."""

import pytest

from hawkeye_mem.probes.htcondor.startd import Startd
from tests.support.pool import OVERCOMMIT, partitionable
from tests.support.room import leaving
from tests.support.waiting import stays, wait_for

# Not as an ad of the sampler's, so that only the startd's own look at its policy can end the job.
NAMES_THE_FIRST_RUN = '(MY.JobStart > 0 && TARGET.NumJobStarts == 0) =?= true ? "no room" : undefined'
REFUSES = {"STARTD.DENY_WRITE": "condor@test"}


def polling_s(pool):
    return int(pool.run("condor_config_val", "-subsystem", "STARTD", "POLLING_INTERVAL").stdout)


def test_a_woken_startd_evicts_a_job_that_began_since_its_last_poll(start_pool, monkeypatch):
    seldom = {"POLLING_INTERVAL": 300, "UPDATE_INTERVAL": 300, "CLAIM_WORKLIFE": 0}
    named = {"HawkeyeMemEvictReason": NAMES_THE_FIRST_RUN, "STARTD_ATTRS": "HawkeyeMemEvictReason"}
    pool = start_pool({**partitionable(), **seldom, **named}, plugin=False)
    pool.set_plugin(True)
    pool.reconfigure(late={"STARTD_CRON_JOBLIST": "", "STARTD.UPDATE_INTERVAL": 300})
    jobs = pool.submit("sleep:300")
    wait_for(jobs.is_running, "the job")
    stays(jobs.is_running, "it runs on while the startd sleeps", for_s=2)

    monkeypatch.setenv("CONDOR_CONFIG", pool.environment["CONDOR_CONFIG"])
    assert Startd(None, pool.address).wake()
    wait_for(lambda: jobs.started() == 2, "it to be evicted, and to start again", within_s=60)


@pytest.mark.alone
def test_the_sampler_wakes_the_startd_for_a_job_that_it_names(start_pool):
    seldom = {"STARTD.POLLING_INTERVAL": 300, "UPDATE_INTERVAL": 300, "HAWKEYE_MEM_SETTLE": 5}
    pool = start_pool({**partitionable(), **OVERCOMMIT, **seldom})
    jobs = pool.submit("take:1000 mark:up sleep:300", request_memory=4096)
    wait_for(lambda: jobs.times("up") and pool.value("MemoryLentMB"), "the job to lend")
    pool.reconfigure(**leaving(-400))
    wait_for(lambda: not jobs.is_running(), "it to be evicted", within_s=30)
    assert pool.value("MemoryEvictions") == 1


@pytest.mark.system
def test_setup_leaves_a_large_nodes_polling_alone_only_while_condor_may_wake_the_startd(start_pool):
    pool = start_pool({**partitionable(64), "HAWKEYE_MEM_EVICT": True}, set_up=True)  # before HTCondor starts
    assert "Nothing to change" in pool.set_up("--dry-run").stdout
    assert (polling_s(pool), pool.value("HawkeyeMemModes")) == (5, "evict wake")
    assert "polling" not in pool.check()[1]

    pool.reconfigure_and_wait(**REFUSES)
    wait_for(lambda: pool.value("HawkeyeMemModes") == "evict", "the sampler to be refused")
    assert pool.check()[1]["polling"][0] == "warning"
    assert pool.set_up().returncode == 0
    assert polling_s(pool) == 1

    pool.reconfigure_and_wait(**dict.fromkeys(REFUSES), NUM_CPUS=63)
    assert "Nothing to change" in pool.set_up().stdout
