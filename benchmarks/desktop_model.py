"""The desktop workload of outcome.py, in the model."""

from benchmarks import workload
from benchmarks.workload import DURATION_S, JOB_OVERHEAD_MIB, OWNER, Span
from hawkeye_mem.settings import read_settings
from hawkeye_mem.simulation.jobs import job_from
from hawkeye_mem.simulation.machine import Machine, Owner
from hawkeye_mem.simulation.policies import POLICIES
from hawkeye_mem.simulation.run import End, Simulation

RAM_MIB, CAPACITY_MIB, NEGOTIATION_S = 1970, 1780, 6  # as in the guest
AT_ONCE_MIB_PER_S = 200  # about the rate at which the guest hands out pages


def owner_steps(mib_per_s):
    def held_mib(at_s):
        spans = (span for span in OWNER if span.start_s <= at_s < span.end_s)
        return sum(
            min(span.mib, mib_per_s * (at_s - span.start_s + 1)) if span.start_s else span.mib
            for span in spans
        )

    return [Owner(at_s, held_mib(at_s)) for at_s in range(DURATION_S) if held_mib(at_s) != held_mib(at_s - 1)]


def modelled(job):
    taken_mib = (min(job.mib, AT_ONCE_MIB_PER_S * (second + 1)) for second in range(job.run_s))
    return job_from("desktop", 1, job.mib, 1, [*[JOB_OVERHEAD_MIB] * job.late_s, *taken_mib])


def run(layout, policy, seed, owner_mib_per_s):
    jobs, steps = workload.queue(150, 30, 90, seed), owner_steps(owner_mib_per_s)
    slots = workload.CORES if layout == "static" else 0
    machine = Machine(RAM_MIB, workload.CORES, slots, RAM_MIB - CAPACITY_MIB, lambda: steps, NEGOTIATION_S)
    settings = read_settings({"POLLING_INTERVAL": "1"})
    runs = Simulation(list(map(modelled, jobs)), machine, POLICIES[policy], settings).run(DURATION_S)
    kept = [
        Span(run.queued.job.request_mib, run.start_s, run.end_s)
        for run in runs
        if run.end in (End.FINISHED, End.RUNNING)
    ]
    perfect = workload.perfect_runs(jobs, OWNER, CAPACITY_MIB, DURATION_S)
    return {
        "throughput %": 100
        * workload.work_mib_s(kept, DURATION_S)
        / workload.work_mib_s(perfect, DURATION_S),
        "killed": sum(run.end is End.KILLED for run in runs),
        "evicted": sum(run.end is End.EVICTED for run in runs),
    }
