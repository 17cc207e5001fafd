"""why, pool and advise, asked by an ordinary user."""

import re
import signal
import socket
import time

import pytest

from tests.support import lending
from tests.support.pool import EVICT, HAWKEYE_MEM, RECORD_LINE, USER, htcondor_version, partitionable, static
from tests.support.room import NO_ROOM, leaving
from tests.support.waiting import stays, wait_for

ROOM = "TARGET.AvailMemPerSlot >= RequestMemory"


def said(pool, *arguments):
    return " ".join(pool.hawkeye_mem(*arguments).stdout.split())


def obstacles(pool, jobs):
    return {name: count for name, count in pool.answer("why", jobs.cluster)["machines"].items() if count}


def test_a_pool_of_machines_in_every_state(start_pool):
    # All its room is promised to one job, though it has Memory and cores left.
    pool = start_pool({**partitionable(5), "MEMORY": 4 * 2**20}, name="short.test")
    wait_for(pool.submit("sleep:600", request_memory="2 TB").started, "the job that is promised everything")
    nodes = {
        name: start_pool(site, join=pool, name=f"{name}.test", plugin=name != "bare")
        for name, site in {
            "stale": {**partitionable(2), "HAWKEYE_MEM_INTERVAL": 1},
            "bare": partitionable(1),
            "full": partitionable(1),
            "small": {**partitionable(1), "MEMORY": 512},
            "picky": {**partitionable(1), "START": "TARGET.RequestMemory < 200"},
            "open1": partitionable(1),
            "open2": static(1),
        }.items()
    }
    nodes["stale"].sampler().suspend()
    glutton = pool.submit("take:250 sleep:600", requirements='Machine == "full.test"')
    wait_for(lambda: pool.answer("pool")["far_over_request"], "the glutton to be listed")
    wait_for(lambda: pool.answer("pool")["totals"]["machines"]["stale"], "the expiry")

    negotiator = pool.daemon("condor_negotiator")
    negotiator.suspend()
    jobs = pool.submit("sleep:600", "needs-room.sub", count=8)
    others = dict.fromkeys(("no_room", "stale", "no_plugin", "too_small", "refused_by_machine"), 1)
    assert obstacles(pool, jobs) == {"match": 2, "full": 1, **others}
    negotiator.resume()
    wait_for(lambda: jobs.started() >= 2, "the two that matched")
    stays(lambda: jobs.started() == 2, "and no other", for_s=5)
    wait_for(lambda: obstacles(pool, jobs) == {"full": 3, **others}, "them to count as full")
    assert "1 lacks room (the best has 0 MB, on short.test)" in said(pool, "why", jobs.cluster)
    assert "-> Wait" in said(pool, "why", f" {jobs.cluster}.7 ")

    huge = pool.submit("sleep:1", "needs-room.sub", request_memory="9 TB")
    assert "no machine here can ever run this" in said(pool, "why", huge.cluster)
    alien = pool.submit("sleep:1", requirements=f'{ROOM} && OpSys == "PLAN9"')
    assert "Memory is not the cause" in said(pool, "why", alien.cluster)
    mistaken = pool.submit("sleep:1", requirements="TARGET.FreeMemoryMB > 10000000")
    assert "compares FreeMemoryMB" in said(pool, "why", mistaken.cluster)
    assert "of the 100 MB requested. -> It may be held" in said(pool, "why", glutton.cluster)

    overview = pool.answer("pool")
    names = [machine["name"] for machine in overview["machines"]]
    assert (len(names), names[0], names[-1]) == (8, "stale.test", "bare.test")
    assert len({machine["total_mib"] for machine in overview["machines"]}) == 1  # RAM, whatever MEMORY is
    held_back = {
        each["name"]: (each["held_back_for"], each["held_back_cores"]) for each in overview["machines"]
    }
    assert (held_back["short.test"], held_back["stale.test"]) == (("no_room", 4), ("stale", 2))
    assert [job["job"] for job in overview["far_over_request"]] == [f"{glutton.cluster}.0"]
    assert "Stale: stale.test. Without the plugin: bare.test." in said(pool, "pool")
    assert len(pool.answer("pool", "-constraint", 'regexp("open", Machine)')["machines"]) == 2

    parser = pytest.importorskip("prometheus_client.parser")
    metrics = pool.hawkeye_mem("pool", "--format", "prometheus").stdout
    families = {family.name: family.samples for family in parser.text_string_to_metric_families(metrics)}
    assert len(families["hawkeye_mem_available_bytes"]) == 6


