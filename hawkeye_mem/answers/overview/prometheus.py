"""The pool in Prometheus's text format, for a textfile collector: gauges, with no timestamps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from hawkeye_mem.answers.overview.totals import Overview
from hawkeye_mem.base.text import printable
from hawkeye_mem.pool.machines import MODES, State

_MIB = 1024 * 1024
Series = Iterable[tuple[Mapping[str, str], "float | None"]]


def metrics(overview: Overview) -> Iterator[str]:
    def per_machine(field: str, scale: int = 1) -> Series:
        values = ((machine.name, getattr(machine, field)) for machine in overview.machines)
        return (({"machine": name}, value * scale) for name, value in values if value is not None)

    def by(label: str, counts: Mapping[str, int]) -> Series:
        return (({label: key}, count) for key, count in counts.items())

    states = (
        ({"machine": m.name, "state": m.state.value, "version": m.version or ""}, 1)
        for m in overview.machines
    )
    reporting = [m for m in overview.machines if m.state in (State.OPEN, State.STARVED)]
    starved = (({"machine": m.name}, m.state is State.STARVED) for m in reporting)
    lost = (({"machine": m.name}, bool(m.lost_policy)) for m in overview.machines if m.version)
    faulty = (
        ({"machine": m.name}, bool(m.faults)) for m in overview.machines if m.state is not State.NO_PLUGIN
    )
    modes = (
        ({"machine": m.name, "mode": mode}, 1) for m in overview.machines for mode in MODES if mode in m.modes
    )
    holes = (({"machine": hole.machine}, hole.fast_failures) for hole in overview.black_holes or ())
    for name, meaning, series in (
        ("machine_info", "The machine's state and plugin version.", states),
        ("starved", "1 while the machine is starved.", starved),
        ("available_bytes", "What a new process can get.", per_machine("available_mib", _MIB)),
        ("best_offer_bytes", "The largest offer of a free slot.", per_machine("best_offer_mib", _MIB)),
        ("jobs_bytes", "Memory of all jobs.", per_machine("jobs_mib", _MIB)),
        ("desktop_bytes", "Memory of people's own programs.", per_machine("desktop_mib", _MIB)),
        ("desktop_in_use", "1 while someone uses the desktop.", per_machine("desktop_in_use")),
        ("swap_pressure_ratio", "Swap traffic as a share of thrashing.", per_machine("swap_pressure")),
        ("lent_bytes", "Requested by running jobs, and offered again.", per_machine("lent_mib", _MIB)),
        ("evictions", "Jobs evicted since the startd started.", per_machine("evictions")),
        ("policy_lost", "1 while a policy that is switched on does not work.", lost),
        ("fault", "1 while anything is wrong with the plugin on the machine.", faulty),
        ("machines_with_faults", "Machines on which it is.", [({}, len(overview.with_faults))]),
        ("mode", "1 for each of enforce, evict and lend that the machine does.", modes),
        ("machines", "Machines in each state.", by("state", overview.machines_by_state)),
        ("idle_cores", "Cores of unclaimed slots.", [({}, overview.idle_cores)]),
        (
            "held_back_cores",
            "Idle cores whose memory is not on offer.",
            by("reason", overview.held_back_cores),
        ),
        (
            "jobs_far_over_request",
            "Running jobs far over their slot's memory.",
            [({}, len(overview.overuse))],
        ),
        ("black_hole_fast_failures", "Recent fast failures on a suspected black hole.", holes),
    ):
        yield f"# HELP hawkeye_mem_{name} {meaning}"
        yield f"# TYPE hawkeye_mem_{name} gauge"
        # Cleaning can make two names alike, and a repeated series spoils the whole file.
        for labels, value in {_labels(labels): value for labels, value in series}.items():
            yield f"hawkeye_mem_{name}{labels} {(value or 0) + 0}"


def health(is_up: bool, now_s: float) -> Iterator[str]:
    """All that there is while the collector is down, so that no old value outlives it."""
    for name, meaning, value in (
        ("up", "1 if the collector answered.", int(is_up)),
        ("last_run_timestamp_seconds", "When these metrics were made.", int(now_s)),
    ):
        yield f"# HELP hawkeye_mem_{name} {meaning}"
        yield f"# TYPE hawkeye_mem_{name} gauge"
        yield f"hawkeye_mem_{name} {value}"


def _labels(labels: Mapping[str, str]) -> str:
    pairs = (f'{name}="{printable(value).translate(_ESCAPES)}"' for name, value in labels.items())
    return "{" + ",".join(pairs) + "}" if labels else ""


_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"'})
