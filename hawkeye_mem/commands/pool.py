"""`hawkeye-mem pool`: where memory is short."""

from __future__ import annotations

import argparse
import collections
import json
import shutil
import sys
import time
from collections.abc import Iterator, Sequence

from hawkeye_mem.answers.overview import prometheus
from hawkeye_mem.answers.overview.black_holes import Suspect
from hawkeye_mem.answers.overview.totals import Overview, read_schedd_totals
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import counted, duration, printable
from hawkeye_mem.commands.output import printing_to
from hawkeye_mem.commands.terminal import bar_cells, figure, paint, table, wrapped
from hawkeye_mem.pool import machines, selection
from hawkeye_mem.pool.collector import Collector
from hawkeye_mem.pool.machines import UNPROTECTED, MachineState, MachineStatus
from hawkeye_mem.pool.schedd import Schedd

_BAR_CELLS = 10
_MOST_LISTED = 20
_SILENT = {
    MachineState.STALE: "Stale",
    MachineState.UNREADABLE: "With missing or wrongly typed attributes",
    MachineState.NO_PLUGIN: "Without the plugin",
}
_COLOURS = {
    MachineState.STARVED: "red",
    MachineState.STALE: "yellow",
    MachineState.UNREADABLE: "yellow",
    MachineState.NO_PLUGIN: "dim",
}


def run(options: argparse.Namespace) -> int:
    try:
        overview, history_note = _gather(options)
    except Failure:
        if options.format == "prometheus":  # no old value may outlive the collector
            with printing_to(options.output):
                print("\n".join(prometheus.metrics(None, time.time())))
        raise
    with printing_to(options.output):
        if options.format == "json":
            print(json.dumps(_as_json(overview, history_note)))
        elif options.format == "prometheus":
            print("\n".join(prometheus.metrics(overview, time.time())))
        else:
            print("\n".join(_text(overview, history_note, time.time())))
    return 0


def _gather(options: argparse.Namespace) -> tuple[Overview, str]:
    """The overview, and what history it is from or why there is none."""
    constraint, collector = selection.checked(options.constraint), Collector(options.pool)
    found = machines.read_machines(collector, constraint)
    overuse = machines.read_overuse(collector, constraint)
    try:
        schedd = Schedd(options.pool, options.name)
        totals = read_schedd_totals(schedd, options.pool, found, options.limit, time.time())
    except Failure as failure:
        if options.name:
            raise
        return Overview(found, overuse, None), str(failure)  # a central manager has no schedd
    if options.constraint:
        shown = {machine.name for machine in found}
        totals = totals._replace(black_holes=[hole for hole in totals.black_holes if hole.machine in shown])
    return Overview(found, overuse, totals), f"at most the newest {options.limit:,} jobs of the last 24 hours"


def _as_json(overview: Overview, history_note: str) -> dict[str, object]:
    schedd = overview.schedd
    return {
        "machines": [{**vars(machine), "state": machine.state.value} for machine in overview.machines],
        "totals": {
            "machines": overview.by_state,
            "with_faults": overview.with_faults,
            "modes": overview.by_mode,
            "idle_cores": overview.idle_cores,
            "held_back_cores": overview.held_back_cores,
            "lent_mib": overview.lent_mib,
            "evictions": overview.evictions,
            "paused_jobs": overview.paused_jobs,
            "gained_core_hours": overview.gained_core_hours,
            "lost_core_hours": overview.lost_core_hours,
            "oversized_jobs": schedd and schedd.oversized_jobs,
            "retried_jobs": schedd and schedd.retried_jobs,
        },
        "usual_version": overview.usual_version,
        "on_another_version": [machine.name for machine in overview.on_another_version],
        "far_over_request": list(map(vars, overview.overuse)),
        "black_holes": schedd and list(map(_hole_as_json, schedd.black_holes)),
        "history": history_note,
    }