def test_a_job_hidden_behind_the_same_users_others(start_pool):
    pool = start_pool({**partitionable(), "SCHEDD_ENABLE_PER_USER_MATCH_LIMITS": htcondor_version() >= (25,)})
    pool.submit("sleep:1", "needs-room.sub", count=25, request_memory="9 TB")
    behind = pool.submit("sleep:1")
    if htcondor_version() >= (25,):
        stays(lambda: behind.started() == 0, "it is hidden", for_s=6)
        answer = pool.answer("why", behind.cluster)
        assert (answer["answer"], "names no attribute of ours" in answer["notes"][0]) == ("hidden", True)
        pool.run(*answer["action"].rpartition(": ")[2].split(), user=USER)
    wait_for(behind.finished, "it to run")


def test_advice_and_explanations_after_jobs_have_ended(start_pool):
    over = "MemoryUsage > RequestMemory"
    site = {
        "HAWKEYE_MEM_HOLD_FACTOR": 2,
        "POLLING_INTERVAL": 1,
        "PERIODIC_EXPR_INTERVAL": 2,
        "SYSTEM_PERIODIC_HOLD": f'JobBatchName =?= "system hold" && {over}',
        "SYSTEM_PERIODIC_REMOVE": f'JobBatchName =?= "system remove" && {over}',
        "WANT_HOLD": '(TARGET.JobBatchName =?= "want hold" && TARGET.MemoryUsage > Memory) =?= true',
        "WANT_HOLD_REASON": '"memory usage exceeded request_memory"',
        "PREEMPT": "$(WANT_HOLD)",
    }
    pool = start_pool({**partitionable(24), **site})
    # HTCondor's one reading of the resident size, at 8 s, misses these peaks.
    steps = "sleep:11 take:$INT(mib) sleep:21 free:0 sleep:1"
    fit = pool.submit(steps, count=6, mib="110 + 10 * $(Process)", request_memory=1000)
    brief = pool.submit("sleep:0", count=5, batch_name="brief", leave_in_queue=True)
    runaway = pool.submit("take:300 sleep:600", batch_name="runaway")
    rules = {"system hold": {}, "system remove": {}, "want hold": {}}
    rules |= {"own hold": {"periodic_hold": over}, "own remove": {"periodic_remove": over}}
    ruled = [pool.submit("take:150 sleep:600", batch_name=name, **rule) for name, rule in rules.items()]
    killed = pool.submit("signal:9", batch_name="killed", on_exit_hold="ExitBySignal")
    wait_for(lambda: runaway.held() and brief.finished() == 5 and not fit.queue(), "the jobs to end")
    wait_for(lambda: all(jobs.held() or not jobs.queue() for jobs in (*ruled, killed)), "the rules to act")

    batches = {batch["batch"].rpartition("/")[2]: batch for batch in pool.answer("advise")["batches"]}
    assert batches["hog.py"]["peak_mib"] == pytest.approx(175, abs=10)
    assert batches["hog.py"]["median_mib"] == pytest.approx(145, abs=10)
    assert (batches["brief"]["unmeasured"], batches["brief"]["request_mib"]) == (5, None)
    assert (batches["runaway"]["lower_bounds"], batches["runaway"]["request_mib"]) == (1, None)
    assert [batches[name]["lower_bounds"] for name in rules] == [1] * 5
    assert [pool.answer("why", jobs.cluster)["answer"] for jobs in ruled] == ["over_request"] * 5
    assert pool.answer("why", killed.cluster)["answer"] == "unclear"
    counts = {cause: n for cause, n in pool.answer("report")["incidents"]["by_cause"].items() if n}
    assert counts == {"held_by_hawkeye_mem": 1, "held_by_site": 3, "removed_by_site": 2, "killed": 1}
    assert "request_memory = 256" in said(pool, "advise", fit.cluster)
    assert "Too few to advise on" in said(pool, "advise", "-limit", 3, fit.cluster)
    assert "has no job" in said(pool, "advise", 'x" || true || "')

    assert "of the 1,000 MB requested. It succeeded." in said(pool, "why", f"{fit.cluster}.5")
    answer = pool.answer("why", runaway.cluster)
    assert (answer["answer"], answer["facts"][-1]) == ("over_request", "It was held by hawkeye-mem.")
    pool.run("sh", "-c", pool.hawkeye_mem("why", runaway.cluster).stdout.splitlines()[-1], user=USER)
    wait_for(lambda: runaway.started() == 2, "it to run with the advised request")


