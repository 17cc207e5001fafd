"""`hawkeye-mem watch`: stay resident and print an ad per sample."""

from __future__ import annotations

import os

from hawkeye_mem.probes.clock import LiveClock
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.tools import end_tools, file_suffix
from hawkeye_mem.probes.live import READINGS_APART_S, Installation, open_installation, package_stamp
from hawkeye_mem.probes.neighbours import FILE_NAME, Neighbours
from hawkeye_mem.resident.delivery import LagCure
from hawkeye_mem.resident.lifetime import SILENT_INTERVALS, KnobCheck, Stop, Watchdog
from hawkeye_mem.resident.log import StateLog
from hawkeye_mem.resident.sampler import Disabled, Sampler, Update
from hawkeye_mem.resident.schedule import Schedule
from hawkeye_mem.resident.state import StateFile, state_path

PATIENCE_S = 1  # for a probe that blocks; four of them in a row still beat the watchdog


def run(_options: object) -> int:
    stop, watchdog = Stop(), Watchdog()
    try:
        _loop(open_installation(), LiveClock(), stop, watchdog)
    finally:
        end_tools()
    return 0


def _loop(installation: Installation, clock: LiveClock, stop: Stop, watchdog: Watchdog) -> None:
    interval_s = installation.settings.interval_s
    sampler = _sampler(installation)
    schedule = Schedule(sampler, interval_s, first_due_s=clock.steady_s() + READINGS_APART_S)
    knobs, installed = KnobCheck(installation), package_stamp()
    startd = installation.startd
    lag_cure = LagCure(startd) if startd and startd.runs_us and installation.settings.stale_note else None
    while not stop.asked and not knobs.changed():
        clock.sleep(schedule.pause_s(clock.steady_s()))
        update = schedule.tick(clock.steady_s(), clock.wall_s())
        if update:
            print(update.text(), end="", flush=True)
            watchdog.expect_output_within(SILENT_INTERVALS * interval_s)
            knobs.ad_was_printed()
            if lag_cure and update.report and not update.repeats:
                lag_cure.ad_was_printed(update.report, update.push)
            # No package reconfigures a running startd, and a removed sampler must not go on enforcing.
            if (stamp := package_stamp()) != installed:
                if stamp is None:
                    print(Update(None, push=True).text(), end="", flush=True)
                break
    sampler.save()


def _sampler(installation: Installation) -> Sampler | Disabled:
    if not installation.settings.enable:
        return Disabled()
    node, folder, startd = installation.node(PATIENCE_S), installation.config.get("LOG"), installation.startd
    if not (folder and startd and startd.runs_us):
        return Sampler(node, installation.settings)
    saved = StateFile(state_path(folder), f"{startd.pid} {startd.address}")
    share_path = os.path.join(folder, FILE_NAME + file_suffix())
    neighbours = Neighbours(Files(), startd.pid or 0, share_path, installation.settings.lifetime_s)
    return Sampler(node, installation.settings, StateLog(folder, file_suffix()), saved, neighbours)