def _hole_as_json(hole: Suspect) -> dict[str, object]:
    return {
        "machine": hole.machine,
        "runs": hole.runs,
        "fast_failures": hole.failures,
        "peer_failure_share": round(hole.expected_failures / hole.runs, 3),
        "recorded": hole.recorded,
        "short_of_memory": hole.short_of_memory,
    }


def _text(overview: Overview, history_note: str, now_s: float) -> Iterator[str]:
    if not overview.machines:
        yield "The collector lists no machine that matches."
        return
    yield from _rows(overview.machines, now_s)
    yield "\nMemory: J jobs, D desktop, # other use, . available. Sizes are in MB."
    yield "Does: E enforces, V evicts, L lends, P pauses. A ! marks a fault, listed below.\n"
    states = ", ".join(f"{n:,} {_words(state)}" for state, n in overview.by_state.items() if n)
    yield wrapped(f"{counted(len(overview.machines), 'machine')}: {states}.")
    modes = overview.by_mode
    yield "Enforcing: {enforce:,}. Evicting: {evict:,}. Lending: {lend:,}. Pausing: {pause:,}.".format_map(
        modes
    )
    held = overview.held_back_cores
    reasons = ", ".join(f"{cores:,} {_words(reason)}" for reason, cores in held.items() if cores)
    idle = f"{counted(overview.idle_cores, 'idle core')}, {sum(held.values()):,} of them held back"
    yield wrapped(f"{idle} from jobs that ask for room{': ' if reasons else ''}{reasons}.")
    if overview.lent_mib or overview.evictions:
        evicted = f"{counted(overview.evictions, 'job')} evicted since the startds started"
        yield wrapped(f"{overview.lent_mib:,} MB is lent, and {evicted}.")
    if overview.gained_core_hours or overview.lost_core_hours:
        gained, lost = overview.gained_core_hours, overview.lost_core_hours
        yield wrapped(
            f"Since then, {gained:,.1f} core-hours ran on lent memory, and evictions and pauses cost "
            f"{lost:,.1f}. Neither counts jobs that stock HTCondor would have started and we kept waiting."
        )
    for machine in [each for each in overview.machines if each.paused_jobs][:_MOST_LISTED]:
        longest = duration(now_s - (machine.paused_since_s or now_s))
        yield wrapped(f"{machine.name}, for {longest}: {machine.reason}", rest="  ")

    if overview.with_faults:
        yield f"\n{counted(overview.with_faults, 'machine')} with a fault of hawkeye-mem's:"
    for title, names in _findings(overview).items():
        yield wrapped(_listed(title, names), rest="  ")
    if waiting := [machine.name for machine in overview.machines if machine.needs_restart]:
        yield "\n" + wrapped(_listed("Waiting for a restart of the startd", waiting), rest="  ")
    yield from _overuse(overview)
    if overview.schedd and (count := overview.schedd.oversized_jobs):
        never = f"{counted(count, 'idle job')} can never start, because no node could offer that much room."
        yield "\n" + wrapped(f"{never} `hawkeye-mem report` names the users.")
    yield from _black_holes(overview.schedd.black_holes if overview.schedd else None, history_note)


