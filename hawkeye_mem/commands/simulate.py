"""`hawkeye-mem simulate`: try each policy on a queue, before it is switched on."""

from __future__ import annotations

import argparse
import functools
import json
import multiprocessing
import os
import random
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence

import attr

from hawkeye_mem import knobs
from hawkeye_mem.base import units
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.policy import RAISE
from hawkeye_mem.base.progress import with_progress
from hawkeye_mem.base.text import counted
from hawkeye_mem.commands.terminal import figure, paint, table, wrapped
from hawkeye_mem.probes.live import machine_probes
from hawkeye_mem.settings import Site, read_settings
from hawkeye_mem.simulation import outcome
from hawkeye_mem.simulation.jobs import Job
from hawkeye_mem.simulation.machine import SWAP_MIB_PER_S, Machine, visits
from hawkeye_mem.simulation.outcome import Outcome, Trial
from hawkeye_mem.simulation.policies import POLICIES, Policy
from hawkeye_mem.simulation.traces import read_trace

_OWN_KNOBS = ("INTERVAL", "RESERVE", "DESKTOP_RESERVE", "SETTLE", "COOLDOWN", "PAUSE_LIMIT")
# HTCondor's own, at their defaults. `setup` sets the memory and the polling.
_HTCONDOR_KNOBS = {
    "MEMORY": f"{RAISE}x",
    "NEGOTIATOR_INTERVAL": "60",
    "CLAIM_WORKLIFE": "1200",
    "POLLING_INTERVAL": "1",
}


def run(options: argparse.Namespace) -> int:
    config = {**_HTCONDOR_KNOBS, **dict(map(_assignment, options.set or ()))}
    policies = _policies(options, config)
    all_jobs, assumptions, nodes = _workload(options)
    machine = _machine(options, config)
    settings = read_settings(config, machine.ram_mib)
    if settings.problems:
        raise Failure("; ".join(settings.problems).replace(" is ignored", ""))
    settings = attr.evolve(settings, site=Site(polling_s=_seconds(config, "POLLING_INTERVAL")))
    machine = attr.evolve(machine, nodes=options.nodes or nodes)
    if options.seed is not None:
        random.Random(options.seed).shuffle(all_jobs)
    jobs = [job for job in all_jobs if outcome.fits(job, machine)]
    outcomes = outcome.compare(jobs, machine, policies, settings, _on_every_core)
    too_large = len(all_jobs) - len(jobs)
    if options.format == "json":
        about = {
            "jobs": len(all_jobs),
            "never_fit": too_large,
            "memory_mib": machine.ram_mib,
            "cores": machine.cores,
            "nodes": machine.nodes,
        }
        figures = {name: attr.asdict(each) for name, each in outcomes.items()}
        print(json.dumps({**about, "assumptions": assumptions, "policies": figures}, indent=2))
    else:
        print("\n".join(_text(outcomes, machine, len(jobs), too_large)))
        for assumption in assumptions:
            print(wrapped(f"Assumed: {assumption}"))
    return 0


