"""What the configuration does for a job that is evicted, for one that must not be, and for cron jobs."""

from tests.support import lending
from tests.support.pool import IDLE, htcondor_version, partitionable
from tests.support.reruns import CANNOT_RUN_AGAIN
from tests.support.waiting import stays, wait_for

SAVES_ON_A_SIGNAL = """\
#!/bin/sh
trap 'sleep 2; echo half > saved; exit 1' USR1
[ -e saved ] && exit 0
touch "$1"
sleep 300 & wait
"""
IGNORES_IT = '#!/bin/sh\ntrap \'touch "$1.signalled"\' TERM\ntouch "$1"\nwhile :; do sleep 0.2; done\n'


def start_without_sampler(start_pool, site, **attributes):
    """The site states the sampler's attributes in its place."""
    site = {**partitionable(), **site, **attributes, "STARTD_ATTRS": " ".join(attributes)}
    pool = start_pool(site, plugin=False)
    pool.set_plugin(True)
    pool.reconfigure(late={"STARTD_CRON_JOBLIST": ""})
    wait_for(
        lambda: (
            "Hawkeye" in pool.run("condor_status", "-long").stdout.partition("MaxJobRetirementTime =")[2][:99]
        ),
        "our configuration",
    )
    return pool


def submit_script(pool, name, text, **commands):
    script, started = pool.folder / name, pool.folder / f"jobs/{name}.started"
    script.write_text(text)
    script.chmod(0o755)
    return pool.submit("", executable=script, arguments=started, log=f"{name}.log", **commands), started


def test_an_evicted_job_gets_its_signal_and_no_more_than_the_time_allowed(start_pool):
    attributes = {"HawkeyeMemEvictReason": "undefined", "HawkeyeMemVacateS": 6}
    attributes["HawkeyeMemGivesReason"] = htcondor_version() >= (25, 2, 1)
    pool = start_without_sampler(start_pool, {"POLLING_INTERVAL": 1}, **attributes)
    transfer = {"should_transfer_files": "YES", "when_to_transfer_output": "ON_EXIT_OR_EVICT"}
    saver, saver_started = submit_script(pool, "saver", SAVES_ON_A_SIGNAL, kill_sig="SIGUSR1", **transfer)
    deaf, deaf_started = submit_script(pool, "deaf", IGNORES_IT, requirements="NumJobStarts == 0")
    wait_for(lambda: saver_started.exists() and deaf_started.exists(), "both jobs")

    reason = '(MY.Activity != "Idle" && TARGET.NumJobStarts == 0) =?= true ? "no room" : undefined'
    pool.reconfigure(HawkeyeMemEvictReason=reason)
    wait_for(lambda: deaf.queue() == [{"JobStatus": IDLE}], "the deaf job to be killed", within_s=30)
    assert deaf_started.with_suffix(".started.signalled").exists()
    wait_for(lambda: not saver.queue(), "the other to finish from what it saved", within_s=30)
    log = (pool.folder / "jobs/saver.log").read_text()
    assert "Normal termination (return value 0)" in log
    assert ("no room" in log) is attributes["HawkeyeMemGivesReason"], log


def test_a_job_that_cannot_run_again_follows_no_short_job_onto_lent_memory(start_pool):
    pool = start_pool({**partitionable(12), **lending.SITE}, set_up=True)
    signal, request = pool.folder / "jobs/end", {"request_memory": 512}
    lenders = pool.submit(f"until:{signal}", count=8, priority=2, **request)
    wait_for(lambda: lenders.started() == 8, "eight jobs where five fit")
    pool.submit("sleep:3", count=16, priority=1, **request)
    once = pool.submit("sleep:900", count=8, **request, **CANNOT_RUN_AGAIN["removed when idle again"])
    signal.touch()
    wait_for(lambda: once.started() >= 5, "the jobs that fit")
    stays(lambda: once.started() == 5, "no sixth", for_s=5)


def test_a_busy_slot_is_matched_only_with_a_job_that_has_room_there(start_pool):
    room = {"HawkeyeMemEnforce": True, "AvailMemPerSlot": "MY.DynamicSlot =?= true ? 50 : 1000"}
    pool = start_without_sampler(start_pool, {"NUM_CPUS": 1, "RANK": "TARGET.Urgent =?= true"}, **room)
    wait_for(pool.submit("sleep:300").started, "the job to be preempted")
    wait_for(lambda: pool.value("Activity", "slot1_1", collector=True) == "Busy", "the collector to know")
    recheck = pool.run("condor_status", "-af:r", "HawkeyeMemAdmits", "-constraint", "DynamicSlot").stdout
    assert ("regexp" in recheck) is (htcondor_version() < (25, 10, 1))  # no sampler keeps it out here

    too_large = pool.submit("sleep:300", request_memory=100, **{"MY.Urgent": True})
    wait_for(pool.submit("sleep:300", request_memory=50, **{"MY.Urgent": True}).started, "the job behind it")
    assert too_large.started() == 0


def test_a_cron_job_that_needs_all_the_load_still_runs(start_pool):
    health = {
        "STARTD_CRON_JOBLIST": "HEALTH",
        "STARTD_CRON_HEALTH_EXECUTABLE": "/bin/date",
        "STARTD_CRON_HEALTH_ARGS": "+HealthTime=%s",
        "STARTD_CRON_HEALTH_PERIOD": "2s",
        "STARTD_CRON_HEALTH_JOB_LOAD": 0.2,
        "STARTD_CRON_MAX_JOB_LOAD": 0.2,
    }
    pool = start_pool({**partitionable(), **health})
    sampled_s = pool.value("HawkeyeMemSampleTime")
    wait_for(lambda: (pool.value("HealthTime") or 0) > sampled_s + 2, "the site's job to run again", 20)


def test_of_two_requests_that_would_outgrow_the_node_only_one_starts(start_pool):
    pool = start_pool({**partitionable(), **lending.SITE}, set_up=True)
    request_mib = int(0.55 * lending.STOCK_MIB)
    growing = pool.submit("sleep:900", count=2, request_memory=f"{request_mib} * pow(2, NumJobStarts)")
    wait_for(pool.submit("sleep:2", request_memory=request_mib, priority=-1).finished, "a job on lent memory")
    stays(lambda: growing.started() == 1, "no second", for_s=3)