def test_a_black_hole_is_flagged_with_the_state_of_its_memory(start_pool):
    name, _, recorded = RECORD_LINE.partition(" = ")
    pool = start_pool({**partitionable(), name: recorded}, name="good.test")
    start_pool({**partitionable(), **NO_ROOM}, join=pool, name="hole.test")
    for machine, executable in (("good.test", "/bin/true"), ("hole.test", "/bin/false")):
        place = f'Machine == "{machine}"'
        pool.submit("", count=6, executable=executable, batch_name="fit", requirements=place)
    wait_for(lambda: pool.run("condor_history", "-af", "ProcId").stdout.count("\n") == 12, "the history")
    assert (
        "hole.test: 6 of 6 jobs failed fast, against 0% elsewhere. Memory was short at 6 of the 6 starts"
    ) in said(pool, "pool")
    schedd = ("-pool", f"127.0.0.1:{pool.port}", "-name", "good.test")
    assert [hole["machine"] for hole in pool.answer("pool", *schedd)["black_holes"]] == ["hole.test"]


def test_what_cannot_be_answered_gives_one_line(start_pool):
    pool = start_pool(partitionable())

    def complaint(*arguments):
        result = pool.hawkeye_mem(*arguments, check=False)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result
        return result.stderr

    assert "neither the queue nor the history" in complaint("why", "99.1")
    assert "is not a job" in complaint("why", "1 || true")
    assert "not a ClassAd expression" in complaint("pool", "-constraint", "true) || (true")
    assert "knows no schedd named" in complaint("advise", "-name", 'nobody" || true || "')
    assert "no machine that matches" in said(pool, "pool", "-constraint", "false")
    closed = pool.run("bash", "-o", "pipefail", "-c", f"{HAWKEYE_MEM} pool | true", user=USER, check=False)
    assert (closed.returncode, closed.stderr.count("\n")) == (141, 1)

    pool.master.send_signal(signal.SIGSTOP)  # or it would restart them
    pool.daemon("condor_schedd").kill()
    assert "cannot reach a schedd on this machine" in complaint("why", "1")
    pool.daemon("condor_collector").kill()
    assert f"cannot reach the collector at 127.0.0.1:{pool.port}" in complaint("pool")


def test_ads_with_wrong_types_and_hostile_names_are_only_text(start_pool):
    pool = start_pool(partitionable())
    ads = pool.folder / "jobs/ads"
    ads.write_text(
        'MyType = "Machine"\nName = "slot1@odd\x1b[2J\\"one"\nMyAddress = "<127.0.0.1:1>"\n'
        'HasHawkeyeMem = true\nAvailMemoryMB = "lots"\nMemoryStarved = {1}\n'
        "Cpus = error\nMemory = -1.5\nState = 7\n"
        'MemoryReason = "\x1b]0;title\x07"\nRequirements = "yes"\n\n'
        'MyType = "Machine"\nName = "bare"\nMyAddress = "<127.0.0.1:1>"\n'
    )
    pool.run("condor_advertise", "-multiple", "UPDATE_STARTD_AD", ads)
    wait_for(lambda: len(pool.answer("pool")["machines"]) == 3, "the odd ads")
    jobs = pool.submit("sleep:1", "needs-room.sub", request_memory="9 TB")

    assert 'With missing or wrongly typed attributes: odd?[2J"one.' in said(pool, "pool")
    assert sum(obstacles(pool, jobs).values()) == 3
    for arguments in (["pool"], ["pool", "--format", "prometheus"], ["why", jobs.cluster]):
        assert said(pool, *arguments).isprintable()


