"""`hawkeye-mem pool`: where memory is short."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import time
from collections.abc import Iterator, Sequence

import attr

from hawkeye_mem.errors import Failure
from hawkeye_mem.pool import black_holes, jobs, machines, prometheus, selection
from hawkeye_mem.pool.black_holes import BlackHole
from hawkeye_mem.pool.collector import Collector
from hawkeye_mem.pool.machines import Machine, State
from hawkeye_mem.pool.overview import Overview
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.terminal import bar_cells, duration, figure, paint, table, wrapped
from hawkeye_mem.text import counted, printable

RECORD_LINE = "SYSTEM_JOB_MACHINE_ATTRS = $(SYSTEM_JOB_MACHINE_ATTRS) AvailMemPerSlot MemoryStarved"
_BAR_CELLS = 10
_MOST_LISTED = 20
_COLOURS = {State.STARVED: "red", State.STALE: "yellow", State.UNREADABLE: "yellow", State.NO_PLUGIN: "dim"}


def run(options: argparse.Namespace) -> int:
    overview = _gather(options)
    if options.format == "json":
        print(json.dumps(_as_json(overview)))
    else:
        lines = (
            prometheus.metrics(overview) if options.format == "prometheus" else _text(overview, time.time())
        )
        print("\n".join(lines))
    return 0


def _gather(options: argparse.Namespace) -> Overview:
    constraint, collector = selection.checked(options.constraint), Collector(options.pool)
    found = sorted(
        map(machines.read_machine, collector.slots(constraint, machines.NAMES)), key=machines.worst_first
    )
    over = collector.query(selection.all_of(machines.OVERUSE, constraint), machines.OVERUSE_NAMES)
    overuse = sorted(map(machines.read_overuse, over), key=lambda job: -job.use_mib / max(1, job.memory_mib))
    recent = f"EnteredCurrentStatus > {int(time.time()) - black_holes.RECENT_S}"
    try:
        history = Schedd(options.pool, options.name).history(recent, jobs.NAMES, options.limit)
        holes = black_holes.find_black_holes(map(jobs.read_job, history))
    except Failure as failure:
        if options.name:
            raise
        return Overview(found, overuse, None, str(failure))  # a central manager has no schedd
    shown = {machine.name for machine in found}
    holes = [hole for hole in holes if hole.machine in shown or not options.constraint]
    return Overview(found, overuse, holes, f"at most the newest {options.limit:,} jobs of the last 24 hours")


def _as_json(overview: Overview) -> dict[str, object]:
    holes = overview.black_holes
    return {
        "machines": [{**attr.asdict(m, recurse=False), "state": m.state.value} for m in overview.machines],
        "totals": {
            "machines": overview.machines_by_state,
            "idle_cores": overview.idle_cores,
            "held_back_cores": overview.held_back_cores,
            "lent_mib": overview.lent_mib,
            "evictions": overview.evictions,
        },
        "usual_version": overview.usual_version,
        "on_another_version": [machine.name for machine in overview.on_another_version],
        "far_over_request": [attr.asdict(job) for job in overview.overuse],
        "black_holes": None if holes is None else [attr.asdict(hole) for hole in holes],
        "history": overview.history_note,
    }


def _text(overview: Overview, now_s: float) -> Iterator[str]:
    if not overview.machines:
        yield "The collector lists no machine that matches."
        return
    yield from _rows(overview.machines, now_s)
    yield "\nMemory: J jobs, D desktop, # other use, . available. Sizes are in MB.\n"
    states = ", ".join(f"{n:,} {_words(state)}" for state, n in overview.machines_by_state.items() if n)
    yield wrapped(f"{counted(len(overview.machines), 'machine')}: {states}.")
    held = overview.held_back_cores
    reasons = ", ".join(f"{cores:,} {_words(reason)}" for reason, cores in held.items() if cores)
    idle = f"{counted(overview.idle_cores, 'idle core')}, {sum(held.values()):,} of them held back"
    yield wrapped(f"{idle} from jobs that ask for room{': ' if reasons else ''}{reasons}.")
    if overview.lent_mib or overview.evictions:
        evicted = f"{counted(overview.evictions, 'job')} evicted since the startds started"
        yield wrapped(f"{overview.lent_mib:,} MB is lent, and {evicted}.")

    lost = [f"{machine.name} ({machine.lost_policy})" for machine in overview.machines if machine.lost_policy]
    yield from _listed("With a policy that is not working", lost)
    for title, state in (
        ("Stale", State.STALE),
        ("With missing or wrongly typed attributes", State.UNREADABLE),
        ("Without the plugin", State.NO_PLUGIN),
    ):
        yield from _listed(title, [machine.name for machine in overview.machines if machine.state is state])
    others = [f"{machine.name} ({machine.version})" for machine in overview.on_another_version]
    yield from _listed(f"Not on version {overview.usual_version}", others)
    yield from _overuse(overview)
    yield from _black_holes(overview.black_holes, overview.history_note)


def _rows(found: Sequence[Machine], now_s: float) -> Iterator[str]:
    rows = [("MACHINE", "MEMORY", "AVAIL", "OFFER", "SWAP", "DESKTOP", "STATE", "FOR")]
    rows += [
        (
            printable(machine.name, 40),
            _bar(machine),
            figure(machine.available_mib),
            figure(machine.best_offer_mib),
            figure(machine.swap_pressure),
            {True: "in use", False: "-", None: "?"}[machine.desktop_in_use],
            _words(machine.state.value),
            duration(now_s - machine.since_s) if machine.since_s else "?",
        )
        for machine in found
    ]
    heading, *lines = table(rows, "<<>>><<>")
    # On a terminal the reason is cut to fit, or goes below where it matters. A pipe gets it whole.
    room = shutil.get_terminal_size().columns - len(heading) - 2 if sys.stdout.isatty() else 2000
    yield paint(heading + ("  REASON" if room >= 30 else ""), "bold")
    for machine, line in zip(found, lines):
        beside = f"  {printable(machine.reason, room)}" if room >= 30 else ""
        yield paint((line + beside).rstrip(), _COLOURS.get(machine.state))
        if machine.reason and len(machine.reason) > room and machine.state is not State.OPEN:
            yield wrapped(machine.reason, "    ", "    ")


def _bar(machine: Machine) -> str:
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


def _black_holes(holes: Sequence[BlackHole] | None, note: str) -> Iterator[str]:
    yield ""
    if holes is None:
        yield wrapped(f"Black holes were not looked for: {note}.")
        return
    yield wrapped(f"{counted(len(holes), 'possible black hole') if holes else 'No black hole'} in {note}.")
    for hole in holes[:_MOST_LISTED]:
        memory = f"Memory was short at {hole.short_of_memory} of the {hole.recorded} starts on record."
        yield wrapped(
            f"{hole.machine}: {hole.fast_failures:,} of {hole.runs:,} jobs failed fast, "
            f"against {hole.peer_failure_share:.0%} elsewhere. {memory if hole.recorded else ''}",
            "  ",
            "    ",
        )
    if any(not hole.recorded for hole in holes):
        yield f"To see whether memory was short, set on the access point:\n{RECORD_LINE}"


def _listed(title: str, names: Sequence[str]) -> Iterator[str]:
    if names:
        more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
        yield wrapped(f"{title}: {', '.join(names[:_MOST_LISTED])}{more}.", rest="  ")


def _words(key: str) -> str:
    return key.replace("_", " ")
