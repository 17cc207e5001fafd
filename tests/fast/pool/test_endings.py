"""why, advise and report agree on how a run ended: by a rule, by a kill, or for good."""

import classad2
import pytest

from tests.support.job_endings import (
    EVICTED,
    ON_MEMORY,
    ON_RERUN,
    ON_TIME,
    OOM_HOLD,
    REQUEUED,
    advice,
    hold,
    incidents,
    removal,
    stopped,
)
from tests.support.samples import EPOCH_S, machine_ads, partitionable

RULES = {
    "SYSTEM_PERIODIC_HOLD": hold(26, f"The system macro SYSTEM_PERIODIC_HOLD {ON_MEMORY}"),
    "periodic_hold": hold(3, f"The job attribute PeriodicHold {ON_MEMORY}"),
    "WANT_HOLD": hold(21, "Error from slot1_1@host: memory usage exceeded request_memory"),
    "a reason of the site's own": hold(26, "Job used too much RAM or disk"),
    "SYSTEM_PERIODIC_REMOVE": removal(f"The system macro SYSTEM_PERIODIC_REMOVE {ON_MEMORY}"),
    "periodic_remove": removal(f"The job attribute PeriodicRemove {ON_MEMORY}"),
    "a hold, then condor_rm": {**removal("via condor_rm (by user ada)"), "LastJobStatus": 5}
    | {"LastHoldReasonCode": 26, "LastHoldReason": ON_MEMORY},
}


def advised_mib(pool):
    found = advice(pool)
    return found["retry_mib"] or found["request_mib"]


@pytest.mark.parametrize("rule", RULES)
def test_a_sites_rule_on_memory_counts_in_all_three(pool, rule):
    pool.ran(100, count=40)
    stopped(pool, 1000, **RULES[rule])
    why = pool.answer("why", 99)
    assert why["answer"] == "over_request"
    assert " 1536" in why["action"]
    assert advice(pool)["request_mib"] == 1536
    assert incidents(pool) == {"removed_by_site" if "remove" in rule.lower() else "held_by_site": 1}


@pytest.mark.parametrize("rule", RULES)
def test_a_job_within_its_request_is_not_blamed_by_the_same_rule(pool, rule):
    stopped(pool, 300, **RULES[rule])
    assert pool.answer("why", 99)["answer"] in ("not_memory", "ended")
    assert advice(pool)["lower_bounds"] == 0
    assert incidents(pool) == {}


def test_a_rule_goes_by_the_schedds_rounded_figure(pool):
    stopped(pool, 732, ResidentSetSize_RAW=690 * 1024, **RULES["SYSTEM_PERIODIC_HOLD"])
    assert pool.answer("why", 99)["answer"] == "over_request"


def test_a_rule_on_run_time_is_not_about_memory_however_the_job_died(pool):
    stopped(pool, 1000, ExitBySignal=True, ExitSignal=9, VacateReasonCode=1009, **hold(26, ON_TIME))
    why = pool.answer("why", 99)
    assert why["answer"] == "not_memory"
    assert "It used more than it requested" in why["notes"][0]


@pytest.mark.parametrize(("use_mib", "answer"), [(690, "over_request"), (3, "unclear")])
@pytest.mark.parametrize("reason", ["The job attribute OnExitHold expression 'ExitBySignal'", "it failed"])
def test_on_exit_hold_after_a_kill(pool, reason, use_mib, answer):
    stopped(pool, use_mib, ExitBySignal=True, ExitSignal=9, **hold(3, reason))
    assert pool.answer("why", 99)["answer"] == answer
    assert incidents(pool) == {"killed": 1}


def test_advice_stops_at_the_largest_node(pool):
    pool.slots[:] = machine_ads(8000, partitionable(1, 8192), total_mib=8192)
    largest_mib = pool.slots[0].eval("HawkeyeMemCeilingMB") - 39  # half a percent, for drift
    pool.ran(7500, count=5, RequestMemory=7600)
    assert 7500 < advice(pool)["request_mib"] == largest_mib
    stopped(pool, 7000, RequestMemory=7000, **OOM_HOLD)
    assert f"RequestMemory {largest_mib} " in pool.answer("why", 99)["action"]
    pool.queue[0]["RequestMemory"] = largest_mib
    assert "No node here can give it more" in pool.answer("why", 99)["action"]


def test_a_kill_for_the_nodes_sake_does_not_raise_the_advice(pool):
    pool.slots[:] = machine_ads(10, partitionable(1, 16000))
    pool.ran(100, count=5, RequestMemory=4096)
    stopped(pool, 90, RequestMemory=4096, **OOM_HOLD)
    assert pool.answer("why", 99)["answer"] == "node_ran_out"
    assert advised_mib(pool) == 128


