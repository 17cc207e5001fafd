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
from hawkeye_mem.base.text import printable
from hawkeye_mem.commands.output import write
from hawkeye_mem.commands.terminal import paint, table, wrapped
from hawkeye_mem.pool import machines, selection
from hawkeye_mem.pool.period import Period
from hawkeye_mem.pool.schedd import Schedd, all_schedds
from hawkeye_mem.simulation.history import forecast


def run(options: argparse.Namespace) -> int:
    try:
        figures = _gather(options)
    except Failure:
        if options.format == "prometheus":
            write(prometheus.metrics(None), options.output)
        raise
    if options.format == "json":
        write([json.dumps(figures, indent=2)], options.output)
    elif options.format == "prometheus":
        write(prometheus.metrics(figures), options.output)
    else:
        write((page if options.format == "html" else _text)(sections(figures)), options.output)
    return 0


def _gather(options: argparse.Namespace) -> Summary:
    constraint, now_s = selection.checked(options.constraint), int(time.time())
    names = _machine_names(options)
    schedds = all_schedds(options.pool) if options.is_global else [Schedd(options.pool, options.name)]
    nodes = [node for node in machines.read_nodes(options.pool) if names is None or node.name in names]
    period = Period(schedds, constraint, now_s - options.since, now_s, names)
    ledger = Ledger(period, options.limit, nodes)
    return summary(ledger, period, {} if options.format == "prometheus" else forecast(ledger.modelled, nodes))


def _machine_names(options: argparse.Namespace) -> set[str] | None:
    if not options.machines:
        return None
    names = machines.matching(options.pool, selection.checked(options.machines, "--machines"))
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
