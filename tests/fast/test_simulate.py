"""The model, on queues whose answer is known, and `hawkeye-mem simulate`."""

import gzip
import json

import pytest

from hawkeye_mem.settings import read_settings
from hawkeye_mem.simulation.jobs import job_from
from hawkeye_mem.simulation.machine import Machine, Owner
from hawkeye_mem.simulation.outcome import compare, one_nodes_share
from hawkeye_mem.simulation.policies import POLICIES
from tests.support import workloads

SETTINGS = read_settings({"POLLING_INTERVAL": "1"})
NODE = Machine(62 * 1024, 64)
SMALL = ("--memory", "9G", "--cores", "8")


def outcomes(jobs, *names, machine=NODE):
    return compare(jobs, machine, {name: POLICIES[name] for name in names}, SETTINGS)


def line(**fields):
    return json.dumps(
        {"batch": "fit", "cpus": 1, "request_mib": 4096, "step_s": 60, "use_mib": [200] * 10, **fields}
    )


@pytest.fixture
def trace(tmp_path):
    def write(*lines):
        path = tmp_path / "trace.jsonl"
        path.write_text("\n".join(lines))
        return path

    return write


def test_a_curve_keeps_its_peak_and_drops_its_noise():
    job = job_from("", 1, 1000, 2, [100, 101, 99, 104, 500, 503, 100])
    assert (job.run_s, dict(zip(job.times_s, job.uses_mib))) == (
        14,
        {1: 100, 8: 302, 9: 500, 11: 503, 12: 302, 13: 100},
    )


def test_twice_the_memory_does_twice_the_work_until_the_jobs_use_it():
    idle, full = ([job_from("", 1, 4096, 100, [mib] * 10)] * 200 for mib in (1000, 4000))
    machine = Machine(17 * 1024, 64)
    assert outcomes(idle, "fixed-2x", machine=machine)["fixed-2x"].throughput == pytest.approx(2, abs=0.02)
    assert outcomes(full, "fixed-2x", machine=machine)["fixed-2x"].failed > 100


@pytest.mark.parametrize("static_slots", [0, 16], ids=["partitionable", "static"])
def test_padded_requests_give_more_work_than_twice_the_memory_and_no_kill(static_slots):
    jobs = [job for job in workloads.padded(1, 240) if not static_slots or job.request_mib <= 2048]
    machine = Machine(32 * 1024, 64, static_slots) if static_slots else Machine(32 * 1024, 64)
    found = outcomes(jobs, "overcommit", "fixed-2x", machine=machine)
    assert (found["overcommit"].failed, found["overcommit"].never_started) == (0, 0)
    assert found["overcommit"].throughput >= 0.95 * found["fixed-2x"].throughput
    assert found["overcommit"].wasted_share <= 0.02


def test_late_peaks_kill_under_twice_the_memory_and_only_evict_under_ours():
    found = outcomes(workloads.late_peaks(1, 60), "overcommit", "fixed-2x")
    assert (found["overcommit"].failed, found["overcommit"].finished) == (0, 60)
    assert min(found["fixed-2x"].failed, found["overcommit"].evicted) > 0


def test_honest_requests_cost_little_and_are_never_evicted():
    ours = outcomes(workloads.honest(1, 150), "overcommit")["overcommit"]
    assert (ours.failed, ours.evicted, ours.throughput >= 0.95) == (0, 0, True)


@pytest.mark.parametrize("static_slots", [0, 4], ids=["partitionable", "static"])
def test_an_owner_who_grows_kills_a_job_unless_we_evict(static_slots):
    visit = [*(Owner(100 + second, 25 * second) for second in range(200)), Owner(900, 0)]
    machine = Machine(9000, 4, static_slots, owner=lambda: visit)
    found = outcomes([job_from("", 1, 2000, 60, [1950] * 10)] * 8, "enforce", "evict", machine=machine)
    assert min(found["stock"].failed, found["enforce"].failed, found["evict"].evicted) > 0
    assert (found["evict"].failed, found["evict"].finished) == (0, 8)


def test_jobs_of_seconds_gain_too():
    assert outcomes(workloads.seconds_long(1, 1500), "overcommit")["overcommit"].throughput >= 1.4


def test_where_cores_are_the_limit_each_claim_runs_on_as_under_stock():
    """The core that no job can use leaves the partitionable slot free, and it once took all the spare."""
    jobs, machine = [job_from("", 2, 1024, 5, [20])] * 200, Machine(22 * 1024, 9)
    assert outcomes(jobs, "overcommit", machine=machine)["overcommit"].throughput == 1


def test_runs_that_crashed_at_once_cost_their_siblings_nothing():
    crashed, whole = job_from("", 1, 4096, 8, [10]), job_from("", 1, 4096, 2, [3900] * 300)
    ours = outcomes([crashed] * 400 + [whole] * 60, "overcommit")["overcommit"]
    assert (ours.failed, ours.evicted) == (0, 0)


def test_a_node_of_a_pool_gets_its_share_of_one_run_after_another():
    assert "".join(one_nodes_share("aaabbbc", nodes=1)) == "aaabbbc"
    assert "".join(one_nodes_share("aaabbbc", nodes=3)) == "abcabab"


def test_the_defaults_are_htcondors_timers(cli, trace):
    def seconds(*options):
        path = trace(line(), *[line(request_mib=8000)] * 5)
        output = cli("simulate", path, *SMALL, "--policy", "stock", "--json", *options)[1]
        return json.loads(output)["policies"]["stock"]["seconds"]

    assert seconds() == seconds("--set", "NEGOTIATOR_INTERVAL=60", "--set", "CLAIM_WORKLIFE=20min")
    assert seconds("--set", "NEGOTIATOR_INTERVAL=10") < seconds()
    assert seconds("--set", "CLAIM_WORKLIFE=1h") < seconds()


