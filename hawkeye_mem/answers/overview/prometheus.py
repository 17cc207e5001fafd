"""The pool's metrics."""

from __future__ import annotations

from collections.abc import Iterator

from hawkeye_mem.answers.gauges import Gauge, as_text
from hawkeye_mem.answers.overview.totals import Overview
from hawkeye_mem.pool.machines import REPORTING, MachineState, MachineStatus


def metrics(overview: Overview | None, now_s: float) -> Iterator[str]:
    """The lines of the metrics. With no overview, they say only that the collector is down."""
    return as_text(_of_the_pool(overview, now_s))


def _of_the_pool(overview: Overview | None, now_s: float) -> Iterator[Gauge]:
    yield "up", "1 if the collector answered.", overview is not None, {}
    yield "last_run_timestamp_seconds", "When these metrics were made.", int(now_s), {}
    if overview is None:
        return
    for machine in overview.machines:
        yield from _of_a_machine(machine, now_s)
    yield "machines_with_faults", "Machines with a fault of the plugin's.", overview.with_faults, {}
    for state, count in overview.by_state.items():
        yield "machines", "Machines in each state.", count, {"state": state}
    yield "idle_cores", "Cores of unclaimed slots.", overview.idle_cores, {}
    for reason, cores in overview.held_back_cores.items():
        yield "held_back_cores", "Idle cores that lack room.", cores, {"reason": reason}
    yield "jobs_far_over_request", "Running jobs far over their slot's memory.", len(overview.overuse), {}
    if overview.schedd is None:
        return
    meaning = "Idle jobs that stock would start, and for which no node could offer room."
    yield "oversized_jobs", meaning, overview.schedd.oversized_jobs, {}
    meaning = "Jobs in the queue or of the last day that the access point has retried."
    yield "retried_jobs", meaning, overview.schedd.retried_jobs, {}
    for hole in overview.schedd.black_holes:
        yield "black_hole_fast_failures", "Recent fast failures.", hole.failures, {"machine": hole.machine}


def _of_a_machine(machine: MachineStatus, now_s: float) -> Iterator[Gauge]:
    own = {"machine": machine.name}
    info = {**own, "state": machine.state.value, "version": machine.version or ""}
    yield "machine_info", "The machine's state and plugin version.", 1, info
    if machine.state in REPORTING:
        yield "starved", "1 while the machine is starved.", machine.state is MachineState.STARVED, own
    yield "available_bytes", "What a new process can get.", _bytes(machine.available_mib), own
    yield "best_offer_bytes", "The room on the best free slot.", _bytes(machine.best_offer_mib), own
    yield "jobs_bytes", "Memory of all jobs.", _bytes(machine.jobs_mib), own
    yield "desktop_bytes", "Memory of people's own programs.", _bytes(machine.desktop_mib), own
    yield "lent_bytes", "Requested by running jobs, and lent to others.", _bytes(machine.lent_mib), own
    yield "desktop_in_use", "1 while someone uses the desktop.", machine.desktop_in_use, own
    yield "swap_pressure_ratio", "Swap traffic as a share of thrashing.", machine.swap_pressure, own
    yield "evictions", "Jobs evicted since the startd started.", machine.evictions, own
    yield "paused_jobs", "Jobs that wait in swap for memory.", machine.paused_jobs, own
    if machine.paused_jobs is not None:
        longest_s = max(0, int(now_s) - (machine.paused_since_s or int(now_s)))
        yield (
            "longest_pause_seconds",
            "How long the longest of the present pauses has lasted.",
            longest_s,
            own,
        )
    meaning = "Run on memory that stock would not have given, since the startd started."
    yield "gained_core_hours", meaning, machine.gained_core_hours, own
    for cause, hours in (("evicted", machine.evicted_core_hours), ("paused", machine.paused_core_hours)):
        yield "lost_core_hours", "In evicted runs and in pauses.", hours, {**own, "cause": cause}
    if machine.version or machine.lost_policy:
        yield "policy_lost", "1 while a policy is on and does not work.", bool(machine.lost_policy), own
    if machine.state is not MachineState.NO_PLUGIN or machine.faults:
        meaning = "1 in a peaceful shutdown in which the claims pass the stock memory."
        yield "unprotected", meaning, machine.unprotected, own
        yield "fault", "1 while anything is wrong with the plugin on the machine.", bool(machine.faults), own
    for mode in machine.modes:
        yield "mode", "1 for each of enforce, evict, lend and pause that it does.", 1, {**own, "mode": mode}


def _bytes(mib: int | None) -> int | None:
    return None if mib is None else mib * 1024 * 1024
