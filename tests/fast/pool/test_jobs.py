"""What a job's ad says about its request and its use."""

import classad2
import pytest

from tests.support.job_endings import OOM_HOLD, advice, removal, stopped


def test_jobs_that_crashed_give_no_number(pool):
    pool.ran(22, count=5, ExitCode=1, RequestMemory=4096)
    assert advice(pool)["request_mib"] is None


@pytest.mark.parametrize("known_to", ["the schedd", "the sampler"])
def test_a_sibling_that_still_runs_is_covered(pool, known_to):
    pool.ran(31, count=5)
    stopped(pool, 800 if known_to == "the schedd" else 2, JobStatus=2, RemoteHost="slot1_1@host")
    if known_to == "the sampler":
        slot = {"Name": "slot1_1@host", "DynamicSlot": True, "JobId": "99.0", "SlotRssMB": 800}
        pool.slots.append(classad2.ClassAd(slot))
    assert advice(pool)["request_mib"] == 1024
    assert "The advice also covers 800 MB" in pool.said("advise")


@pytest.mark.parametrize(
    ("run_s", "image_mib", "request_mib"),
    [
        pytest.param(50, 415, 640, id="the image has the peak"),
        pytest.param(50, 0, None, id="no image"),
        pytest.param(50, 30_000, None, id="an image that is address space"),
        pytest.param(12, 15, None, id="too short for either"),
        pytest.param(400, 415, 640, id="one reading after the start"),
        pytest.param(3600, 415, 640, id="a long run with a brief peak"),
        pytest.param(3600, 30_000, 128, id="a long run with much address space"),
    ],
)
def test_the_resident_size_of_a_short_run_is_no_peak(pool, run_s, image_mib, request_mib):
    pool.ran(9, run_s=run_s, count=5, ImageSize=image_mib * 1024)
    assert advice(pool)["request_mib"] == request_mib


def test_a_short_run_with_no_known_peak_keeps_the_advice_up(pool):
    pool.ran(9, count=5)
    pool.ran(9, run_s=50, ImageSize=760 * 1024)
    assert advice(pool)["request_mib"] == 700


@pytest.mark.parametrize(
    ("attributes", "measured"),
    [
        pytest.param({"DaskWorkerMemory": 2**30, **removal("via condor_rm")}, 5, id="Dask's workers"),
        pytest.param(removal("via condor_rm"), 0, id="jobs that their owner removed"),
    ],
)
def test_only_a_worker_has_done_its_work_when_it_is_removed(pool, attributes, measured):
    pool.ran(300, count=5, **attributes)
    assert advice(pool)["measured"] == measured
    assert sum(user["jobs"] for user in pool.answer("report")["requests"]) == measured


def test_jobs_that_are_left_in_the_queue_count(pool):
    pool.ran(300, count=5, into=pool.queue)
    assert advice(pool)["request_mib"] == 384
    assert pool.answer("report")["requests"][0]["jobs"] == 5


@pytest.mark.parametrize(
    "request_memory", ["Base / 1048576", "3 * ResidentSetSize / 1024", "TARGET.Memory / 2"]
)
def test_a_request_that_is_an_expression_is_what_the_job_got(pool, request_memory):
    got = {"RequestMemory": classad2.ExprTree(request_memory), "Base": 2**30, "MemoryProvisioned": 1024}
    pool.ran(900, count=5, MachineAttrAvailMemPerSlot0=1024, **got)
    assert advice(pool)["requested_mib"] == 1024
    assert pool.answer("why", "1.0")["request_mib"] == 1024
    assert pool.answer("report")["starts_without_room"]["total"] == 0


def test_a_request_that_was_raised_after_the_start_had_its_room(pool):
    stopped(pool, 700, RequestMemory=4096, MemoryProvisioned=768, MachineAttrAvailMemPerSlot0=768, **OOM_HOLD)
    assert pool.answer("report")["starts_without_room"]["total"] == 0


def test_only_the_first_start_on_a_claim_is_on_record(pool):
    for ago_s in (1000, 2000, 3000):
        pool.ran(9, run_s=ago_s, LastPublicClaimId="<host>#1#1", MachineAttrAvailMemPerSlot0=10)
    found = pool.answer("report")
    assert found["starts"] == {"total": 3, "recorded": 1}
    assert found["starts_without_room"]["core_hours_delayed"] == round(3000 / 3600, 3)
