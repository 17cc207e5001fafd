"""`hawkeye-mem watch`: stay resident and print an ad per sample."""

from __future__ import annotations

import functools
import itertools
import os
import time

import attr

from hawkeye_mem.ad.render import standing_ads
from hawkeye_mem.decisions.eviction.evictions import Evictions
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.tools import end_tools, file_suffix
from hawkeye_mem.probes.live import READINGS_APART_S, Installation, open_installation, package_stamp
from hawkeye_mem.probes.neighbours import FILE_NAME, Neighbours
from hawkeye_mem.probes.time_limit import TimeLimited
from hawkeye_mem.resident.delivery import Waker, deliver
from hawkeye_mem.resident.lifetime import SILENT_INTERVALS, KnobCheck, Stop, Watchdog
from hawkeye_mem.resident.log import StateLog
from hawkeye_mem.resident.restart_request import RestartRequest
from hawkeye_mem.resident.sampler import Disabled, Sampler, Update
from hawkeye_mem.resident.schedule import Schedule
from hawkeye_mem.resident.state import StateFile, state_path

PATIENCE_S = 1  # for a probe that blocks; four of them in a row still beat the watchdog
_ADS_PER_REFRESH = 4  # a third of a sample's lifetime


def run(_options: object) -> int:
    stop, watchdog = Stop(), Watchdog()
    try:
        _loop(open_installation(), stop, watchdog)
    finally:
        end_tools()
    return 0


def _loop(installation: Installation, stop: Stop, watchdog: Watchdog) -> None:
    installation, waker = _with_waker(installation)
    interval_s, evictions = installation.settings.knobs.interval_s, Evictions()
    sampler = _sampler(installation)
    schedule = Schedule(sampler, interval_s, first_due_s=time.monotonic() + READINGS_APART_S)
    knobs, installed = KnobCheck(installation), package_stamp()
    lagging = (
        installation.startd if installation.under_startd and installation.settings.site.stale_note else None
    )
    delivery, turns = TimeLimited(patience_s=0), itertools.cycle(range(_ADS_PER_REFRESH))
    if installation.under_startd:
        print(standing_ads(installation.settings), end="")
    while not stop.asked and not knobs.changed():
        time.sleep(schedule.pause_s(time.monotonic()))
        update = schedule.tick(time.monotonic(), int(time.time()))
        if update:
            print(update.text(), end="", flush=True)
            watchdog.expect_output_within(SILENT_INTERVALS * interval_s)
            knobs.ad_was_printed()
            evictions = update.report.evictions if update.report else evictions
            if lagging and update.report and (next(turns) == 0 or update.push):
                delivery.run(functools.partial(deliver, lagging, update.report))
            # No package reconfigures a running startd, and a removed sampler must not go on enforcing.
            if (stamp := package_stamp()) != installed:
                if stamp is None:
                    print(Update(None, push=True).text(), end="", flush=True)
                break
        if waker:
            waker.look(evictions, time.monotonic())
    sampler.save()


def _with_waker(installation: Installation) -> tuple[Installation, Waker | None]:
    """The installation with its final settings, and a waker if the startd needs one."""
    # If a first try fails, the forecast looks a whole poll ahead. Each eviction tries again.
    startd, settings = installation.startd, installation.settings
    if not (
        startd
        and startd.runs_us
        and settings.knobs.enable
        and settings.evicts
        and settings.site.polling_s > 1
    ):
        return installation, None
    site = attr.evolve(settings.site, wakes=startd.wake())
    return attr.evolve(installation, settings=attr.evolve(settings, site=site)), Waker(startd)


def _sampler(installation: Installation) -> Sampler | Disabled:
    if not installation.settings.knobs.enable:
        return Disabled()
    node, folder, startd = installation.node(PATIENCE_S), installation.config.get("LOG"), installation.startd
    if not (folder and startd and startd.runs_us):
        return Sampler(node, installation.settings)
    saved = StateFile(state_path(folder), f"{startd.pid} {startd.address}")
    share_path = os.path.join(folder, FILE_NAME + file_suffix())
    neighbours = Neighbours(Files(), startd.pid or 0, share_path, installation.settings.knobs.lifetime_s)
    log = StateLog(folder, file_suffix())
    return Sampler(node, installation.settings, log, saved, neighbours, RestartRequest(folder))