def test_expressions_claims_and_lost_jobs_in_the_history(start_pool):
    pool = start_pool({**partitionable(3), "MEMORY": 8192, "SYSTEM_JOB_MACHINE_ATTRS": "AvailMemPerSlot"})
    assert "no finished job" in pool.hawkeye_mem("simulate", check=False).stderr
    share = "(TARGET.TotalMemory ?: 2000) * 25 / 100"
    short = pool.submit("sleep:2", count=3, request_memory=share, request_cpus=2)
    wait_for(lambda: not short.queue() and pool.answer("report")["jobs_read"] == 3, "the history")
    assert pool.answer("why", short.cluster)["request_mib"] == 2048
    assert pool.answer("report")["starts"] == {"total": 3, "recorded": 1}
    simulated = pool.hawkeye_mem("simulate", "--policy", "stock").stdout
    assert "a modelled node with 8,192 MB, 3 cores" in simulated
    assert "Assumed: History has peaks and no curves" in simulated
    assert "Assumed: 3 jobs had no measured use" in simulated

    # The kernel's backstop kills the starter in the same way.
    log = pool.folder / "jobs/once.log"
    once = pool.submit("sleep:600", requirements="NumJobStarts == 0", log=log)
    wait_for(lambda: "Job executing" in log.read_text(), "its start")
    (starter,) = (each for each in pool.daemon("condor_startd").children() if "starter" in each.name())
    starter.kill()
    wait_for(lambda: pool.answer("why", once.cluster)["answer"] == "lost", "it to be stranded")
    assert pool.answer("report")["incidents"]["lost_jobs"] == [f"{once.cluster}.0"]
    if htcondor_version() >= (25,):
        assert "The kernel does that when the node runs out of memory" in said(pool, "why", once.cluster)

    pool.daemon("condor_negotiator").suspend()
    absurd = pool.submit("sleep:1", request_memory="(1e30)")
    by_slot = pool.submit("sleep:1", "needs-room.sub", request_memory=share)
    groups = {group["job"]: group for group in pool.answer("why")["groups"]}
    assert groups[f"{absurd.cluster}.0"]["answer"] == "never"
    assert groups[f"{by_slot.cluster}.0"]["facts"][0] == "It needs 2,048 MB, by the machine."
    assert groups[f"{by_slot.cluster}.0"]["answer"] in ("matches", "wait")


def test_a_raised_memory_misleads_neither_pool_nor_why(start_pool):
    pool = start_pool({**partitionable(16), **lending.SITE}, set_up=True)
    assert not any(pool.answer("pool")["totals"]["held_back_cores"].values())
    lending.fill(pool)
    pool.daemon("condor_negotiator").suspend()
    fits, too_large = (pool.submit("sleep:1", request_memory=mib) for mib in (2944, 3072))

    def assert_answers():
        assert pool.answer("why", fits.cluster)["answer"] in ("wait", "matches")
        assert "Ask for at most 3,000 MB" in pool.answer("why", too_large.cluster)["action"]

    assert_answers()
    pool.sampler().suspend()
    wait_for(lambda: pool.answer("pool")["totals"]["machines"]["stale"], "the expiry")
    assert_answers()
    pool.sampler().resume()
    pool.reconfigure_and_wait(HAWKEYE_MEM_OVERCOMMIT=None)
    wait_for(lambda: pool.answer("pool")["machines"][0]["modes"] == [], "lending to end")
    assert_answers()


