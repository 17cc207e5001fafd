"""The example submit files, and jobs that know nothing of us."""

from pathlib import Path

import pytest

from tests.support.pool import partitionable, static
from tests.support.room import NO_ROOM, available_mib, leaving
from tests.support.waiting import stays, wait_for

SEAT_SESSION = "UID=1001\nACTIVE=1\nSTATE=active\nREMOTE=0\nTYPE=wayland\nCLASS=user\nSEAT=seat0\n"


def test_a_job_waits_while_there_is_no_room_and_bystanders_run(start_pool, layout):
    pool = start_pool({**layout(4), **NO_ROOM})
    waiting = pool.submit("sleep:1", "needs-room.sub")
    either_way = pool.submit("sleep:1", "with-or-without-plugin.sub")
    bystanders = [
        pool.submit("sleep:1"),
        pool.submit("sleep:1", requirements='TARGET.State == "Unclaimed"'),
        pool.submit("sleep:1", requirements='TARGET.State == "Unclaimed" && TARGET.MyFreeMemoryMB =!= 1'),
    ]
    wait_for(lambda: all(jobs.finished() for jobs in bystanders), "the bystanders to finish")
    assert waiting.started() == either_way.started() == 0

    pool.reconfigure(HAWKEYE_MEM_RESERVE=None)
    wait_for(lambda: waiting.finished() and either_way.finished(), "the others, now that there is room")


def test_only_the_lenient_example_runs_on_a_node_without_the_plugin(start_pool):
    pool = start_pool(partitionable(), plugin=False)
    strict = pool.submit("sleep:1", "needs-room.sub")
    lenient = pool.submit("sleep:1", "with-or-without-plugin.sub")
    wait_for(lenient.finished, "the lenient job")
    assert strict.started() == 0


def test_rank_picks_the_emptier_machine(start_pool):
    pool = start_pool({**partitionable(), **leaving(available_mib() / 4)}, name="a.test")
    start_pool(partitionable(), join=pool, name="b.test")
    start_pool({**partitionable(), **leaving(available_mib() / 4)}, join=pool, name="c.test")
    jobs = pool.submit("sleep:300", "prefer-emptiest.sub")
    wait_for(jobs.started, "the job")
    assert jobs.queue("RemoteHost")[0]["RemoteHost"].endswith("@b.test")


def test_a_static_slot_promises_request_memory_where_the_site_exports_it(start_pool):
    pool = start_pool({**static(2), "STARTD_JOB_ATTRS": "RequestMemory", **leaving(available_mib() / 2.5)})
    jobs = pool.submit("sleep:300", "needs-room.sub", count=2)
    # Without the export, the first job would keep all the room for the 120 s that it takes to settle.
    wait_for(lambda: jobs.started() == 2, "both jobs", within_s=60)


def test_primary_and_backfill_slots_both_get_the_room(start_pool):
    backfill = {"NUM_SLOTS_TYPE_2": 1, "SLOT_TYPE_2": "100%", "SLOT_TYPE_2_PARTITIONABLE": True}
    pool = start_pool({**partitionable(), **backfill, "SLOT_TYPE_2_BACKFILL": True})
    rooms = pool.slots("AvailMemPerSlot", "AvailMemoryMB")
    assert rooms.keys() == {"slot1", "slot2"}
    assert all(row["AvailMemPerSlot"] > 0.8 * row["AvailMemoryMB"] for row in rooms.values())


@pytest.mark.system
def test_a_job_that_avoids_desktops_waits_while_one_is_in_use(start_pool, layout):
    session = Path("/run/systemd/sessions/7")
    session.write_text(SEAT_SESSION)
    pool = start_pool(layout(2))
    avoiding = pool.submit("sleep:1", "avoid-desktops.sub")
    other = pool.submit("sleep:1", "needs-room.sub")
    wait_for(other.finished, "the job that does not mind")
    stays(lambda: avoiding.started() == 0, "the other waits", for_s=4)

    session.unlink()
    wait_for(avoiding.finished, "it to run after the logout")
