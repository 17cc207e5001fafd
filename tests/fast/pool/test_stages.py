"""Which jobs count as one stage, for the ways in which people and tools submit them."""

import hashlib
import uuid

import pytest

from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.stages import by_stage
from tests.support.samples import job_ad

REQUESTS_MIB = {"trim": 4000, "map": 4000, "plot": 1000}
SAMPLES = ("oak", "elm", "ash", "fir", "yew", "box")
DAG = {"JobBatchName": "trees.dag+{run}", "Cmd": "/w/wrapper.sh"}
# Each is a job's attributes. {n} counts all jobs, {i} those of a stage, and {step} the stages.
NAMED = {
    "Snakemake": {"JobBatchName": "{stage}-{i}", "Cmd": "/env/bin/python"},
    "Dask": {"JobBatchName": "{stage}-{i}", "Cmd": "/bin/sh", "JobSubmitFile": "/tmp/tmp{hash}.sh"},
    "Toil": {"ToilJobName": "{stage}", "Cmd": "/bin/sh"},
    "Parsl": {"Cmd": "/bin/bash", "JobSubmitFile": "/w/{run}/parsl.{stage}.block-{i}.17{n}.5.submit"},
    "Pegasus": {**DAG, "DAGNodeName": "j_ID{n}", "Cmd": "/w/j_ID{n}.sh", "pegasus_wf_xformation": "{stage}"},
    "CRAB": {**DAG, "DAGNodeName": "Job{i}", "CRAB_ReqName": "26123{run}_101010:ada_crab_{stage}"},
    "BPS": {**DAG, "DAGNodeName": "{uuid}_{stage}_{n}", "bps_job_label": "{stage}"},
    "a batch name with a hash": {"JobBatchName": "wf_{hash}_{stage}"},
    "a batch name with a size": {"JobBatchName": "size-{step}000", "TotalSubmitProcs": 6},
    "a program for each stage": {"Cmd": "/w/{stage}.sh"},
    "a submit file for each stage": {"Cmd": "/usr/bin/python3", "JobSubmitFile": "step{step}.sub"},
    "a temporary submit file for each job": {"Cmd": "/w/{stage}", "JobSubmitFile": "/tmp/tmp{letters}"},
    "numbered nodes": {**DAG, "DAGNodeName": "{stage}_{i}", "JobSubmitFile": "all.sub"},
    "numbered steps": {**DAG, "DAGNodeName": "step{step}-{i}", "JobSubmitFile": "all.sub"},
    "the number first": {**DAG, "DAGNodeName": "s{i}_{stage}", "JobSubmitFile": "all.sub"},
    "nodes by sample": {**DAG, "DAGNodeName": "{stage}_{sample}", "JobSubmitFile": "{stage}.sub"},
    "nodes by sample and part": {
        **DAG,
        "DAGNodeName": "{stage}_{sample}_{i}",
        "JobSubmitFile": "{stage}.sub",
    },
    "a submit file for any job": {**DAG, "DAGNodeName": "job_{stage}_{i}", "JobSubmitFile": "job.sub"},
    "the sample first": {**DAG, "DAGNodeName": "{sample}.s{step}x", "JobSubmitFile": "sub/s{step}x.sub"},
    "nodes unlike their files": {
        **DAG,
        "DAGNodeName": "{sample}{stage}x",
        "JobSubmitFile": "{stage}_job.sub",
    },
    "nodes by hash": {**DAG, "DAGNodeName": "{hash}", "JobSubmitFile": "{stage}.sub"},
    "a submit file for each node": {**DAG, "DAGNodeName": "{stage}{i}", "JobSubmitFile": "{stage}{i}.sub"},
    "the same, by sample": {
        **DAG,
        "DAGNodeName": "{stage}_{sample}",
        "JobSubmitFile": "{stage}_{sample}.sub",
    },
    "the same, sample first": {
        **DAG,
        "DAGNodeName": "{sample}-{stage}",
        "JobSubmitFile": "{sample}-{stage}.sub",
    },
}
UNNAMED = {
    "Nextflow": {"Cmd": "/w/work/{hash}/.command.run", "JobSubmitFile": ".command.condor"},
    "Galaxy": {"Cmd": "/g/{n}/galaxy_{n}.sh", "JobSubmitFile": "/g/{n}/galaxy_{n}.desc"},
    "Toil with CWL": {"ToilJobName": "CWLJob", "Cmd": "/bin/sh"},
    "Dask's default name": {"JobBatchName": "HTCondorCluster-{i}", "Cmd": "/bin/sh"},
    "one file for nodes by sample": {**DAG, "DAGNodeName": "{sample}_{stage}", "JobSubmitFile": "all.sub"},
}


