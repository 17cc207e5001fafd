"""What lending gained and cost, in `report` and its metrics."""

import classad2
import htcondor2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from hawkeye_mem.answers.report import gains
from hawkeye_mem.base.gain import beyond_stock
from tests.support.job_endings import EVICTED
from tests.support.paper_pool import SCHEDD
from tests.support.samples import EPOCH_S
from tests.support.trial_pool import HOUR_S, add_twins, evicted_run, hours, ran


@pytest.fixture
def pool(pool):
    return add_twins(pool)


def test_fifteen_jobs_beside_the_twins_five_gained_ten_core_hours(pool):
    ran(pool, "trial", 5, JobCurrentStartDate=EPOCH_S - HOUR_S - 1, RemoteWallClockTime=HOUR_S + 1)
    ran(pool, "trial", 10, first=6, User="bob@lab")
    ran(pool, "twin", 5)
    ran(pool, "twin", 5, first=6, JobCurrentStartDate=EPOCH_S - 2 * HOUR_S + 1)
    lending = pool.answer("report")["lending"]
    assert hours(lending) == (10, 0)
    assert [(row["node"], *hours(row)) for row in lending["by_node"]] == [("trial", 10, 0)]
    assert [(row["user"], *hours(row)) for row in lending["by_user"]] == [("bob@lab", 10, 0)]
    assert lending["least"] > 2 == lending["twice_ram"]["throughput"]
    assert "10.00 core-hours ran on memory that stock" in pool.said("report")


def test_running_jobs_count_and_only_inside_the_period(pool):
    running = {"JobStatus": 2, "JobCurrentStartDate": EPOCH_S - 9 * HOUR_S, "RemoteWallClockTime": 0}
    ran(pool, "trial", 7, into=pool.queue, RequestCpus=2, **running)
    assert hours(pool.answer("report", "--since", "2h")["lending"]) == (8, 0)


def test_an_eviction_costs_the_run_since_its_checkpoint_and_a_pause_its_length(pool):
    evicted_run(pool, "trial", RequestCpus=4, JobLastCheckpointTime=EPOCH_S - 4 * HOUR_S)
    ran(pool, "trial", 1, CumulativeSuspensionTime=HOUR_S / 2)
    ran(pool, "twin", 1, CumulativeSuspensionTime=HOUR_S / 2)  # by the site
    lending = pool.answer("report")["lending"]
    assert [lending[f"{kind}_core_hours"] for kind in ("evicted", "paused", "lost")] == [4, 0.5, 4.5]


@pytest.mark.parametrize("status", [1, 3])
def test_an_evicted_job_that_waits_or_was_removed_counts_once(pool, status):
    run = {"ClusterId": 99, "JobStatus": status, "RemoteHost": "slot1_1@trial", **EVICTED}
    ran(pool, "trial", 1, into=pool.queue if status == 1 else pool.history, **run)
    assert hours(pool.answer("report")["lending"]) == (0, 1)
    ran(pool, "trial", 1, into=pool.epochs, **run)
    assert hours(pool.answer("report")["lending"]) == (0, 1)


def test_where_no_cause_is_on_record_earlier_runs_count_as_lost_and_it_says_so(pool):
    ran(pool, "twin", 1, NumJobStarts=2, RemoteWallClockTime=3 * HOUR_S, LastRemoteWallClockTime=HOUR_S)
    answer = pool.answer("report")
    assert hours(answer["lending"]) == (0, 2)
    assert "count as lost to evictions" in " ".join(answer["unknown"])


@pytest.mark.parametrize(
    ("selection", "evictions", "jobs"),
    [
        (("--machines", "InTrial"), 1, 2),
        (("--machines", "!InTrial"), 0, 4),
        (("-constraint", 'regexp("@trial", MY.LastRemoteHost)'), 1, 2),
    ],
)
def test_a_trial_is_set_beside_the_rest_with_its_evictions(pool, selection, evictions, jobs):
    evicted_run(pool, "trial")
    ran(pool, "trial", 2)
    ran(pool, "twin", 3)
    ran(pool, "twin", 1, ClusterId=99, NumJobStarts=2)
    answer = pool.answer("report", *selection)
    assert (answer["incidents"]["by_cause"]["evicted"], answer["jobs_read"]) == (evictions, jobs)
    assert hours(answer["lending"]) == (0, 2 * evictions)