@pytest.mark.parametrize(("image_mib", "answer"), [(100, "unclear"), (4000, "over_request")])
def test_an_old_hold_on_a_node_that_was_starved_since_goes_by_the_jobs_figures(pool, image_mib, answer):
    old = {"EnteredCurrentStatus": EPOCH_S - 3600, "ImageSize": image_mib * 1024}
    stopped(pool, 90, RequestMemory=4096, **old, **OOM_HOLD)
    assert pool.answer("why", 99)["answer"] == answer


def test_jobs_without_a_stage_are_told_how_to_name_one(pool):
    for number in range(5):
        pool.ran(300, Cmd=f"/work/{number}/.command.run")
    assert "give each kind its own batch_name" in pool.said("advise")


def test_an_idle_jobs_request_can_depend_on_the_machine(pool):
    pool.slots[:] = machine_ads(3000, partitionable(1, 8192), total_mib=8192)
    pool.slots[0]["TotalMemory"] = 8192
    request = classad2.ExprTree("(TARGET.TotalMemory ?: 2000) * 80 / 100")
    room = classad2.ExprTree("TARGET.AvailMemPerSlot >= RequestMemory")
    pool.queue.append(pool.job(RequestMemory=request, Requirements=room))
    why = pool.answer("why")
    assert why["facts"][0] == "It needs 6,553 MB, by the machine."
    assert why["request_mib"] == 6553
    assert why["answer"] == "wait"


@pytest.mark.parametrize("name", ["RequestMemory", "RequestCpus", "RequestDisk"])
def test_one_absurd_request_hides_no_other_job(pool, name):
    fits = classad2.ExprTree(f"TARGET.{name[7:]} >= {name}")
    pool.queue.append(pool.job(**{name: 1e30, "Requirements": fits}))
    pool.queue.append(pool.job())
    absurd, plain = pool.answer("why")["groups"]
    assert absurd["answer"] == ("never" if name == "RequestMemory" else "not_memory")
    assert plain["answer"] == "matches"


def test_a_dag_that_has_left_the_queue_is_found_by_its_file(pool):
    pool.ran(9, JobBatchName="fit.dag+1", DAGNodeName="merge", ExitCode=137)
    assert pool.answer("why", "runs/fit.dag")["dag_nodes"] == ["merge"]


@pytest.mark.parametrize("count", [1, 3])
def test_a_command_to_paste_has_a_line_to_itself(pool, count):
    pool.ran(700, count=count, into=pool.queue, **OOM_HOLD)
    command = pool.answer("why")["action"].partition(": ")[2]
    assert command.startswith("condor_qedit")
    assert pool.printed("why").splitlines()[-1].strip() == command


@pytest.mark.parametrize(("cut_short", "cause"), [(EVICTED, "evicted"), (REQUEUED, "requeued")])
@pytest.mark.parametrize(
    "fate",
    [
        pytest.param(removal(f"The system macro SYSTEM_PERIODIC_REMOVE {ON_RERUN}"), id="removed"),
        pytest.param(hold(3, f"The job attribute PeriodicHold {ON_RERUN}"), id="held"),
        pytest.param({"JobStatus": 1, "Requirements": classad2.ExprTree("NumJobStarts == 0")}, id="stranded"),
    ],
)
def test_a_job_that_could_not_run_again_is_lost(pool, fate, cut_short, cause):
    stopped(pool, 100, **fate, **cut_short)
    why = pool.answer("why", 99)
    assert why["answer"] == "lost"
    assert ("20 MB were left" if cause == "evicted" else "died with its starter") in why["notes"][0]
    assert incidents(pool) == {cause: 1}
    assert "1 job could not run again after a run was cut short" in pool.said("report")


def test_a_lost_job_is_reported_where_htcondor_gives_no_cause(pool):
    stopped(pool, 100, JobStatus=1, Requirements=classad2.ExprTree("NumJobStarts == 0"))
    assert "None is on record. 1 job could not run again" in pool.said("report")


def test_a_job_with_runs_to_spare_is_not_lost_whatever_it_says_of_itself(pool):
    spare = {"Requirements": classad2.ExprTree("NumJobStarts < 5"), "can_run_again": False}
    stopped(pool, 100, JobStatus=1, **spare, **EVICTED)
    assert pool.answer("why", 99)["answer"] == "matches"


def test_a_job_that_is_removed_at_its_second_start_is_lost_too(pool):
    pool.ran(9, into=pool.epochs, ClusterId=99, JobStatus=2, JobCurrentStartDate=EPOCH_S - 9000, **EVICTED)
    stopped(
        pool,
        9,
        run_s=20,
        NumJobStarts=2,
        **removal("PeriodicRemove expression 'NumJobStarts > 1' evaluated to TRUE"),
    )
    assert pool.answer("why", 99)["answer"] == "lost"
    assert pool.answer("report")["incidents"]["lost_jobs"] == ["99.0"]


