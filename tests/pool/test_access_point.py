"""`setup --access-point`, on a site that has transforms and submit commands of its own; and `report`."""

import json
from pathlib import Path

from hawkeye_mem.install.access_point.configuration import CLAUSE
from tests.support.pool import EVICT, USER, partitionable
from tests.support.room import NO_ROOM
from tests.support.waiting import stays, wait_for

SITE_FILE = """\
SYSTEM_JOB_MACHINE_ATTRS = Cpus
SCHEDD.JOB_TRANSFORM_NAMES = Tag
JOB_TRANSFORM_Tag @=end
SET SiteTag 7
@end
EXTENDED_SUBMIT_COMMANDS @=end
Project = "string"
@end
"""


def requirements(jobs):
    return jobs.pool.run("condor_q", jobs.cluster, "-af:r", "Requirements").stdout.splitlines()


def set_up(pool, *arguments):
    result = pool.set_up("--access-point", *arguments)
    assert result.returncode == 0, result.stderr
    wait_for(lambda: pool.hawkeye_mem("check", check=False).returncode == 0, "the schedd to have read it")
    return result.stdout


def use_the_file_of_the_last_release(pool, local_file):
    """Where its `setup --access-point --ask-for-all` would have put it."""
    ours = local_file.with_name("hawkeye-mem-access-point.inc")
    ours.write_text(Path(__file__).with_name("access-point-format-1.conf").read_text())
    heading = "# Added by `hawkeye-mem setup`. Keep it last: it extends the policy above."
    local_file.write_text(f"{local_file.read_text()}\n{heading}\ninclude ifexist : {ours}\n")
    pool.reconfigure()
    wait_for(lambda: pool.hawkeye_mem("check", check=False).returncode == 0, "the schedd to have read it")


def test_every_vanilla_job_asks_for_room_and_nothing_else_changes(start_pool):
    pool = start_pool({**partitionable(), **NO_ROOM, "HAWKEYE_MEM_INTERVAL": 1}, name="short.test")
    start_pool(partitionable(), join=pool, name="bare.test", plugin=False)
    local_file = pool.set_local_file(SITE_FILE)
    use_the_file_of_the_last_release(pool, local_file)
    assert CLAUSE in requirements(pool.submit("sleep:1", hold=True))[0]
    set_up(pool, "--ask-for-all")
    assert "Nothing to change" in set_up(pool, "--ask-for-all")
    assert "asking: every vanilla job asks for room" in [
        each["text"] for each in pool.answer("check")["checks"]
    ]

    there = 'Machine == "short.test" && Name != "$(DOLLAR)(RELEASE_DIR)"'
    plain = pool.submit("sleep:1", requirements=there, Project="fit")
    late = pool.submit(
        "sleep:1", count=3, max_materialize=2, requirements='Machine == "short.test" && $(Process) >= 0'
    )
    wait_for(pool.submit("sleep:1", requirements=there, ask_for_room=False).finished, "the job that opts out")
    wait_for(
        pool.submit("sleep:1", requirements='Machine == "bare.test"').finished, "a node without the plugin"
    )
    for universe in ("local", "scheduler"):
        wait_for(pool.submit("sleep:0", universe=universe).finished, f"a {universe} job")
    grid = pool.submit("sleep:0", universe="grid", grid_resource="batch slurm", hold=True)
    assert "AvailMemPerSlot" not in requirements(grid)[0]

    stays(lambda: plain.started() + late.started() == 0, "the others wait for room", for_s=2)
    assert [text.count(CLAUSE) for text in requirements(plain) + requirements(late)] == [1, 1, 1]
    assert (
        '"$(RELEASE_DIR)"' in pool.run("condor_q", plain.cluster, "-af:r", "HawkeyeMemOwnRequirements").stdout
    )
    assert plain.queue("SiteTag", "Project") == [{"JobStatus": 1, "SiteTag": 7, "Project": "fit"}]
    assert "The access point made it ask for room" in pool.answer("why", plain.cluster)["notes"][0]

    ours = local_file.read_text()
    local_file.write_text(ours + "SCHEDD.JOB_TRANSFORM_NAMES = Tag\n")
    lost = pool.hawkeye_mem("check", check=False)
    assert (lost.returncode, str(local_file) in lost.stdout.replace("\n", "").replace(" ", "")) == (1, True)
    local_file.write_text(ours)

    pool.sampler().suspend()
    wait_for(plain.finished, "a dead sampler to close nothing")
    set_up_removed = pool.set_up("--access-point", "--remove")
    assert (set_up_removed.returncode, local_file.read_text()) == (0, SITE_FILE)
    wait_for(lambda: CLAUSE not in requirements(pool.submit("sleep:1", hold=True))[0], "the transform to go")


def test_the_report_tells_what_was_arranged(start_pool):
    node = {**partitionable(), "CLAIM_WORKLIFE": 0}  # only a claim's first start is recorded
    site = {**node, "JOB_EPOCH_HISTORY": "$(SPOOL)/epoch_history"}
    pool = start_pool({**site, **EVICT, "HAWKEYE_MEM_HOLD_FACTOR": 2}, name="good.test")
    start_pool({**node, **NO_ROOM}, join=pool, name="hole.test")
    good, hole = ({"requirements": f'Machine == "{name}.test"'} for name in ("good", "hole"))
    wait_for(pool.submit("sleep:0", **good).finished, "a job from before the recording")
    set_up(pool)

    padded = pool.submit("take:100 sleep:31", count=2, request_memory=2048, **good)
    lucky = pool.submit("sleep:2", count=2, **hole)
    killed = pool.submit("sleep:2 signal:9", **hole)
    runaway = pool.submit("take:300 sleep:600", **good)
    wait_for(
        lambda: runaway.held() and not (padded.queue() or lucky.queue() or killed.queue()), "the jobs to end"
    )

    found = wait_for(lambda: (answer := pool.answer("report"))["jobs_read"] == 6 and answer, "the history")
    assert found["starts"] == {"total": 7, "recorded": 6}
    ended = {
        name: runs["jobs"] for name, runs in found["starts_without_room"]["ended"].items() if runs["jobs"]
    }
    assert ended == {"succeeded": 2, "lost_to_memory": 1}
    incidents = {
        each.pop("node"): {k: n for k, n in each.items() if n} for each in found["incidents"]["by_node"]
    }
    assert incidents == {"good.test": {"held_by_hawkeye_mem": 1}, "hole.test": {"killed": 1}}
    assert [(user["user"], user["jobs"]) for user in found["requests"]] == [(f"{USER}@test", 2)]
    assert (found["cut_short"], len(found["lending"]["by_kind"])) == (True, 1)
    assert "3 of 6 recorded starts had no room" in pool.hawkeye_mem("report").stdout
    assert "<svg" in pool.hawkeye_mem("report", "--format", "HTML").stdout
    assert "-limit stopped" in json.dumps(pool.answer("report", "-limit", 2))
    assert pool.answer("why", killed.cluster)["answer"] == "unclear"