@pytest.mark.usefixtures("pool")
@pytest.mark.parametrize(("typed", "cause"), [("InTrial &&", "not a ClassAd"), ("InTrail", "no machine")])
def test_machines_that_select_nothing_are_refused(cli, typed, cause):
    status, _, complaint = cli("report", "--machines", typed)
    assert (status, cause in complaint, "--machines" in complaint) == (1, True, True)


def test_every_schedd_is_read_and_a_silent_one_is_named(pool, monkeypatch):
    pool.schedds = [classad2.ClassAd({**SCHEDD, "Name": name}) for name in ("one", "down", "two")]
    connect = htcondor2.Schedd
    monkeypatch.setattr("hawkeye_mem.pool.bindings.has_tool", lambda _: False)
    monkeypatch.setattr(htcondor2, "Schedd", lambda ad: None if ad["Name"] == "down" else connect(ad))
    ran(pool, "trial", 2)
    answer = pool.answer("report", "-global")
    assert (answer["jobs_read"], answer["schedds"]) == (4, {"read": ["one", "two"], "silent": ["down"]})
    assert "The schedd down did not answer" in answer["unknown"][0]


def test_pool_and_the_metrics_have_the_nodes_own_figures(pool):
    paused = {"MemoryPausedJobs": 2, "MemoryPausedSince": EPOCH_S - 240, "MemoryReason": "2 jobs paused"}
    pool.slots[0].update({"HawkeyeMemCoreSeconds": "36000 3600 1800", **paused})
    assert hours(pool.answer("pool")["totals"]) == (10, 1.5)
    assert "trial, for 5 min: 2 jobs paused" in pool.said("pool")
    assert {
        'hawkeye_mem_gained_core_hours{machine="trial"} 10.0',
        'hawkeye_mem_lost_core_hours{machine="trial",cause="paused"} 0.5',
        'hawkeye_mem_paused_jobs{machine="trial"} 2',
        'hawkeye_mem_longest_pause_seconds{machine="trial"} 300',
    } <= set(pool.printed("pool", "--format", "prometheus").splitlines())


def test_the_metrics_have_each_users_figures(pool):
    evicted_run(pool, "trial", User='b"ob@lab')
    ran(pool, "trial", 7, User='b"ob@lab')
    text = pool.printed("report", "--since", "1d", "--format", "prometheus")
    answer = pool.answer("report", "--since", "1d")
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    assert {(each.name, *each.labels.values()): round(each.value, 1) for each in samples} == {
        ("hawkeye_mem_report_up",): 1,
        ("hawkeye_mem_report_core_hours",): 9,
        ("hawkeye_mem_report_oversized_jobs",): 0,
        ("hawkeye_mem_report_retried_jobs",): 0,
        ("hawkeye_mem_report_period_seconds",): answer["to_s"] - answer["read_back_to_s"],
        ("hawkeye_mem_user_gained_core_hours", 'b"ob@lab'): 2,
        ("hawkeye_mem_user_lost_core_hours", 'b"ob@lab', "evicted"): 2,
        ("hawkeye_mem_user_lost_core_hours", 'b"ob@lab', "paused"): 0,
    }


def test_no_users_figure_outlives_a_report_that_fails(pool, cli, tmp_path):
    ran(pool, "trial", 7)
    to_file = ("report", "--format", "prometheus", "--output", str(tmp_path / "users.prom"))
    assert pool.printed(*to_file) == ""
    assert cli(*to_file, "--machines", "false")[0] == 1
    assert (tmp_path / "users.prom").read_text().splitlines()[2:] == ["hawkeye_mem_report_up 0"]


