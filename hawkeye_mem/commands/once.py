"""`hawkeye-mem`: print one ad."""

import argparse
import json
import sys
import time

import attr

from hawkeye_mem.ad.render import END, END_AND_PUSH, ad_text, plain_values
from hawkeye_mem.captures.replay import replay
from hawkeye_mem.decisions.decide import baseline, decide
from hawkeye_mem.decisions.eviction.evictions import Evictions
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.probes.live import Readings, open_installation, read_twice
from hawkeye_mem.resident.changes import differs_from
from hawkeye_mem.resident.state import StateFile

_DRAIN_LIMIT_S = 10


def run(options: argparse.Namespace) -> int:
    installation = None if options.replay is not None else open_installation()
    readings = read_twice(installation) if installation else replay(options.replay)
    report = report_of(readings)
    if options.format == "json":
        print(json.dumps(plain_values(report), indent=2))
    elif installation and installation.under_startd:
        push = report.settings.enable and differs_from(readings.published, report)
        print(ad_text(report), end=END_AND_PUSH if push else END, flush=True)
        _wait_until_read()
    else:
        print(ad_text(report), end="")
    return 0


def report_of(readings: Readings, saved: StateFile | None = None) -> Report:
    past = baseline(readings.earlier)
    if saved:
        past = saved.restore(past, readings.sample.counters.steady_s)
    so_far = Evictions(total=(readings.published and readings.published.evictions) or 0)
    return decide(readings.sample, attr.evolve(past, verdict=None, evictions=so_far), readings.settings)[0]


def _wait_until_read() -> None:
    """Once a cron job has exited, the startd reads only about 9 KiB more of its output."""
    if sys.platform != "win32":
        import fcntl
        import termios

        deadline_s = time.monotonic() + _DRAIN_LIMIT_S
        while time.monotonic() < deadline_s and any(fcntl.ioctl(sys.stdout, termios.FIONREAD, bytes(4))):
            time.sleep(0.01)
