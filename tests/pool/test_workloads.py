"""why and advise, on clusters and DAGs."""

from tests.support.pool import HOG, USER, htcondor_version, partitionable, static
from tests.support.waiting import wait_for

ROOM = "TARGET.AvailMemPerSlot >= RequestMemory"


def said(pool, *arguments):
    return " ".join(pool.hawkeye_mem(*arguments).stdout.split())


def test_each_cause_in_a_queue_is_found_and_the_worst_comes_first(start_pool):
    pool = start_pool({**static(4), "HAWKEYE_MEM_ENFORCE": True, "START": "SlotID != 3 || TARGET.Third"})
    assert said(pool, "why") == f"{USER} has no job in the queue."
    running = pool.submit("sleep:600", count=3)
    wait_for(lambda: running.started() == 3, "the running jobs")
    mixed = pool.submit("sleep:1", count=50, request_memory="ProcId == 49 ? 1000000 : 100")
    wait_for(lambda: len(pool.answer("why", mixed.cluster)["groups"]) == 2, "both causes")
    wait_for(
        lambda: pool.answer("why", mixed.cluster)["groups"][1]["answer"] == "wait", "the slots to be taken"
    )
    never, waiting = pool.answer("why", mixed.cluster)["groups"]
    assert (never["jobs"], waiting["count"], waiting["notes"]) == ([f"{mixed.cluster}.49"], 49, [])
    assert "If you meant KB, write request_memory = 977" in never["action"]

    pool.daemon("condor_negotiator").suspend()
    for words, commands in {
        "it needs 64 cores, and node1 has 1": {"request_cpus": 64},
        "it needs 2 GPUs, and node1 has 0": {"request_gpus": 2},
        "Set request_disk to at most": {"request_disk": "900 TB"},
        "No machine has AvailMemPerSolt: did you mean AvailMemPerSlot?": {
            "requirements": "AvailMemPerSolt > 1"
        },
        "1 matches now": {"requirements": f"{ROOM} && SlotID == 3", "MY.Third": True},
    }.items():
        assert words in said(pool, "why", pool.submit("sleep:1", **commands).cluster)
    answers = [group["answer"] for group in pool.answer("why")["groups"]]
    assert answers == ["misspelt", "never", *["not_memory"] * 3, "wait", "matches", "running"]
    assert f"49 jobs are idle: {mixed.cluster}.0-48." in said(pool, "why", USER)

    pool.run("condor_drain", "-graceful", pool.address)
    wait_for(
        lambda: "drained or draining" in said(pool, "why", f"{mixed.cluster}.0"), "the drain to be named"
    )


def test_a_dag_is_explained_by_its_nodes_and_advised_by_its_stages(start_pool):
    pool = start_pool(
        {**partitionable(16), "DAGMAN_USER_LOG_SCAN_INTERVAL": 1, "DAGMAN_QUEUE_UPDATE_INTERVAL": 3}
    )
    folder = pool.folder / "jobs"
    (folder / "node.sub").write_text(
        f"executable = {HOG}\narguments = take:$(mib) sleep:31\nrequest_memory = $(request)\n"
        "environment = PATH=/usr/bin\nshould_transfer_files = NO\nqueue\n"
    )
    nodes = {f"{stage}_{n}": (mib, 1000) for stage, mib in (("align", 150), ("sort", 20)) for n in range(5)}
    lines = [
        f'JOB {name} node.sub\nVARS {name} mib="{mib}" request="{request}"\n'
        for name, (mib, request) in {**nodes, "merge": (1, "9 TB")}.items()
    ]
    (folder / "fit.dag").write_text("".join(lines))
    pool.run("condor_submit_dag", "-import_env", "fit.dag", user=USER)
    pool.run("mkdir", "other", user=USER)
    (folder / "other/fit.dag").write_text('JOB stranger node.sub\nVARS stranger mib="1" request="100"\n')
    pool.run("condor_submit_dag", "-import_env", "other/fit.dag", user=USER)
    wait_for(
        lambda: pool.run("condor_history", "-af", "ProcId").stdout.count("\n") == 12,
        "eleven nodes and a DAG",
        150,
    )

    text = wait_for(lambda: "It is a DAG of 11 nodes" in (text := said(pool, "why", 1)) and text, "its state")
    assert ", node merge, is idle" in text.partition("It is a DAG")[0]
    assert "no machine here can ever run this" in text
    assert pool.answer("why", "./fit.dag")["dag_nodes"] == ["merge"]
    assert [batch["stage"] for batch in pool.answer("advise", "other/fit.dag")["batches"]] == ["stranger"]
    assert pool.answer("advise", "fit.dag") == pool.answer("advise", 1)
    node = pool.run("condor_history", "-constraint", 'DAGNodeName == "sort_0"', "-af", "ClusterId").stdout
    assert pool.answer("why", node.strip())["action"].endswith("hawkeye-mem advise 1")
    stages = {batch["stage"]: batch for batch in pool.answer("advise", 1)["batches"]}
    assert {stage: batch["request_mib"] for stage, batch in stages.items()} == {"align": 256, "sort": 128}
    assert bool(stages["sort"]["may_include_cache"]) == (htcondor_version() < (23, 10))


def test_jobs_that_we_hold_run_again_with_more(start_pool):
    site = {"HAWKEYE_MEM_HOLD_FACTOR": 1, "POLLING_INTERVAL": 1, "PERIODIC_EXPR_INTERVAL": 2}
    # In the larger claim of another's second run, a job would not be held.
    pool = start_pool({**partitionable(), **site, "CLAIM_WORKLIFE": 0})
    recipes = [{}, {"example": "retry-with-more.sub"}]
    if htcondor_version() >= (25, 6, 1):
        recipes.append({"retry_request_memory": 256})
    advised, *_ = clusters = [pool.submit("take:180 sleep:10", count=2, **lines) for lines in recipes]
    wait_for(lambda: len(advised.held()) == 2, "both holds")
    pool.run("sh", "-c", pool.answer("why", advised.cluster)["action"].partition(": ")[2], user=USER)
    wait_for(lambda: all(jobs.finished() == 2 for jobs in clusters), "their second runs")
    assert [jobs.started() for jobs in clusters] == [4] * len(clusters)
    if htcondor_version() >= (25,):  # it keeps a record of each run
        nodes = pool.answer("report")["incidents"]["by_node"]
        assert [(node["node"], node["held_by_hawkeye_mem"]) for node in nodes] == [("node1", 6)]