@pytest.mark.parametrize("status", [2, 4])
def test_why_tells_of_evictions_after_the_job_has_run_again(pool, status):
    again = {"ClusterId": 99, "JobStatus": status, "NumJobStarts": 2, "LastRemoteWallClockTime": HOUR_S}
    again |= {"RemoteWallClockTime": (2 if status == 2 else 3) * HOUR_S}
    ran(pool, "twin", 1, into=pool.queue if status == 2 else pool.history, **again)
    assert "1 earlier run ended unfinished, after 2 h" in pool.said("why", 99)
    evicted_run(pool, "trial")
    assert "evicted it 1 time, which cost it 2 h. The last time, on trial: 20 MB" in pool.said("why", 99)


@pytest.mark.parametrize(
    ("reason", "answer"), [("hawkeye-mem paused the job: short", "paused"), (0, "running")]
)
def test_why_tells_our_pause_from_the_sites_suspension(pool, reason, answer):
    pool.slots.append(
        classad2.ClassAd({"Name": "slot1_1@trial", "JobId": "99.0", "HawkeyeMemPauseReason": reason})
    )
    suspended = {"JobStatus": 7, "LastSuspensionTime": EPOCH_S - 240, "RemoteHost": "slot1_1@trial"}
    ran(pool, "trial", 1, into=pool.queue, ClusterId=99, **suspended)
    why = pool.answer("why", 99)
    assert (why["answer"], why["status"], "for 5 min" in why["facts"][0]) == (answer, "suspended", True)


def running(pool, slot, age_s, **attributes):
    run = {"JobStatus": 2, "JobCurrentStartDate": EPOCH_S + 60 - age_s, "RemoteWallClockTime": 0}
    ran(pool, "trial", 1, first=slot, into=pool.queue, **{**run, **attributes})


@pytest.mark.parametrize(("since", "gained_hours"), [("7d", 2), ("1h", 1)])
def test_the_younger_job_is_the_gain_although_both_are_older_than_the_period(pool, since, gained_hours):
    running(pool, 1, 9 * HOUR_S, RequestMemory=4500, RequestCpus=12)
    running(pool, 2, 2 * HOUR_S, User="bob@lab")
    lending = pool.answer("report", "--since", since)["lending"]
    assert [(row["user"], *hours(row)) for row in lending["by_user"]] == [("bob@lab", gained_hours, 0)]


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 20), st.integers(1, 6)), max_size=12))
def test_the_gain_is_what_the_nodes_own_rule_gives_second_by_second(runs):
    spans = sorted(
        gains.Span(at, at + length, mib, 1, "", str(n)) for n, (at, length, mib) in enumerate(runs)
    )
    expected, found = dict.fromkeys(spans, 0), dict.fromkeys(spans, 0)
    for at_s in range(5, 40):
        now = [span for span in spans if span.start_s <= at_s < span.end_s]
        for span, is_gained in zip(now, beyond_stock([span.mib for span in now], 10)):
            expected[span] += is_gained
    for span, seconds in gains._beyond_stock_s(spans, 10, 5):
        found[span] += seconds
    assert found == expected


def test_the_gain_is_a_share_of_all_core_hours_and_is_not_called_net(pool):
    ran(pool, "trial", 7)
    ran(pool, "twin", 3)
    assert round(pool.answer("report")["lending"]["gained_share"], 2) == 0.2
    assert "20.0% of all 10.00" in pool.said("report")
    assert "not a net gain" in pool.said("report")


def test_a_pause_counts_only_by_its_share_of_the_period(pool):
    running(pool, 1, 10 * HOUR_S, CumulativeSuspensionTime=5 * HOUR_S)
    running(pool, 2, 10 * HOUR_S, JobStatus=7, LastSuspensionTime=EPOCH_S - 4 * HOUR_S)
    assert pool.answer("report", "--since", "1h")["lending"]["paused_core_hours"] == 1.5