def _listed(title: str, names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    count = f", {len(names):,} machines" if len(names) > 1 else ""
    return f"{title}{count}: {', '.join(names[:_MOST_LISTED])}{more}."


def _rows(found: Sequence[MachineStatus], now_s: float) -> Iterator[str]:
    rows = [("MACHINE", "MEMORY", "AVAIL", "ROOM", "SWAP", "DESKTOP", "DOES", "STATE", "FOR")]
    rows += [
        (
            printable(machine.name, 40),
            _bar(machine),
            figure(machine.available_mib),
            figure(machine.best_offer_mib),
            figure(machine.swap_pressure),
            {True: "in use", False: "-", None: "?"}[machine.desktop_in_use],
            "".join(letter for letter, mode in zip("EVLP", machines.MODES) if mode in machine.modes) or "-",
            _words(machine.state.value) + ("!" if _is_marked(machine) else ""),
            duration(now_s - machine.since_s) if machine.since_s else "?",
        )
        for machine in found
    ]
    heading, *lines = table(rows, "<<>>><<<>")
    # On a terminal the reason is cut to fit, or goes below where it matters. A pipe gets it whole.
    room = shutil.get_terminal_size().columns - len(heading) - 2 if sys.stdout.isatty() else 2000
    yield paint(heading + ("  REASON" if room >= 30 else ""), "bold")
    for machine, line in zip(found, lines):
        beside = f"  {printable(machine.reason, room)}" if room >= 30 else ""
        yield paint((line + beside).rstrip(), _COLOURS.get(machine.state))
        if machine.reason and len(machine.reason) > room and machine.state is not MachineState.OPEN:
            yield wrapped(machine.reason, "    ", "    ")


def _is_marked(machine: MachineStatus) -> bool:
    """Whether the machine has a fault that the name of its state does not show."""
    return bool(machine.lost_policy or machine.fault or machine.unprotected)


def _bar(machine: MachineStatus) -> str:
    if machine.available_mib is None or not machine.total_mib:
        return "?"
    used_mib = max(0, machine.total_mib - machine.available_mib)
    jobs_mib = min(machine.jobs_mib or 0, used_mib)
    desktop_mib = min(machine.desktop_mib or 0, used_mib - jobs_mib)
    amounts = (jobs_mib, desktop_mib, used_mib - jobs_mib - desktop_mib, machine.available_mib)
    return "".join(letter * count for letter, count in zip("JD#.", bar_cells(amounts, _BAR_CELLS)))


def _overuse(overview: Overview) -> Iterator[str]:
    if overview.overuse:
        yield f"\n{counted(len(overview.overuse), 'job')} over {machines.FAR_OVER} times the slot's memory:"
        shown = overview.overuse[:_MOST_LISTED]
        rows = [(job.job, job.user, job.slot, f"{job.use_mib:,} of {job.memory_mib:,} MB") for job in shown]
        yield from ("  " + line for line in table(rows, "<<<>"))


def _black_holes(holes: Sequence[Suspect] | None, note: str) -> Iterator[str]:
    yield ""
    if holes is None:
        yield wrapped(f"Black holes were not looked for: {note}.")
        return
    yield wrapped(f"{counted(len(holes), 'possible black hole') if holes else 'No black hole'} in {note}.")
    for hole in holes[:_MOST_LISTED]:
        memory = f"Memory was short at {hole.short_of_memory} of the {hole.recorded} starts on record."
        yield wrapped(
            f"{hole.machine}: {hole.failures:,} of {hole.runs:,} jobs failed fast, "
            f"against {hole.expected_failures / hole.runs:.0%} elsewhere. {memory if hole.recorded else ''}",
            "  ",
            "    ",
        )
    if any(not hole.recorded for hole in holes):
        yield "To see whether memory was short, run on the access point:\nhawkeye-mem setup --access-point"


def _findings(overview: Overview) -> dict[str, list[str]]:
    """The machines for each finding. One bad line in a shared file is one finding, on however many."""
    names = collections.defaultdict(list)
    for machine in overview.machines:
        if machine.unprotected:
            cure = "`hawkeye-mem restart` would have kept the sampler"
            names[f"Unprotected ({UNPROTECTED}). {cure}"].append(machine.name)
        if machine.lost_policy:
            names[f"With a policy that is not working ({machine.lost_policy})"].append(machine.name)
        if machine.fault:
            names[f"With a bad knob or a missing figure ({machine.fault})"].append(machine.name)
        if machine.state in _SILENT:
            names[_SILENT[machine.state]].append(machine.name)
    for machine in overview.on_another_version:
        names[f"Not on version {overview.usual_version}"].append(f"{machine.name} ({machine.version})")
    return names


def _words(key: str) -> str:
    return key.replace("_", " ")