def test_a_job_over_its_request_fails_under_every_policy():
    jobs = [job_from("", 1, 1000, 10, [500, 1500]), job_from("", 1, 1000, 10, [500, 900])]
    assert {(each.failed, each.finished) for each in outcomes(jobs, *POLICIES).values()} == {(1, 1)}


def test_the_json_has_each_policy_and_is_the_same_each_time(cli, trace):
    arguments = ("simulate", trace(*[line()] * 40), *SMALL, "--owner", "2 gb", "--format", " JSON")
    status, output, complaints = cli(*arguments)
    policies = json.loads(output)["policies"]
    assert (status, complaints, cli(*arguments)[1]) == (0, "", output)
    assert {"stock", "fixed-2x", "script", "enforce", "evict", "overcommit"} <= set(policies)
    assert all({"throughput", "failed", "evicted", "wasted_share"} <= set(each) for each in policies.values())
    assert policies["stock"]["throughput"] == 1 < 2 < policies["overcommit"]["throughput"]


def test_a_knob_changes_the_answer_however_it_is_typed(cli, trace):
    def work(*knobs):
        output = cli(
            "simulate", trace(*[line()] * 20), *SMALL, "--policy", "Enforce", "--format", "json", *knobs
        )[1]
        return json.loads(output)["policies"]["enforce"]["throughput"]

    assert work("--set", "HAWKEYE_MEM_RESERVE=2G") == work("--set", " reserve = 2 gib") < 0.6 < work()


def test_a_compressed_trace_with_crlf_and_blank_lines_reads_the_same(cli, trace, tmp_path):
    (tmp_path / "t.jsonl.GZ").write_bytes(gzip.compress(("\ufeff" + f"{line()}\r\n\r\n" * 3).encode()))
    assert cli("simulate", tmp_path / "t.jsonl.GZ", *SMALL) == cli("simulate", trace(*[line()] * 3), *SMALL)


def test_jobs_that_can_never_start_are_counted_and_hang_nothing(cli, trace):
    large = [line(request_mib=9999), line(cpus=9), *[line(request_mib=9216)] * 30]
    assert "never room" not in cli("simulate", trace(*large), *SMALL, "--policy", "enforce")[1]
    status, output, _ = cli("simulate", trace(*large, line()), *SMALL, "--set", "RESERVE=20%")
    assert status == 0
    assert "Left out: 2 jobs that can never fit" in output
    assert "Under enforce, there is never room for 30 jobs" in output
    assert max(map(len, output.splitlines())) <= 80
    assert cli("simulate", trace(line(cpus=9)), *SMALL)[0] == 0


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "one job"),
        (line(use_mib=[]), "use_mib"),
        (line(use_mib=[1, "2"]), "use_mib"),
        (line(use_mib=[float("nan")]), "use_mib"),
        (line(request_mib=None), "request_mib"),
        (line(step_s=0), "step_s"),
        (line(step_s=3e7), "over a year"),
        (line(cpus=True), "cpus"),
        (line(format=2), "format 1 only"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_line_is_named_by_its_number(cli, trace, bad, cause):
    status, output, complaint = cli("simulate", trace(line(), "", bad), *SMALL)
    assert (status, output, "line 3: " in complaint, cause in complaint) == (1, "", True, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--memory", "62"], "a bare number is MB"),
        (["--memory", "1,5G"], "ambiguous"),
        (["--cores", "0"], "expected 1 to"),
        (["--set", "RESERVE=lots"], "expected a size"),
        (["--set", "EVICT=true"], "--policy picks"),
        (["--set", "MEMORY=half"], "a multiple of RAM"),
        (["--policy", "best"], "choose from stock"),
        (["--static-slots", "9"], "as many cores"),
        (["--owner", "9G"], "less than"),
    ],
)
def test_a_bad_option_gets_its_cause(cli, trace, arguments, cause):
    status, output, complaint = cli("simulate", trace(line()), *SMALL, *arguments)
    assert (bool(status), output, cause in complaint) == (True, "", True)


def test_with_swap_late_peaks_cost_pauses_and_no_run():
    machine = Machine(16 * 1024, 16, swap_mib=16 * 1024)
    found = outcomes(workloads.late_peaks(7, 30, 4096), "fixed-2x", "overcommit", "pause", machine=machine)
    pause = found["pause"]
    assert (pause.finished, pause.evicted, pause.waited_share > 0) == (30, 0, True)
    assert pause.throughput > found["overcommit"].throughput
    assert found["fixed-2x"].failed > 0


def test_a_slower_disk_makes_jobs_wait_longer():
    def waited(mib_per_s):
        machine = Machine(16 * 1024, 16, swap_mib=16 * 1024, swap_mib_per_s=mib_per_s)
        return outcomes(workloads.late_peaks(7, 16, 4096), "pause", machine=machine)["pause"].waited_share

    assert waited(20) > waited(1000) > 0


def test_swap_adds_the_policy_pause(cli, trace):
    arguments = ("simulate", trace(line()), *SMALL)
    assert "pause" not in json.loads(cli(*arguments, "--json")[1])["policies"]
    assert "with 9,216 MB of swap at 25 MB/s" in " ".join(
        cli(*arguments, "--swap", "9 gb", "--swap-speed", 25)[1].split()
    )
    status, _, complaint = cli(*arguments, "--policy", "pause")
    assert (status, "give --swap" in complaint) == (1, True)