@pytest.mark.parametrize("fate", [{"JobStatus": 1}, removal("via condor_rm (by user ada)")])
def test_an_evicted_job_that_waits_or_that_its_owner_removed_is_not_lost(pool, fate):
    stopped(pool, 100, **fate, **EVICTED)
    assert pool.answer("why", 99)["answer"] != "lost"
    assert pool.answer("report")["incidents"]["lost_jobs"] == []


@pytest.mark.parametrize(("last_status", "answer"), [(1, "lost"), (2, "ended")], ids=["waiting", "running"])
def test_a_rule_that_also_counts_starts_is_blamed_only_after_a_run_was_cut_short(pool, last_status, answer):
    stopped(pool, 100, **{**removal(f"{ON_TIME} or {ON_RERUN}"), "LastJobStatus": last_status})
    assert pool.answer("why", 99)["answer"] == answer


@pytest.mark.parametrize(("submit_file", "retry_mib"), [("fit.sub", 3328), (None, None)])
def test_no_retry_is_advised_where_a_tools_bindings_would_drop_it(pool, submit_file, retry_mib):
    for use_mib, count in ((500, 98), (3000, 2)):
        pool.ran(use_mib, count=count, TotalSubmitProcs=1, JobSubmitFile=submit_file)
    assert advice(pool)["retry_mib"] == retry_mib


def test_a_job_that_the_access_point_retried_says_so(pool):
    earlier = {"LastHoldReasonCode": 34, "LastHoldReasonSubCode": 102, "HawkeyeMemRetries": 2}
    pool.ran(1000, RequestMemory=1600, **earlier)
    assert pool.answer("why", 1)["notes"] == ["The access point gave it more memory 2 times, after holds."]
    assert "The access point retried 1 job with more memory" in pool.said("report")


def test_a_job_that_is_evicted_between_two_queries_is_still_found(pool, monkeypatch):
    stopped(pool, 100, JobStatus=2)
    query = pool._query_schedd

    def evict_first(constraint, names, limit):
        if "JobStatus != 1" in constraint:
            pool.queue[0]["JobStatus"] = 1
        return query(constraint, names, limit)

    monkeypatch.setattr(pool, "_query_schedd", evict_first)
    assert pool.answer("why", 99)["status"] == "idle"


def test_a_lease_that_ran_out_is_no_kill(pool):
    stopped(pool, 100, JobStatus=1, VacateReason="Job disconnected too long", VacateReasonCode=1008)
    assert incidents(pool) == {}


@pytest.mark.parametrize("told_mib", [16384, 65536], ids=["tells its real size", "overcommits"])
@pytest.mark.parametrize("age_s", [0, 600], ids=["fresh", "stale"])
def test_a_raised_memory_misleads_neither_pool_nor_why(pool, told_mib, age_s):
    start = "(TARGET.RequestMemory <= (MY.AvailMemPerSlot ?: MY.DetectedMemory))"
    pool.slots[:] = machine_ads(16200, partitionable(1, 65536), age_s, start)
    pool.slots[0].update({"TotalMemory": told_mib, "TotalSlotMemory": told_mib, "TotalSlotCpus": 8})
    pool.slots[0]["HawkeyeMemModes"] = "enforce evict lend"
    pool.slots[0]["AvailMemPerSlot"] = classad2.ExprTree("HawkeyeMemFresh ? 15900 : undefined")
    pool.queue.append(pool.job(RequestMemory=30000))
    assert pool.answer("pool")["totals"]["held_back_cores"]["no_room"] == 0
    assert pool.answer("why")["answer"] == "never"


def test_a_site_that_holds_short_of_the_slots_size_holds_for_memory(pool):
    stopped(pool, 635, **hold(21, "Error from slot1_1@host: memory usage is over 90% of the slot"))
    why = pool.answer("why", 99)
    assert (why["answer"], "RequestMemory 1152" in why["action"]) == ("over_request", True)


def test_a_reason_that_names_memory_is_never_said_to_be_about_something_else(pool):
    stopped(pool, 10, **hold(21, "memory usage is over 90% of the slot"))
    assert "Memory is not the cause" not in pool.said("why", 99)


@pytest.mark.parametrize("fate", [hold(3, f"The job attribute PeriodicHold {ON_RERUN}"), removal(ON_RERUN)])
def test_a_job_that_was_evicted_over_its_request_and_then_lost_is_told_to_ask_for_more(pool, fate):
    stopped(pool, 301, RequestMemory=128, **{**fate, "LastJobStatus": 1})
    why = pool.answer("why", 99)
    assert (why["answer"], why["action"][-20:]) == ("over_request", "request_memory = 512")