def metric(pool, name):
    lines = pool.hawkeye_mem("pool", "--format", "prometheus").stdout.splitlines()
    return [float(line.split()[-1]) for line in lines if re.match(rf"hawkeye_mem_{name}[ {{]", line)]


def test_a_node_that_has_lent_is_accounted_for_and_a_peaceful_restart_is_its_fault(start_pool):
    # With HTCondor's own interval, the collector's copy of the last sample stays fresh for minutes.
    pool = start_pool({**partitionable(16), **lending.SITE, "UPDATE_INTERVAL": 300}, set_up=True)
    lending.fill(pool, request_cpus=6)
    borrower = pool.submit("sleep:600", request_memory=lending.LARGE_MIB)
    wait_for(lambda: borrower.started() and time.time() > borrower.times("start")[0] + 6, "a job on a loan")
    gains = pool.answer("report", "--since", "5s")["lending"]
    assert 3 < 3600 * gains["gained_core_hours"] < 6  # its one core, though every job is older than that
    assert gains["gained_share"] == pytest.approx(1 / 13, abs=0.03)

    growing = pool.submit("sleep:1", request_memory="2900 + NumJobStarts", request_cpus=16)
    assert pool.answer("why", growing.cluster)["answer"] == "wait"

    pool.run("condor_restart", "-peaceful", "-daemon", "startd")
    wait_for(lambda: metric(pool, "unprotected") == [1], "the fault", within_s=30)
    overview = pool.answer("pool")
    assert (overview["machines"][0]["state"], overview["totals"]["with_faults"]) == ("stopping", 1)
    assert "`hawkeye-mem restart`" in said(pool, "pool")