def _on_every_core(run: Callable[[Policy], Trial], policies: Sequence[Policy]) -> list[Trial]:
    processes = min(len(policies), os.cpu_count() or 1)
    # Ctrl-C goes to this process alone, which then ends the others.
    with multiprocessing.Pool(processes, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        return list(with_progress(pool.imap(run, policies), f"modelling {len(policies)} policies"))


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    name = name.upper().removeprefix("STARTD.").removeprefix(knobs.PREFIX)
    if not equals or not value or name not in (*_OWN_KNOBS, *_HTCONDOR_KNOBS):
        known = ", ".join((*(knobs.PREFIX + own for own in _OWN_KNOBS), *_HTCONDOR_KNOBS))
        raise Failure(f"--set {text}: expected KNOB=VALUE for one of {known}. --policy picks the switches")
    return knobs.PREFIX + name if name in _OWN_KNOBS else name, value


def _seconds(config: Mapping[str, str], name: str) -> int:
    try:
        return round(units.seconds(config[name], least_s=1, most_s=86400))
    except ValueError as error:
        raise Failure(f"--set {name}={config[name]}: {error}") from None


def _machine(options: argparse.Namespace, config: Mapping[str, str]) -> Machine:
    ram_mib = options.memory or machine_probes().memory().total_mib
    if not ram_mib:
        raise Failure("this machine's RAM cannot be read: give --memory")
    cores = options.cores or os.cpu_count() or 1
    if options.static_slots > cores:
        raise Failure(f"{options.static_slots} static slots need at least as many cores, not {cores}")
    if options.owner and options.owner >= ram_mib:
        raise Failure(f"--owner must be less than the machine's {ram_mib:,} MB")
    return Machine(
        ram_mib,
        cores,
        options.static_slots,
        owner=functools.partial(visits, options.owner, options.seed or 0) if options.owner else tuple,
        negotiation_s=_seconds(config, "NEGOTIATOR_INTERVAL"),
        claim_life_s=_seconds(config, "CLAIM_WORKLIFE"),
        swap_mib=options.swap or 0,
        swap_mib_per_s=options.swap_speed or SWAP_MIB_PER_S,
    )


def _policies(options: argparse.Namespace, config: Mapping[str, str]) -> dict[str, Policy]:
    wanted = options.policy or [name for name in POLICIES if name != "pause" or options.swap]
    names = [name.strip().lower() for text in wanted for name in text.split(",") if name.strip()]
    if unknown := [name for name in names if name not in POLICIES]:
        raise Failure(f"there is no policy {unknown[0]}: choose from {', '.join(POLICIES)}")
    if "pause" in names and not options.swap:
        raise Failure("the policy pause needs swap: give --swap, such as the size of RAM")
    try:
        factor = units.factor(config["MEMORY"]) or 1
    except ValueError:
        raise Failure(f"--set MEMORY={config['MEMORY']}: expected a multiple of RAM, such as 2.5x") from None
    lending = {name: POLICIES[name]._replace(memory_factor=factor) for name in ("overcommit", "pause")}
    policies = {**POLICIES, **lending}
    return {name: policy for name, policy in policies.items() if name in names}


def _workload(options: argparse.Namespace) -> tuple[list[Job], list[str], int]:
    """The jobs, what was assumed, and the number of nodes. A pool's own node fills in missing options."""
    if options.trace is not None:
        jobs = list(with_progress(read_trace(options.trace), "reading jobs"))
        if not jobs:
            raise Failure(f"{options.trace} has no job")
        return jobs, [], 1

    # Only this needs HTCondor's bindings.
    from hawkeye_mem.simulation.history import read_history

    jobs, assumptions, nodes, kind = read_history(options)
    if kind:
        options.static_slots = options.static_slots or (0 if options.cores else kind.static_slots)
        options.memory, options.cores = options.memory or kind.ram_mib, options.cores or kind.cores
    return jobs, assumptions, nodes


def _text(outcomes: Mapping[str, Outcome], machine: Machine, job_count: int, too_large: int) -> Iterator[str]:
    slots = counted(machine.static_slots, "static slot") if machine.static_slots else "a partitionable slot"
    node = f"{machine.ram_mib:,} MB, {counted(machine.cores, 'core')} and {slots}"
    pool = f", in a pool of {machine.nodes:,}" if machine.nodes > 1 else ""
    yield wrapped(f"{counted(job_count, 'job')} on a modelled node with {node}{pool}.") + "\n"
    rows = [("POLICY", "WORK", "FAILED", "EVICTED", "WASTED", "")]
    for name, each in outcomes.items():
        work = "?" if each.throughput is None else f"{each.throughput:.2f}"
        wasted = f"{each.wasted_share:.1%}"
        rows.append((name, work, figure(each.failed), figure(each.evicted), wasted, POLICIES[name].meaning))
    heading, *lines = table(rows, "<>>>><")
    yield from (paint(heading, "bold"), *lines, "")
    yield wrapped(
        "WORK is finished work per hour, against stock. FAILED counts every kill and hold. An evicted job "
        "runs again. WASTED is the core time of the runs that failed or were evicted."
    )
    if "pause" in outcomes:
        waited = f"{outcomes['pause'].waited_share:.1%} of their time"
        swap = f"{machine.swap_mib:,} MB of swap at {machine.swap_mib_per_s:,} MB/s"
        yield wrapped(f"Under pause, jobs were paused or waited for their pages for {waited}, with {swap}.")
    waits = [f"{name} {each.large_job_wait:.1f}" for name, each in outcomes.items() if each.large_job_wait]
    if len(waits) > 1:
        yield wrapped(f"The wait of large jobs for their start, against stock: {', '.join(waits[1:])}.")
    if too_large:
        yield wrapped(f"Left out: {counted(too_large, 'job')} that can never fit in a slot.")
    for name, each in outcomes.items():
        if each.never_started:
            yield wrapped(f"Under {name}, there is never room for {counted(each.never_started, 'job')}.")
