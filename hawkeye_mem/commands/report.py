"""`hawkeye-mem report`: what memory cost in a period, and what each policy would have changed."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Iterator, Sequence

from hawkeye_mem.answers.report import prometheus
from hawkeye_mem.answers.report.ledger import Ledger
from hawkeye_mem.answers.report.page import page
from hawkeye_mem.answers.report.sections import Section, sections
from hawkeye_mem.answers.report.summary import Summary, summary
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.progress import waiting
from hawkeye_mem.base.text import printable
from hawkeye_mem.commands.output import printing_to
from hawkeye_mem.commands.terminal import paint, table, wrapped
from hawkeye_mem.pool import selection
from hawkeye_mem.pool.collector import NOT_DYNAMIC, Collector
from hawkeye_mem.pool.nodes import read_nodes
from hawkeye_mem.pool.period import Period
from hawkeye_mem.pool.schedd import Schedd, all_schedds


def run(options: argparse.Namespace) -> int:
    try:
        figures = _gather(options)
    except Failure:
        if options.format == "prometheus":  # no old value may outlive a failure
            with printing_to(options.output):
                print("\n".join(prometheus.metrics(None)))
        raise
    with printing_to(options.output):
        if options.format == "json":
            print(json.dumps(figures, indent=2))
        elif options.format == "prometheus":
            print("\n".join(prometheus.metrics(figures)))
        else:
            print("\n".join((page if options.format == "html" else _text)(sections(figures))))
    return 0


def _gather(options: argparse.Namespace) -> Summary:
    constraint, now_s = selection.checked(options.constraint), int(time.time())
    names = _machine_names(options)
    schedds = all_schedds(options.pool) if options.is_global else [Schedd(options.pool, options.name)]
    period = Period(schedds, options.pool, constraint, now_s - options.since, now_s, names)
    ledger = Ledger(period, options.limit, read_nodes(options.pool))
    with waiting("adding up"):
        return summary(ledger, period)


def _machine_names(options: argparse.Namespace) -> set[str] | None:
    """The machines that --machines selects, or None without that option."""
    if not options.machines:
        return None
    wanted = selection.all_of(NOT_DYNAMIC, selection.checked(options.machines, "--machines"))
    names = Collector(options.pool).machine_names(wanted)
    if not names:
        raise Failure("the collector lists no machine that matches --machines")
    return names


def _text(found: Sequence[Section]) -> Iterator[str]:
    for number, section in enumerate(found):
        yield ("\n" if number else "") + paint(section.title, "bold")
        yield from (wrapped(sentence, "  ", "  ") for sentence in section.sentences)
        if section.rows:
            heading, *body = section.rows
            rows = [[cell.upper() for cell in heading]]
            rows += [[printable(name, 40), *figures] for name, *figures in body]
            yield ""
            yield from ("  " + line for line in table(rows, "<" + ">" * len(heading)))
