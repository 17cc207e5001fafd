"""The model, on queues whose answer is known."""

import pytest

from hawkeye_mem.settings import read_settings
from hawkeye_mem.simulation.jobs import job_from
from hawkeye_mem.simulation.machine import Machine, Owner
from hawkeye_mem.simulation.outcome import compare, one_nodes_share
from hawkeye_mem.simulation.policies import POLICIES
from tests.support import workloads

SETTINGS = read_settings({"POLLING_INTERVAL": "1"})

NODE = Machine(62 * 1024, 64)


def outcomes(jobs, *names, machine=NODE):
    return compare(jobs, machine, {name: POLICIES[name] for name in names}, SETTINGS)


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


def test_a_job_over_its_request_fails_under_every_policy():
    jobs = [job_from("", 1, 1000, 10, [500, 1500]), job_from("", 1, 1000, 10, [500, 900])]
    assert {(each.failed, each.finished) for each in outcomes(jobs, *POLICIES).values()} == {(1, 1)}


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
