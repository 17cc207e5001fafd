"""`hawkeye-mem`: print one ad."""

from __future__ import annotations

import argparse
import json

import attr

from hawkeye_mem.ad.render import END, END_AND_PUSH, ad_text, plain_values, standing_ads
from hawkeye_mem.captures.replay import replay
from hawkeye_mem.decisions.decide import baseline, decide
from hawkeye_mem.decisions.eviction.evictions import Evictions
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.probes.live import Readings, open_installation, read_twice
from hawkeye_mem.resident.changes import differs_from
from hawkeye_mem.resident.delivery import deliver
from hawkeye_mem.resident.state import StateFile


def run(options: argparse.Namespace) -> int:
    installation = None if options.replay is not None else open_installation()
    readings = read_twice(installation) if installation else replay(options.replay)
    report = report_of(readings)
    if options.format == "json":
        print(json.dumps(plain_values(report), indent=2))
    elif installation and installation.startd and installation.startd.runs_us:
        push = report.settings.knobs.enable and differs_from(readings.published, report)
        print(standing_ads(report.settings) + ad_text(report), end=END_AND_PUSH if push else END, flush=True)
        deliver(installation.startd, report)
    else:
        print(ad_text(report), end="")
    return 0


def report_of(readings: Readings, saved: StateFile | None = None) -> Report:
    past = baseline(readings.earlier)
    if saved:
        past = saved.restore(past, readings.sample.counters.steady_s)
    so_far = Evictions(total=(readings.published and readings.published.evictions) or 0)
    report, _ = decide(
        readings.sample, attr.evolve(past, starvation=None, evictions=so_far), readings.settings
    )
    # Only the resident sampler pauses jobs.
    now = report.situation
    pauses = {name: each for name, each in past.evictions.pauses.items() if now and each.victim.is_there(now)}
    return attr.evolve(report, evictions=report.evictions._replace(pauses=pauses))