def test_a_pause_that_the_schedd_never_saw_end_is_over(pool):
    running(pool, 1, 2 * HOUR_S, JobStatus=7, LastSuspensionTime=EPOCH_S - HOUR_S, ClusterId=99)
    slot = {"Name": "slot1_1@trial", "JobId": "99.0", "Activity": "Busy", "EnteredCurrentActivity": EPOCH_S}
    pool.slots.append(classad2.ClassAd({**slot, "DynamicSlot": True}))
    assert pool.answer("report")["lending"]["paused_core_hours"] == 0


def second_run(pool, **attributes):
    """Job 99 lost a run of two hours, and then finished in one."""
    twice = {"ClusterId": 99, "NumJobStarts": 2, "JobStartDate": EPOCH_S - 5 * HOUR_S}
    twice |= {"RemoteWallClockTime": 3 * HOUR_S, "LastRemoteWallClockTime": HOUR_S}
    ran(pool, "twin", 1, **{**twice, **attributes})


def epochs_since(pool, hours_ago):
    """The epoch history's oldest record. Add it after the others."""
    pool.ran(1, into=pool.epochs, ClusterId=1, EpochWriteDate=EPOCH_S - hours_ago * HOUR_S)


OLD = "$CondorVersion: 24.0.10 $"
BY_ITS_OWNER = {"VacateReason": "Job vacated by its owner"}


@pytest.mark.parametrize(
    ("schedd", "job", "lost_hours"),
    [({}, {}, 0), ({"CondorVersion": OLD}, {}, 2), ({}, {"CondorVersion": OLD}, 2)],
    ids=["an eviction would be on record", "an old access point", "an old submitter"],
)
def test_an_earlier_run_is_lost_where_our_reason_could_not_be_kept(pool, schedd, job, lost_hours):
    pool.local.update(schedd)
    evicted_run(pool, "trial", **BY_ITS_OWNER, **job)
    epochs_since(pool, 999)
    second_run(pool, **job)
    assert hours(pool.answer("report")["lending"]) == (0, lost_hours)


def test_a_run_that_has_rotated_out_of_the_epoch_history_is_lost_and_it_says_so(pool):
    epochs_since(pool, 1)
    second_run(pool)
    answer = pool.answer("report")
    assert hours(answer["lending"]) == (0, 2)
    assert "The epoch history starts at" in " ".join(answer["unknown"])


@pytest.mark.parametrize(("reason", "lost_hours"), [(EVICTED, 2), (BY_ITS_OWNER, 0)])
def test_the_oldest_run_on_record_counts_by_its_own_cause(pool, reason, lost_hours):
    evicted_run(pool, "trial", **reason)
    second_run(pool)
    assert hours(pool.answer("report")["lending"]) == (0, lost_hours)


@pytest.mark.parametrize("has_epochs", [False, True])
def test_a_run_that_was_lost_before_the_period_is_not_in_it(pool, has_epochs):
    if has_epochs:
        evicted_run(pool, "trial")
    second_run(pool)
    answer = pool.answer("report", "--since", "30min")
    assert (hours(answer["lending"]), answer["incidents"]["by_node"]) == ((0, 0), [])


@pytest.mark.parametrize(
    ("saving", "lost_hours"),
    [
        pytest.param({"NumVacatesByReason": {"SuccessfulCheckpoint": 1}}, 0, id="requeued at a checkpoint"),
        pytest.param({"JobLastCheckpointTime": EPOCH_S, "CommittedTime": 2.5 * HOUR_S}, 0.5, id="after one"),
    ],
)
def test_saved_work_is_not_lost(pool, saving, lost_hours):
    second_run(pool, **saving)
    assert hours(pool.answer("report")["lending"]) == (0, lost_hours)


def test_a_second_run_that_the_queue_has_not_counted_yet_still_shows_the_first(pool):
    running(pool, 1, 60, NumJobStarts=1, NumShadowStarts=2, RemoteWallClockTime=HOUR_S)
    assert hours(pool.answer("report")["lending"]) == (0, 1)
