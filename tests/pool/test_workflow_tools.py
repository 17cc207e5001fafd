"""The manual's lines for Snakemake and Dask, with the real tools."""

import os
import re
import shlex

import pytest

from tests.support.pool import HOG, USER, htcondor_version, partitionable
from tests.support.project import PROJECT
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif("TEST_BED" not in os.environ, reason="the tools are in the bed's roots")
PYTHON = "/opt/workflow-tools/bin/python"
SITE = {**partitionable(), "HAWKEYE_MEM_HOLD_FACTOR": 1, "POLLING_INTERVAL": 1, "PERIODIC_EXPR_INTERVAL": 2}
SNAKEFILE = """
rule fit:
    output: "fitted"
{resources}    shell: "{hog} take:350 sleep:8 && touch {{output}}"
"""
DASK = """
import subprocess
from dask.distributed import Client
from dask_jobqueue import HTCondorCluster

local = dict(host="127.0.0.1", dashboard_address=None)
with HTCondorCluster(
    name="fit", cores=1, memory="512 MiB", disk="1 MB", nanny=False, scheduler_options=local,
    worker_extra_args=["--no-dashboard", "--host", "127.0.0.1"], job_script_prologue=["export PATH=/usr/bin"],
    {directives}
) as cluster:
    cluster.scale(1)
    print(Client(cluster).submit(subprocess.call, ["{hog}", "take:600", "sleep:8"]).result())
"""


def block(start):
    return re.search(rf"```\w*\n({start}.*?)```", (PROJECT / "docs/users.md").read_text(), re.DOTALL)[1]


def run_tool(pool, *arguments):
    home = {"HOME": str(pool.folder / "jobs")}
    return pool.run(PYTHON, *arguments, user=USER, environment=home, check=False, within_s=400)


def assert_asked_for_room(pool):
    assert (
        "TARGET.AvailMemPerSlot >= RequestMemory"
        in pool.run("condor_history", "-af:r", "Requirements").stdout
    )


def test_bindings_that_are_too_new_are_named_with_the_line_to_type(start_pool):
    if htcondor_version() >= (24,):
        pytest.skip("the tools' bindings work with this HTCondor")
    pool = start_pool(SITE)
    wait_for((pool.folder / "spool/.schedd_address").exists, "the schedd")
    wheel = {"PYTHONPATH": str(next(PROJECT.glob("*.whl")))}
    for command in ("why", "pool"):
        result = pool.run(PYTHON, "-m", "hawkeye_mem", command, user=USER, environment=wheel, check=False)
        assert result.returncode == 1
        assert result.stderr.endswith(f"Type: {PYTHON} -m pip install 'htcondor<24'\n")


def test_snakemake_asks_for_room_and_retries_with_more(start_pool):
    if htcondor_version() < (24,):
        pytest.skip("Snakemake's bindings cannot authenticate to this HTCondor")
    pool = start_pool(SITE)
    folder = pool.folder / "jobs"
    (folder / "Snakefile").write_text(SNAKEFILE.format(resources=block("    resources:"), hog=HOG))
    command = ["-m", *shlex.split(block("snakemake ")), "--seconds-between-status-checks", 1]
    command += ["--default-resources", "getenv=True"]
    result = run_tool(pool, *command)
    assert result.returncode == 0, [path.read_text() for path in folder.glob(".snakemake/htcondor/**/*.err")]

    assert (folder / "fitted").exists()
    assert (
        wait_for(lambda: pool.run("condor_history", "-af", "RequestMemory").stdout, "the history") == "512\n"
    )
    assert_asked_for_room(pool)
    (stage,) = pool.answer("advise")["batches"]
    assert (stage["batch"], stage["jobs"], stage["lower_bounds"]) == ("fit", 2, 1)


def test_a_dask_worker_asks_for_room_and_comes_back_with_more(start_pool):
    pool = start_pool(SITE)
    script = DASK.format(directives=block("job_extra_directives"), hog=HOG)
    result = run_tool(pool, "-c", script)
    assert (result.returncode, result.stdout) == (0, "0\n"), result.stderr

    wait_for(lambda: pool.run("condor_history", "-af", "ProcId").stdout, "the history")
    assert_asked_for_room(pool)
    why = pool.answer("why", 1)
    assert (why["status"], why["request_mib"], why["answer"]) == ("removed", 1024, "ended")
    assert [stage["batch"] for stage in pool.answer("advise")["batches"]] == ["fit"]
