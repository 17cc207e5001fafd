"""The pool in Prometheus's text format, for a textfile collector: gauges, with no timestamps."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping

from hawkeye_mem.answers.overview.totals import Overview
from hawkeye_mem.base.text import printable
from hawkeye_mem.pool.machines import REPORTING, State

_MIB = 1024 * 1024
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"'})
_MEANINGS = {
    "up": "1 if the collector answered.",
    "last_run_timestamp_seconds": "When these metrics were made.",
    "machine_info": "The machine's state and plugin version.",
    "starved": "1 while the machine is starved.",
    "available_bytes": "What a new process can get.",
    "best_offer_bytes": "The largest offer of a free slot.",
    "jobs_bytes": "Memory of all jobs.",
    "desktop_bytes": "Memory of people's own programs.",
    "desktop_in_use": "1 while someone uses the desktop.",
    "swap_pressure_ratio": "Swap traffic as a share of thrashing.",
    "lent_bytes": "Requested by running jobs, and offered again.",
    "evictions": "Jobs evicted since the startd started.",
    "policy_lost": "1 while a policy that is switched on does not work.",
    "fault": "1 while anything is wrong with the plugin on the machine.",
    "machines_with_faults": "Machines on which it is.",
    "mode": "1 for each of enforce, evict and lend that the machine does.",
    "machines": "Machines in each state.",
    "idle_cores": "Cores of unclaimed slots.",
    "held_back_cores": "Idle cores whose memory is not on offer.",
    "jobs_far_over_request": "Running jobs far over their slot's memory.",
    "black_hole_fast_failures": "Recent fast failures on a suspected black hole.",
}


def metrics(overview: Overview | None, now_s: float) -> Iterator[str]:
    """With no overview the collector is down, and no old value may outlive it."""
    # By their labels, since cleaning can make two names alike, and a repeated series spoils the whole file.
    series: dict[str, dict[str, float]] = collections.defaultdict(dict)
    for name, labels, value in _samples(overview, now_s):
        if value is not None:
            series[name][_labels(labels)] = value
    for name, values in series.items():
        yield f"# HELP hawkeye_mem_{name} {_MEANINGS[name]}"
        yield f"# TYPE hawkeye_mem_{name} gauge"
        yield from (f"hawkeye_mem_{name}{labels} {value + 0}" for labels, value in values.items())


def _samples(overview: Overview | None, now_s: float) -> Iterator[tuple[str, dict[str, str], float | None]]:
    yield "up", {}, overview is not None
    yield "last_run_timestamp_seconds", {}, int(now_s)
    if overview is None:
        return
    for machine in overview.machines:
        own = {"machine": machine.name}
        yield "machine_info", {**own, "state": machine.state.value, "version": machine.version or ""}, 1
        yield "starved", own, machine.state is State.STARVED if machine.state in REPORTING else None
        yield "available_bytes", own, machine.available_mib and machine.available_mib * _MIB
        yield "best_offer_bytes", own, machine.best_offer_mib and machine.best_offer_mib * _MIB
        yield "jobs_bytes", own, machine.jobs_mib and machine.jobs_mib * _MIB
        yield "desktop_bytes", own, machine.desktop_mib and machine.desktop_mib * _MIB
        yield "lent_bytes", own, machine.lent_mib and machine.lent_mib * _MIB
        yield "desktop_in_use", own, machine.desktop_in_use
        yield "swap_pressure_ratio", own, machine.swap_pressure
        yield "evictions", own, machine.evictions
        yield "policy_lost", own, bool(machine.lost_policy) if machine.version else None
        yield "fault", own, None if machine.state is State.NO_PLUGIN else bool(machine.faults)
        yield from (("mode", {**own, "mode": mode}, 1) for mode in machine.modes)
    yield "machines_with_faults", {}, overview.with_faults
    yield from (("machines", {"state": state}, count) for state, count in overview.by_state.items())
    yield "idle_cores", {}, overview.idle_cores
    for reason, cores in overview.held_back_cores.items():
        yield "held_back_cores", {"reason": reason}, cores
    yield "jobs_far_over_request", {}, len(overview.overuse)
    for hole in overview.black_holes or ():
        yield "black_hole_fast_failures", {"machine": hole.machine}, hole.failures


def _labels(labels: Mapping[str, str]) -> str:
    pairs = (f'{name}="{printable(value).translate(_ESCAPES)}"' for name, value in labels.items())
    return "{" + ",".join(pairs) + "}" if labels else ""