@pytest.mark.alone
def test_waiting_helps_a_whole_node_job_unless_it_asks_for_room_and_the_advised_size_starts(start_pool):
    pool = start_pool({**partitionable(), "HAWKEYE_MEM_ENFORCE": True})
    ram_mib, small = pool.value("Memory"), pool.submit("sleep:600")
    wait_for(lambda: pool.value("Memory", collector=True) < ram_mib, "a busy node")
    whole = pool.submit("sleep:0", request_memory=ram_mib)
    asking = pool.submit("sleep:0", "needs-room.sub", request_memory=ram_mib)
    assert pool.answer("why", whole.cluster)["answer"] == "wait"
    never = pool.answer("why", asking.cluster)
    assert never["answer"] == "never"
    (named,) = pool.answer("report")["oversized"]["requests"]
    assert (named["request_mib"], named["idle_jobs"], metric(pool, "oversized_jobs")) == (ram_mib, 1, [1])

    small.remove()
    wait_for(whole.finished, "the job that was told to wait")
    advised_mib = re.search(r"at most ([\d,]+) MB", never["action"])[1].replace(",", "")
    pool.run("condor_qedit", asking.cluster, "RequestMemory", advised_mib, user=USER)
    wait_for(asking.finished, "the job with the advised request")

    # A node whose system needs this much takes no job without room.
    pool.reconfigure_files(**leaving(ram_mib // 2))
    pool.restart_startd()
    wait_for(
        lambda: (pool.value("HawkeyeMemCeilingMB", collector=True) or ram_mib) < 0.9 * ram_mib,
        "a lower ceiling",
    )
    assert pool.answer("why", pool.submit("sleep:0", request_memory=ram_mib).cluster)["answer"] == "never"
    named = wait_for(lambda: pool.answer("report")["oversized"]["requests"], "the report")
    assert (named[0]["request_mib"], named[0]["idle_jobs"], named[0]["ended_jobs"]) == (ram_mib, 1, 1)


def test_a_node_whose_sampler_never_starts_is_stale_until_it_is_switched_off(start_pool):
    pool = start_pool(partitionable(1), plugin=False)
    assert pool.answer("pool")["totals"]["with_faults"] == 0
    pool.set_plugin(True)
    pool.reconfigure(late={"STARTD_CRON_HAWKEYE_MEM_EXECUTABLE": "/bin/false"})
    wait_for(lambda: pool.answer("pool")["totals"]["machines"]["stale"], "the node to be stale")
    assert metric(pool, "fault") == [1]
    assert obstacles(pool, pool.submit("sleep:1", "needs-room.sub")) == {"stale": 1}

    pool.reconfigure(late={"STARTD_CRON_HAWKEYE_MEM_EXECUTABLE": None}, HAWKEYE_MEM_ENABLE=False)
    wait_for(lambda: pool.answer("pool")["totals"]["machines"]["no_plugin"], "it to be switched off")
    assert pool.answer("pool")["totals"]["with_faults"] == 0


def test_a_job_is_running_if_it_went_on_while_its_schedd_was_down(start_pool):
    policy = {"WANT_SUSPEND": True, "SUSPEND": "$(Busy)", "CONTINUE": "!$(Busy)", "POLLING_INTERVAL": 1}
    pool = start_pool({**partitionable(), **policy, "Busy": True, "MASTER_BACKOFF_CONSTANT": 1})
    job = pool.submit("sleep:600")
    wait_for(lambda: job.queue() == [{"JobStatus": 7}], "the suspension")
    assert pool.answer("why", job.cluster)["status"] == "suspended"

    pool.master.send_signal(signal.SIGSTOP)  # or it would restart the schedd too soon
    schedd = pool.daemon("condor_schedd")
    for process in (schedd, *schedd.children()):
        process.kill()
    pool.reconfigure_files(Busy=False)
    pool.daemon("condor_startd").send_signal(signal.SIGHUP)
    wait_for(lambda: pool.value("Activity", "slot1_1", collector=True) == "Busy", "the job to go on")
    pool.master.send_signal(signal.SIGCONT)
    wait_for(lambda: job.queue() == [{"JobStatus": 7}], "the new schedd, which has missed that")
    assert pool.answer("why", job.cluster)["status"] == "running"


def test_a_run_whose_cause_is_not_on_record_counts_as_lost(start_pool):
    pool = start_pool(
        {**partitionable(), **EVICT, "JOB_EPOCH_HISTORY": "$(SPOOL)/epochs"}, name="submit.test"
    )
    job = pool.submit("sleep:600")
    wait_for(lambda: job.started() and time.time() > job.times("start")[0] + 2, "some work")
    pool.run("condor_vacate_job", "-fast", job.cluster, user=USER)
    wait_for(lambda: job.started() == 2, "its second run")
    wait_for(pool.submit("sleep:1").finished, "another job")

    def lost_s(*arguments):
        return 3600 * pool.answer("report", *arguments)["lending"]["evicted_core_hours"]

    if htcondor_version() >= (25, 2, 1):
        assert lost_s() == 0  # its owner vacated it
        epochs = pool.folder / "spool/epochs"
        wait_for(lambda: epochs.read_text().count("*** EPOCH") == 2, "a record of both runs")
        records = epochs.read_text()
        epochs.write_text(
            records[records.index("\n", records.index("*** EPOCH")) + 1 :]
        )  # as a rotation does
        assert "The epoch history starts at" in said(pool, "report")
    assert 0 < lost_s() == lost_s("-name", "submit.test")


def test_a_job_that_waits_for_common_input_is_not_running(start_pool):
    if htcondor_version() < (25, 11):
        pytest.skip("this release has no common input")
    pool = start_pool({**partitionable(), "ENABLE_URL_TRANSFERS": True})
    with socket.create_server(("127.0.0.1", 0)) as silent:  # it never answers, so the transfer lasts
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/input"
        job = pool.submit("sleep:1", count=2, should_transfer_files="YES", transfer_common_input=url)
        silent.settimeout(60)
        with silent.accept()[0]:
            wait_for(lambda: {"JobStatus": 9} in job.queue(), "the job to wait for its input")
            text = said(pool, "why", job.cluster)
    assert "running" not in text
    assert "waits for its common input files" in text
