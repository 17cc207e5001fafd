"""`hawkeye-mem status`: one screen that shows where the memory is."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from typing import Any

import attr

from hawkeye_mem.ad.render import plain_values
from hawkeye_mem.base.progress import waiting
from hawkeye_mem.base.text import WIDTH, counted, duration, printable
from hawkeye_mem.captures.replay import replay
from hawkeye_mem.commands.once import report_of
from hawkeye_mem.commands.terminal import bar_cells, figure, paint, table, wrapped
from hawkeye_mem.decisions.eviction.evictions import order
from hawkeye_mem.decisions.eviction.victims import Candidate
from hawkeye_mem.decisions.health import holders
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.decisions.room.lending import NotLent
from hawkeye_mem.probes.largest_programs import RunningProgram, largest_programs
from hawkeye_mem.probes.live import open_installation, read_twice
from hawkeye_mem.resident.state import StateFile, state_path
from hawkeye_mem.sample import Kind, Published, Slot

# Each part of the bar has a letter as well as a colour, so that it reads in a pipe or a mail.
_LOOKS = {
    holders.JOBS: ("J", "green"),
    holders.DESKTOP: ("D", "magenta"),
    holders.OTHER: ("o", "cyan"),
    holders.TMPFS: ("t", "yellow"),
    holders.HUGE_PAGES: ("H", "red"),
    holders.ZFS: ("Z", "red"),
    holders.KERNEL: ("k", "red"),
    "cache": ("-", "blue"),
    "free": (".", "dim"),
}
_SHOWN_ONLY_IF_PRESENT = (holders.HUGE_PAGES, holders.ZFS)
_PROGRAMS_SHOWN = 5


def run(options: argparse.Namespace) -> int:
    if options.replay is None:
        with waiting("measuring"):
            report, published = _look()
            programs = largest_programs(_PROGRAMS_SHOWN)
    else:
        readings = replay(options.replay)
        report, published, programs = report_of(readings), readings.published, None  # a capture has no names
    if options.format == "json":
        print(json.dumps(_as_json(report, published, programs), indent=2))
    else:
        print("\n".join(screen(report, published, programs or ())))
    return 0


def _look() -> tuple[Report, Published | None]:
    """This node as we measure it now, and what its running sampler has told the startd."""
    installation = open_installation()
    readings, startd, saved = read_twice(installation), installation.startd, None
    # Lending and pauses rest on what the running sampler remembers.
    if startd and installation.settings.evicts:
        saved = StateFile(state_path(installation.config.get("LOG", "")), f"{startd.pid} ")
    return report_of(readings, saved), readings.published


def screen(report: Report, published: Published | None, programs: Sequence[RunningProgram] = ()) -> list[str]:
    """The lines of the text. Where the running sampler has published a figure, that one is shown."""
    # The sampler's state and rooms rest on a history that one look lacks.
    state = _figures(report) + _state(report, published) + _lending(report, published)
    state += _paused(report) + _order(report)
    return [*_bar(report), "", *_programs(programs), *state, "", *_slots(report, published)]


def _programs(programs: Sequence[RunningProgram]) -> list[str]:
    if not programs:
        return []
    rows = [("LARGEST OUTSIDE JOBS", "USER", "PROCESSES", "MB")]
    rows += [
        (
            printable(each.name, 30),
            printable(each.user or "?", 24),
            figure(each.processes),
            figure(each.memory_mib),
        )
        for each in programs
    ]
    heading, *body = table(rows, "<<>>")
    return [paint(heading, "bold"), *body, ""]


def _as_json(
    report: Report, published: Published | None, programs: Sequence[RunningProgram] | None
) -> dict[str, object]:
    """`measured` is this one look, and `published` what the running sampler has told the startd."""
    return {
        "starved": published.starved if published else report.starved,
        "reason": published.reason if published else report.reason,
        "total_mib": report.sample.memory.total_mib,
        "holders_mib": holders.holders_mib(report.sample),
        "largest_programs": programs and [program._asdict() for program in programs],
        "slots": _slot_rows(report, published),
        "eviction_order": [each.slot.name for each in _candidates(report)],
        "paused": _pauses(report),
        "measured": plain_values(report),
        "published": _published_as_json(published) if published else None,
    }


def _published_as_json(published: Published) -> dict[str, object]:
    fields = attr.asdict(published)
    return {"offers_mib": fields.pop("rooms_mib"), **fields}


def _slot_rows(report: Report, published: Published | None) -> list[dict[str, Any]]:
    rows = []
    memory_mib = {demand.slot.name: demand.slot.memory_mib for demand in report.demands}
    set_aside_mib = {demand.slot.name: demand.set_aside_mib for demand in report.demands}
    for slot in report.sample.slots or ():
        use, refusal = report.sample.use_of(slot), report.lending.refusals.get(slot.name)
        row = {
            "name": slot.name,
            "state": slot.state,
            "job": slot.job_id,
            "memory_mib": max(0, memory_mib.get(slot.name, slot.memory_mib)),
            "promise_mib": set_aside_mib.get(slot.name),
            "lent_mib": report.lending.lent_mib.get(slot.name, 0),
            "lends_nothing_because": refusal.value if refusal else None,
            "use_mib": use.rss_mib if use else None,
            "swap_mib": use.swap_mib if use else None,
            "offer_mib": published.rooms_mib.get(slot.name) if published else report.room_mib(slot),
        }
        rows.append(row)
    return rows


def _bar(report: Report) -> list[str]:
    """The bar of all RAM, with its legend."""
    memory = report.sample.memory
    if memory.total_mib is None or memory.free_mib is None:
        return ["RAM       unknown"]
    parts = holders.holders_mib(report.sample)
    cache_mib = memory.cache_mib + memory.zfs_reclaimable_mib
    # What no figure explains is drivers' memory, or free pages that wait on per-CPU lists.
    unexplained_mib = memory.total_mib - memory.free_mib - cache_mib - sum(parts.values())
    parts[holders.KERNEL if memory.anonymous_mib is not None else holders.OTHER] += max(0, unexplained_mib)
    parts |= {"cache": cache_mib, "free": memory.free_mib}
    names = [name for name in _LOOKS if parts[name] or name not in _SHOWN_ONLY_IF_PRESENT]

    cells = bar_cells([parts[name] for name in names], WIDTH - 2)
    bar = "".join(paint(_LOOKS[name][0] * count, _LOOKS[name][1]) for name, count in zip(names, cells))
    unknown = {holders.JOBS: report.sample.jobs is None, holders.DESKTOP: report.sample.desktop is None}
    keys = [
        f"{paint(*_LOOKS[name])} {name:<14}{figure(None if unknown.get(name) else parts[name]):>9}"
        for name in names
    ]
    legend = ["  ".join(keys[start : start + 3]) for start in range(0, len(keys), 3)]
    return [f"RAM       {memory.total_mib:,} MB", f"[{bar}]", *legend]


def _figures(report: Report) -> list[str]:
    sample, pressure, room = report.sample, report.pressure, "unknown"
    if report.health:
        limit = report.health.limit
        bound = f" under {limit.bound}" if limit.bound else ""
        room = (
            f"{limit.mib:,} MB{bound}, of which {limit.mib - report.health.usable_mib:,} is kept in reserve"
        )
    swap = f"{figure(sample.memory.swap_used_mib)} of {figure(sample.memory.swap_total_mib)} MB used"
    swap += f", pressure {figure(pressure.swap_pressure)}, stalled {figure(pressure.stall_percent, '%')}"
    users = sample.logins.user_count
    logins = "logins unknown" if users is None else f"{counted(users, 'user')} logged in"
    load = figure(sample.desktop.load_cores if sample.desktop else None)
    return [_line("Available", room), _line("Swap", swap), _line("Desktop", f"{logins}, load {load}")]


def _state(report: Report, published: Published | None) -> list[str]:
    starved = published.starved if published else report.starved
    word = "unknown" if starved is None else "STARVED" if starved else "open"
    age = ""
    if published and published.since_s and report.sample.time_s:
        age = f" for {duration(report.sample.time_s - published.since_s)}"
    text = _line("State", f"{word}{age}: {published.reason if published else report.reason}")
    lines = [text.replace(word, paint(word, "green" if starved is False else "red"), 1)]
    if not report.settings.knobs.enable:
        lines.append(_line("Note", "HAWKEYE_MEM_ENABLE is false, so none of this is advertised."))
    elif report.sample.slots and not published:
        lines.append(_line("Note", "The startd has no fresh sample, so none of this is advertised."))
    return lines


def _lending(report: Report, published: Published | None) -> list[str]:
    if not published or not (report.settings.evicts or published.evictions):
        return []
    evicted = f"{counted(published.evictions or 0, 'job')} evicted since the startd started"
    lines = [_line("Lending", f"{figure(published.lent_mib)} MB lent; {evicted}")]
    for reason in NotLent:
        if names := [name for name, refusal in report.lending.refusals.items() if refusal is reason]:
            lines.append(_line("", f"None from the job in {', '.join(names)}: {reason.value}."))
    return lines


def _pauses(report: Report) -> list[dict[str, Any]]:
    victims = (pause.victim for pause in report.evictions.paused.values())
    return [
        {
            "slot": victim.slot_name,
            "job": victim.job_id,
            "seconds": int(report.sample.counters.steady_s - victim.named_steady_s),
            "reason": victim.reason,
        }
        for victim in victims
    ]


def _paused(report: Report) -> list[str]:
    return [
        _line(
            "Paused",
            f"{each['job'] or '?'} in {each['slot']}, for {duration(each['seconds'])}: {each['reason']}.",
        )
        for each in _pauses(report)
    ]


def _candidates(report: Report) -> list[Candidate]:
    """The jobs that run, in the order in which they would be evicted."""
    if report.situation is None or not report.settings.evicts:
        return []
    return [each for each in order(report.situation) if each.slot.name not in report.evictions.paused]


def _order(report: Report) -> list[str]:
    if not (candidates := _candidates(report)):
        return []
    jobs = ", ".join(f"{each.slot.job_id or '?'} in {each.slot.name}" for each in candidates)
    return [_line("Would go", f"{jobs}. The first, since {candidates[0].why}.")]


def _slots(report: Report, published: Published | None) -> list[str]:
    if not report.sample.has_startd:
        return [f"No startd is running. A job could count on {figure(report.room_mib(None))} MB."]
    if not report.sample.slots:
        return ["The startd's slots are unknown. The collector has their room."]
    rows = [("SLOT", "STATE", "JOB", "MEMORY", "SET ASIDE", "USE", "SWAP", "ROOM")]
    for slot, row in zip(report.sample.slots, _slot_rows(report, published)):
        names = (slot.name[:12], slot.state[:10], (slot.job_id or "-")[:12])
        set_aside = _set_aside(slot, row["promise_mib"], report, published)
        use, swap = (figure(row[key]) if slot.running else "-" for key in ("use_mib", "swap_mib"))
        rows.append((*names, figure(row["memory_mib"]), set_aside, use, swap, figure(row["offer_mib"])))
    heading, *body = table(rows, "<<<>>>>>")
    return [paint(heading, "bold"), *body]


def _set_aside(slot: Slot, set_aside_mib: int | None, report: Report, published: Published | None) -> str:
    if slot.kind is Kind.PARTITIONABLE:
        return figure(sum(each.set_aside_mib for each in report.demands if each.slot.slot_id == slot.slot_id))
    if not slot.claimed:
        return "-"
    # On a static slot, or under lending, what the sampler sets aside rests on what it remembers.
    is_remembered = report.settings.lends or (slot.kind is Kind.STATIC and slot.request_mib is None)
    return ("~" if published and set_aside_mib is not None and is_remembered else "") + figure(set_aside_mib)


def _line(label: str, text: str) -> str:
    return wrapped(text, f"{label:<10}", " " * 10)