def grouped(template, runs):
    """For each group that is found, its stage and the true stages of its jobs."""
    truth = {}
    for run in range(runs):
        for step, (stage, request_mib) in enumerate(REQUESTS_MIB.items()):
            for i, sample in enumerate(SAMPLES):
                digest = hashlib.md5(str(len(truth)).encode()).hexdigest()
                words = {"run": run, "step": step, "stage": stage, "i": i, "sample": sample, "n": len(truth)}
                words |= {"hash": digest, "uuid": uuid.UUID(digest)}
                words["letters"] = digest.translate(str.maketrans("0123456789", "ghijklmnop"))
                ad = job_ad(RequestMemory=request_mib, TotalSubmitProcs=1)
                for name, value in template.items():
                    ad[name] = value.format(**words) if isinstance(value, str) else value
                truth[JobRecord(ad)] = stage
    return [(stage, sorted({truth[job] for job in jobs})) for stage, jobs in by_stage(truth).items()]


@pytest.mark.parametrize("runs", [1, 3, 6])
@pytest.mark.parametrize("shape", NAMED)
def test_stages_are_neither_merged_nor_split(shape, runs):
    assert sorted(names for _, names in grouped(NAMED[shape], runs)) == [["map"], ["plot"], ["trim"]]


def test_a_rule_of_snakemakes_stays_one_stage_over_many_runs():
    assert sorted(stage.batch for stage, _ in grouped(NAMED["Snakemake"], 7)) == ["map", "plot", "trim"]


@pytest.mark.parametrize("runs", [1, 6])
@pytest.mark.parametrize("shape", UNNAMED)
def test_without_a_name_jobs_go_by_their_request(shape, runs):
    found = {stage.request_mib: names for stage, names in grouped(UNNAMED[shape], runs)}
    assert found == {4000: ["map", "trim"], 1000: ["plot"]}


def test_small_stages_of_a_dag_keep_their_names():
    ads = [job_ad(DAGNodeName=name, JobBatchName="x.dag+4") for name in ("map_1", "map_2", "merge")]
    stages = by_stage(list(map(JobRecord, ads)))
    assert {stage[1:3]: len(jobs) for stage, jobs in stages.items()} == {
        ("x.dag", "map"): 2,
        ("x.dag", "merge"): 1,
    }


@pytest.mark.parametrize("node", ["align_{sample}_{part}", "{sample}_align_{part}", "{sample}"])
def test_one_submit_file_is_not_split_by_sample(node):
    names = [node.format(sample=sample, part=part) for sample in SAMPLES for part in range(5)]
    ads = [job_ad(DAGNodeName=name, JobBatchName="x.dag+4", JobSubmitFile="align.sub") for name in names]
    assert len(by_stage(list(map(JobRecord, ads)))) == 1


def test_single_nodes_with_files_of_their_own_stay_apart_over_many_runs():
    nodes = [(name, run) for name in ("merge_all", "plot_all") for run in range(5)]
    ads = [job_ad(DAGNodeName=n, JobBatchName=f"x.dag+{run}", JobSubmitFile=f"{n}.sub") for n, run in nodes]
    assert [stage.name for stage in by_stage(list(map(JobRecord, ads)))] == ["merge_all", "plot_all"]
