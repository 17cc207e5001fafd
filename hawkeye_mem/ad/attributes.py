"""Every attribute, for the ad, the JSON and the START re-check. docs/reference.md has their meanings."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import attr

from hawkeye_mem import __version__
from hawkeye_mem.ad import expressions, room, unasked
from hawkeye_mem.ad.literals import Value, literal
from hawkeye_mem.base.policy import RECHECK
from hawkeye_mem.decisions.health import desktop
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.sample import Kind, Slot, Use


@attr.frozen
class Attribute:
    name: str
    value: Callable[[Report], Value] = lambda report: None
    slot_value: Callable[[Report, Slot], Value] | None = None  # for one that differs by slot
    expression: Callable[[Report], str] | None = None  # under a startd, in place of the value
    expires: bool = True
    # One that is left out keeps its old value in the ad that policy reads. So nothing may read it meanwhile.
    is_read: Callable[[Report], object] = lambda report: True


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
    return 0 if has_none else _slot_total(report, slot, lambda use: use.swap_mib)


def _swap(report: Report) -> str:
    return "0" if report.sample.memory.swap_total_mib == 0 else expressions.job_figure(report, _swap_mib)


def _jobs_mib(report: Report) -> int | None:
    jobs = report.sample.jobs
    return None if jobs is None else _total(jobs.values(), lambda use: use.rss_mib)


def _reason(report: Report) -> str:
    cause = (report.sample.unasked and report.settings.site.stale_note) or "the sampler is not running"
    stale = f"no sample for {report.settings.knobs.lifetime_s} s: {cause}"
    return expressions.while_fresh(expressions.with_drain(report, report.reason), otherwise=literal(stale))


def _lost(report: Report) -> str:
    names = ["HAWKEYE_MEM_ENFORCE"] if report.settings.knobs.enforce else []
    names += [name for name in report.settings.knobs.policies if name != RECHECK]
    stale = literal(f"{' and '.join(names)} cannot work without a sample" if names else None)
    return expressions.while_fresh(
        expressions.with_drain(report, "; ".join(report.broken_policies)), otherwise=stale
    )


def _modes(report: Report) -> str:
    modes = {
        "enforce": report.settings.knobs.enforces,
        "evict": report.settings.evicts,
        "lend": report.lends,
        "pause": report.settings.pauses,
        "restart": report.needs_restart,
        "closing": report.sample.is_closing,
        "unasked": report.sample.unasked,
        "wake": report.settings.site.wakes,
    }
    return " ".join(name for name, is_on in modes.items() if is_on)


def _core_seconds(report: Report) -> str | None:
    """The core-seconds gained, lost to evictions, and spent paused, as one text for `pool`."""
    # Three attributes would make each slot's ad larger.
    if report.account is None or not report.settings.evicts:
        return None
    return " ".join(str(round(core_s)) for core_s in report.account)


def _victims(report: Report) -> object:
    return report.evictions.victims


def _pauses(report: Report) -> object:
    return report.evictions.pauses


def _desktop_in_use(report: Report) -> bool | None:
    first = report.sample.slots[0] if report.sample.slots else None
    return desktop.in_use(report.sample, first, report.settings.site.keyboard_slots)


PUBLIC = (
    Attribute("FreeMemoryMB", lambda report: report.sample.memory.free_mib),
    Attribute("AvailMemoryMB", lambda report: report.health.limit.mib if report.health else None),
    Attribute(
        "AvailMemPerSlot",
        lambda report: report.room_mib(None),
        slot_value=Report.room_mib,
        expression=room.room,
    ),
    Attribute("SwapTotalMB", lambda report: report.sample.memory.swap_total_mib),
    Attribute("SwapUsedMB", lambda report: report.sample.memory.swap_used_mib),
    Attribute("SwapPressure", lambda report: report.pressure.swap_pressure),
    Attribute("MemoryStallPct", lambda report: report.pressure.stall_percent),
    Attribute(
        "SlotRssMB", slot_value=_rss_mib, expression=lambda report: expressions.job_figure(report, _rss_mib)
    ),
    Attribute("SlotSwapMB", slot_value=_swap_mib, expression=_swap),
    Attribute("JobsMemoryMB", _jobs_mib),
    Attribute(
        "DesktopMemoryMB", lambda report: report.sample.desktop.memory_mib if report.sample.desktop else None
    ),
    Attribute(
        "DesktopLoadAvg", lambda report: report.sample.desktop.load_cores if report.sample.desktop else None
    ),
    Attribute("DesktopUserCount", lambda report: report.sample.logins.user_count),
    Attribute("HasDesktop", lambda report: report.sample.logins.has_desktop),
    Attribute("DesktopInUse", _desktop_in_use, expression=expressions.desktop_in_use),
    Attribute("MemoryStarved", lambda report: report.starved),
    Attribute("MemoryReason", lambda report: report.reason, expression=_reason, expires=False),
    Attribute("MemoryStateSince", lambda report: report.health.starvation.since_s if report.health else None),
    Attribute("MemoryLentMB", lambda report: report.lent_mib),
    Attribute("MemoryEvictions", lambda report: report.evictions.total if report.sample.has_startd else None),
    Attribute("MemoryPausedJobs", lambda report: len(report.evictions.paused)),
    Attribute("MemoryPausedSince", lambda report: report.paused_since_s),
    Attribute("HasHawkeyeMem", lambda _: True, expires=False),
    Attribute("HawkeyeMemVersion", lambda _: __version__, expires=False),
    Attribute("HawkeyeMemSampleTime", lambda report: report.sample.time_s, expires=False),
    Attribute("HawkeyeMemFresh", lambda _: True, expression=expressions.fresh, expires=False),
)

# For the expressions above and the shipped configuration. They exist only under a startd.
HELPERS = (
    Attribute("HawkeyeMemEnforce", expression=room.enforce, expires=False),
    Attribute("HawkeyeMemCeilingMB", lambda report: report.ceiling_mib),
    Attribute("HawkeyeMemWithheldMB", expression=room.withheld, is_read=room.withheld_mib),
    Attribute("HawkeyeMemTakenMB", expression=room.taken, is_read=room.shares_room),
    Attribute("HawkeyeMemNewJobsMB", expression=room.new_jobs, is_read=room.gives_loans),
    Attribute("HawkeyeMemOverMB", expression=expressions.over_limit, is_read=expressions.may_hold),
    Attribute("HawkeyeMemHoldReason", expression=expressions.hold_reason),
    Attribute("HawkeyeMemEvictReason", expression=expressions.evict_reason),
    Attribute("HawkeyeMemPauseReason", expression=expressions.pause_reason),
    Attribute("HawkeyeMemWasPaused", expression=expressions.was_paused, expires=False),
    Attribute("HawkeyeMemSiteSuspends", expression=expressions.site_suspends, expires=False, is_read=_pauses),
    Attribute("HawkeyeMemVacateS", lambda report: report.evictions.vacate_s, expires=False, is_read=_victims),
    Attribute("HawkeyeMemSetAsideMB", expression=room.set_aside),
    Attribute("HawkeyeMemUnlentMB", expression=room.unlent),
    Attribute(
        "HawkeyeMemGivesReason",
        lambda report: report.settings.site.gives_reason,
        expires=False,
        is_read=_victims,
    ),
    Attribute("HawkeyeMemLost", expression=_lost, expires=False),
    Attribute("HawkeyeMemFault", lambda report: "; ".join(report.faults) or None),
    Attribute("HawkeyeMemCoreSeconds", _core_seconds, expires=False),
    Attribute("HawkeyeMemModes", _modes, expires=False),
    Attribute(
        "HawkeyeMemUsesMB", expression=unasked.uses, expires=False, is_read=lambda report: report.budget
    ),
)
