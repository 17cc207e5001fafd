"""Sites at which the sampler cannot ask its startd."""

import pytest

from tests.support.pilot import Pilot
from tests.support.pool import EVICT, partitionable, static
from tests.support.room import NO_ROOM, job_mib, leaving
from tests.support.waiting import stays, wait_for

JOB_MIB = job_mib(1280)
# For the startd alone, so that the test can still drive the rest.
REFUSALS = {
    "tokens": {
        "STARTD.SEC_READ_AUTHENTICATION": "REQUIRED",
        "STARTD.SEC_READ_AUTHENTICATION_METHODS": "IDTOKENS",
    },
    "allow_read": {"STARTD.SEC_READ_AUTHENTICATION": "REQUIRED", "STARTD.DENY_READ": "condor@*, alice@*"},
}


def start(start_pool, site, refusal="tokens"):
    pool = start_pool({**site, **REFUSALS[refusal]}, asks_collector=True)
    wait_for(lambda: "unasked" in pool.value("HawkeyeMemModes"), "the sampler to be refused")
    return pool


@pytest.mark.parametrize(("layout", "refusal"), [(partitionable, "tokens"), (static, "allow_read")])
def test_jobs_that_ask_for_room_run_and_check_says_what_is_missing(start_pool, layout, refusal):
    pool = start(start_pool, {**layout(), "HAWKEYE_MEM_HOLD_FACTOR": 2, "POLLING_INTERVAL": 1}, refusal)
    jobs = pool.submit("take:90 sleep:600", "needs-room.sub", request_memory=100)
    wait_for(lambda: jobs.started() and 90 < (pool.value("SlotRssMB", jobs.slot()) or 0) < 110, "its use")
    checked = " ".join(pool.hawkeye_mem("check").stdout.split())
    assert "the startd cannot be asked, so nothing is lent" in checked
    if layout is partitionable:
        assert (
            "hawkeye-mem: the job used"
            in wait_for(pool.submit("take:300 sleep:600").held, "a hold")[0]["HoldReason"]
        )
    pool.reconfigure_and_wait(**NO_ROOM)
    waiting = pool.submit("sleep:1", "needs-room.sub")
    stays(lambda: waiting.started() == 0, "no job starts without room", for_s=6)
    assert jobs.is_running()


@pytest.mark.alone
@pytest.mark.parametrize(
    "slots", [partitionable(), {**static(), "MEMORY": 8 * JOB_MIB}], ids=["partitionable", "static"]
)
def test_a_burst_does_not_outrun_the_sensor(start_pool, slots):
    pool = start(start_pool, slots)
    pool.reconfigure_and_wait(**leaving(3.5 * JOB_MIB))
    jobs = pool.submit(
        f"sleep:2 take:{JOB_MIB - 20} sleep:600", "needs-room.sub", count=30, request_memory=JOB_MIB
    )
    wait_for(lambda: jobs.started() >= 3, "three jobs")
    stays(lambda: jobs.started() == 3, "no fourth", for_s=8)


@pytest.mark.system
def test_a_pilot_sets_itself_up_from_one_file_and_reads_its_knobs(start_pool):
    home = start_pool({**partitionable(1), "START": False})
    site = {
        **partitionable(),
        **EVICT,
        "HAWKEYE_MEM_INTERVAL": 2,
        "UPDATE_INTERVAL": 3,
        "HAWKEYE_MEM_ENFORCE": '"yes"',
    }
    with Pilot(site, home) as pilot:
        assert pilot.wait_until_advertised().value("HawkeyeMemModes") == "enforce evict unasked"
        wait_for(home.submit("sleep:1", "needs-room.sub").finished, "a job that asks for room")
        assert "is working" in pilot.hawkeye_mem("check").stdout
        pilot.hawkeye_mem("setup", "--remove")
        assert not list(pilot.folder.glob("config.d/*hawkeye*"))
