"""Every attribute, declared once. The ad, the JSON, the START re-check and the reference come from here."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import attr

from hawkeye_mem import __version__
from hawkeye_mem.ad import expressions, unasked
from hawkeye_mem.ad.literals import Value, literal
from hawkeye_mem.decisions.health import desktop
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.install.policy import RECHECK
from hawkeye_mem.sample import Kind, Slot, Use


@attr.frozen
class Attribute:
    name: str
    type: str
    meaning: str
    value: Callable[[Report], Value] = lambda report: None
    slot_value: Callable[[Report, Slot], Value] | None = None  # for one that differs by slot
    expression: Callable[[Report], str] | None = None  # under a startd, in place of the value
    expires: bool = True


def _total(uses: Iterable[Use | None], figure: Callable[[Use], int | None]) -> int | None:
    figures = [figure(use) if use else None for use in uses]
    return None if None in figures else sum(filter(None, figures))


def _slot_total(report: Report, slot: Slot, figure: Callable[[Use], int | None]) -> int | None:
    jobs = report.sample.jobs
    if slot.kind is not Kind.PARTITIONABLE:
        return _total([report.sample.use_of(slot)], figure) if slot.running else 0
    if jobs is None:
        return None
    children = (child for child in report.sample.slots or () if child.slot_id == slot.slot_id)
    return _total((jobs[child.name] for child in children if child.name in jobs), figure)


def _rss_mib(report: Report, slot: Slot) -> int | None:
    return _slot_total(report, slot, lambda use: use.rss_mib)


def _swap_mib(report: Report, slot: Slot) -> int | None:
    # With no swap on the machine, a job has none, whether or not its cgroup keeps count.
    has_none = report.sample.memory.swap_total_mib == 0
    return _slot_total(report, slot, lambda use: 0 if has_none else use.swap_mib)


def _jobs_mib(report: Report) -> int | None:
    jobs = report.sample.jobs
    return None if jobs is None else _total(jobs.values(), lambda use: use.rss_mib)


def _reason(report: Report) -> str:
    cause = report.settings.stale_note or "the sampler is not running"
    stale = f"no sample for {report.settings.lifetime_s} s: {cause}"
    return expressions.while_fresh(expressions.with_drain(report, report.reason), otherwise=literal(stale))


def _lost(report: Report) -> str:
    names = ["HAWKEYE_MEM_ENFORCE"] if report.settings.enforce else []
    names += [name for name in report.settings.policies if name != RECHECK]
    stale = literal(f"{' and '.join(names)} cannot work without a sample" if names else None)
    return expressions.while_fresh(expressions.with_drain(report, "; ".join(report.losses)), otherwise=stale)


def _modes(report: Report) -> str:
    modes = {
        "enforce": report.settings.enforces,
        "evict": report.settings.evicts,
        "lend": report.settings.lends and not report.sample.unasked,
        "unasked": report.sample.unasked,
    }
    return " ".join(name for name, is_on in modes.items() if is_on)


def _desktop_in_use(report: Report) -> bool | None:
    first = report.sample.slots[0] if report.sample.slots else None
    return desktop.in_use(report.sample, first, report.settings.keyboard_slots)


PUBLIC = (
    Attribute(
        "FreeMemoryMB",
        "integer",
        "Unused RAM, as in `free -m`. Small on any node with a warm cache, so seldom what a job should ask.",
        lambda report: report.sample.memory.free_mib,
    ),
    Attribute(
        "AvailMemoryMB",
        "integer",
        "What a new process can get without swapping: the tightest of available RAM, the limits of the "
        "cgroups above the jobs, their NUMA nodes, and commit room.",
        lambda report: report.health.limit.mib if report.health else None,
    ),
    Attribute(
        "AvailMemPerSlot",
        "integer",
        "The most that a job starting on this slot now can count on. 0 while the node is starved.",
        lambda report: report.offer_mib(None),
        slot_value=Report.offer_mib,
        expression=expressions.offer,
    ),
    Attribute("SwapTotalMB", "integer", "Size of swap.", lambda report: report.sample.memory.swap_total_mib),
    Attribute("SwapUsedMB", "integer", "Swap in use.", lambda report: report.sample.memory.swap_used_mib),
    Attribute(
        "SwapPressure",
        "real",
        "Swap traffic over about 10 s, from 0.0 to 1.0 at 10 MB/s. Full but quiet swap is 0.",
        lambda report: report.pressure.swap_pressure,
    ),
    Attribute(
        "MemoryStallPct",
        "real",
        "Percent of about the last 10 s in which some task waited for memory. Needs PSI.",
        lambda report: report.pressure.stall_percent,
    ),
    Attribute(
        "SlotRssMB",
        "integer",
        "Anonymous plus shared memory of this slot's job, without file cache. 0 on an idle slot; "
        "on a partitionable slot, its children's sum.",
        slot_value=_rss_mib,
        expression=lambda report: expressions.job_figure(report, _rss_mib),
    ),
    Attribute(
        "SlotSwapMB",
        "integer",
        "The same for the job's swap.",
        slot_value=_swap_mib,
        expression=lambda report: expressions.job_figure(report, _swap_mib),
    ),
    Attribute("JobsMemoryMB", "integer", "`SlotRssMB` of all jobs together.", _jobs_mib),
    Attribute(
        "DesktopMemoryMB",
        "integer",
        "Memory of people's own programs: ordinary accounts, outside HTCondor, whether or not anyone types.",
        lambda report: report.sample.desktop.memory_mib if report.sample.desktop else None,
    ),
    Attribute(
        "DesktopLoadAvg",
        "real",
        "CPU cores that those programs took since the reading before.",
        lambda report: report.sample.desktop.load_cores if report.sample.desktop else None,
    ),
    Attribute(
        "DesktopUserCount",
        "integer",
        "People logged in at the machine's seat or a remote desktop. No greeter, no SSH.",
        lambda report: report.sample.logins.user_count,
    ),
    Attribute(
        "HasDesktop",
        "boolean",
        "The machine offers a graphical login.",
        lambda report: report.sample.logins.has_desktop,
    ),
    Attribute(
        "DesktopInUse",
        "boolean",
        "Someone is logged in there and not known to be idle. Idle is a real `KeyboardIdle` over 15 minutes "
        "with a `DesktopLoadAvg` under 0.3.",
        _desktop_in_use,
        expression=expressions.desktop_in_use,
    ),
    Attribute(
        "MemoryStarved",
        "boolean",
        "The verdict: less than half the reserve is available, or what limits the jobs thrashes or kills "
        "processes. Set at once, cleared after a quiet cool-down.",
        lambda report: report.starved,
    ),
    Attribute(
        "MemoryReason",
        "string",
        "One line with the figure, the threshold and the main holder, and what is wrong with the sampler "
        "or its knobs. For people: the wording may change.",
        lambda report: report.reason,
        expression=_reason,
        expires=False,
    ),
    Attribute(
        "MemoryStateSince",
        "integer",
        "When the verdict last changed, in Unix time.",
        lambda report: report.health.verdict.since_s if report.health else None,
    ),
    Attribute(
        "MemoryLentMB",
        "integer",
        "What running jobs have requested and are no longer promised, under `HAWKEYE_MEM_OVERCOMMIT`.",
        lambda report: report.lent_mib,
    ),
    Attribute(
        "MemoryEvictions",
        "integer",
        "Jobs that `HAWKEYE_MEM_EVICT` has sent back to the queue since the startd started.",
        lambda report: report.evictions.total if report.sample.has_startd else None,
    ),
    Attribute(
        "HasHawkeyeMem", "boolean", "The plugin is installed and enabled.", lambda _: True, expires=False
    ),
    Attribute("HawkeyeMemVersion", "string", "Its version.", lambda _: __version__, expires=False),
    Attribute(
        "HawkeyeMemSampleTime",
        "integer",
        "When the sample was taken, in Unix time.",
        lambda report: report.sample.time_s,
        expires=False,
    ),
    Attribute(
        "HawkeyeMemFresh",
        "boolean",
        "The sample is less than 12 intervals old.",
        lambda _: True,
        expression=expressions.fresh,
        expires=False,
    ),
)

# For the expressions above and the shipped configuration. They exist only under a startd.
HELPERS = (
    Attribute(
        "HawkeyeMemEnforce",
        "boolean",
        "Every job needs room: the site has said so, or a job was evicted lately.",
        lambda report: report.enforcing,
        expires=False,
    ),
    Attribute(
        "HawkeyeMemCeilingMB",
        "integer",
        "The most that the machine could offer if every program ended. `hawkeye-mem why` reads it.",
        lambda report: report.ceiling_mib,
    ),
    Attribute(
        "HawkeyeMemJobSeen",
        "boolean",
        "This slot's job started before the sample.",
        expression=expressions.job_was_sampled,
        expires=False,
    ),
    Attribute(
        "HawkeyeMemOverMB",
        "integer",
        "RAM plus swap of a job that is past `HAWKEYE_MEM_HOLD_FACTOR`.",
        expression=expressions.over_limit,
    ),
    Attribute(
        "HawkeyeMemHoldReason",
        "string",
        "Defined while this slot's job is to be held.",
        expression=expressions.hold_reason,
    ),
    Attribute(
        "HawkeyeMemEvictReason",
        "string",
        "Defined while this slot's job is to be evicted.",
        expression=expressions.evict_reason,
    ),
    Attribute(
        "HawkeyeMemGivesReason",
        "boolean",
        "This startd can tell an evicted job why.",
        lambda report: report.settings.gives_reason,
        expires=False,
    ),
    Attribute(
        "HawkeyeMemLost",
        "string",
        "Defined while a policy that is switched on does not work. `hawkeye-mem pool` reads it.",
        expression=_lost,
        expires=False,
    ),
    Attribute(
        "HawkeyeMemFault",
        "string",
        "Defined while a knob is ignored or a figure cannot be measured. `hawkeye-mem pool` reads it.",
        lambda report: "; ".join(report.faults) or None,
    ),
    Attribute(
        "HawkeyeMemModes",
        "string",
        "Which of `enforce`, `evict` and `lend` are on, and `unasked` where the startd cannot be asked.",
        _modes,
        expires=False,
    ),
    Attribute(
        "HawkeyeMemUsesMB",
        "list",
        "The jobs' use by `DSlotId`, where the startd cannot be asked.",
        expression=unasked.uses,
        expires=False,
    ),
)
