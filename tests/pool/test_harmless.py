"""On a site with a policy of its own, we crash no daemon, block no queue and evict no job."""

import pytest

from tests.support.pool import free_port, static
from tests.support.room import NO_ROOM
from tests.support.waiting import stays, wait_for


def lose_room_unknown_to_the_collector(pool):
    """The startd goes on sending its ads, but to a port on which nothing listens."""
    wait_for(lambda: pool.value("AvailMemPerSlot", "slot2", collector=True), "an offer in the collector")
    pool.reconfigure_and_wait(**NO_ROOM, **{"STARTD.COLLECTOR_HOST": f"127.0.0.1:{free_port()}"})
    assert (
        pool.value("AvailMemPerSlot", "slot2") == 0 < pool.value("AvailMemPerSlot", "slot2", collector=True)
    )


@pytest.mark.parametrize("asker", ["the job", "the site"])
def test_a_claim_on_room_that_was_just_lost_only_waits(start_pool, asker):
    pool = start_pool({**static(2), "HAWKEYE_MEM_ENFORCE": asker == "the site"})
    neighbour = pool.submit("sleep:300", requirements="TARGET.SlotID == 1")
    wait_for(lambda: pool.value("Activity", collector=True) == "Busy", "the neighbour")
    startd = pool.daemon("condor_startd")

    lose_room_unknown_to_the_collector(pool)
    jobs = pool.submit("sleep:1", "needs-room.sub" if asker == "the job" else None)
    wait_for(lambda: "Requirements not satisfied" in pool.log("StartLog"), "the startd to refuse it", 30)
    stays(lambda: jobs.started() == 0, "the job waits", for_s=6)
    assert pool.daemon("condor_startd") == startd
    assert neighbour.is_running()
