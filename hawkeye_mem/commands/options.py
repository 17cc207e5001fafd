"""The commands and their options."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Sequence

from hawkeye_mem import __version__
from hawkeye_mem.base import units
from hawkeye_mem.sample import MAX_SLOTS

MAX_HISTORY = 1_000_000
MAX_NODES = 100_000


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="hawkeye-mem",
        description="Advertise real memory to HTCondor. With no command, print this machine's ad once.",
        epilog="In a submit file: requirements = TARGET.AvailMemPerSlot >= RequestMemory",
        add_help=False,
    )
    _add_help(top)
    top.add_argument("-version", "--version", action="version", version=f"hawkeye-mem {__version__}")
    _add_format(top, "classad", "json", default=None)
    _add_replay(top, default=None)
    commands = top.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sentence = summary[0].upper() + summary[1:] + "."
        added = commands.add_parser(name, help=summary, description=sentence, add_help=False)
        _add_help(added)
        return added

    command("watch", "stay resident and print an ad per sample, for the startd")
    setup = command("setup", "put the configuration where this HTCondor reads it last")
    setup.add_argument("--dry-run", action="store_true", help="only say what would change")
    setup.add_argument("--remove", action="store_true", help="take out what setup wrote")
    setup.add_argument("--access-point", action="store_true", help="record the node's state with each job")
    words = "with --access-point: make every vanilla job ask for room"
    setup.add_argument("--ask-for-all", action="store_true", help=words)
    words = "with --access-point: run a job that is held for memory again, with more"
    setup.add_argument("--retry", action="store_true", help=words)
    command("retry", "stay resident and give jobs that are held for memory more, for the master")
    command("config", "print the HTCondor configuration for this installation")
    status = command("status", "show where this node's memory is")
    _add_replay(status, default=argparse.SUPPRESS)
    check = command("check", "diagnose this node's or access point's set-up")
    for each in (setup, status, check):
        _add_format(each, "text", "json", default=argparse.SUPPRESS)
    capture = command("capture", "record this node for --replay or a bug report")
    capture.add_argument("folder", metavar="DIR", help="a folder that does not exist yet")
    restart = command("restart", "close this node, wait for its last job, and restart its startd")
    for each in (setup, status, check, capture, restart):
        words = "the startd that was started with this -local-name"
        each.add_argument("-local-name", "--local-name", metavar="NAME", type=str.strip, help=words)

    why = command("why", "explain why jobs are idle, held or gone")
    _add_subject(why, "job")
    _add_pool_options(why, "consider only slots that match", "text", "json")
    pool = command("pool", "show where memory is short in the pool")
    _add_pool_options(pool, "show only slots that match", "text", "json", "prometheus")
    _add_limit(pool, default=5000)
    _add_output(pool)
    advise = command("advise", "suggest request_memory from finished jobs")
    _add_subject(advise, "subject")
    _add_pool_options(advise, "use only jobs that match", "text", "json")
    _add_limit(advise, default=10000)
    _add_simulate(command("simulate", "try each policy on a queue, in a model"))
    report = command("report", "sum up what memory cost in a period, from the history")
    words = "such as 12h, 30d or 2026-01-31 (default: 7d)"
    report.add_argument("--since", metavar="PERIOD", type=_period_s, default="7d", help=words)
    _add_pool_options(report, "use only jobs that match", "text", "json", "html", "prometheus")
    _add_output(report)
    words = "use only runs on nodes that have a slot which matches"
    report.add_argument("-machines", "--machines", metavar="EXPR", action="append", help=words)
    words = "read every schedd of the pool"
    report.add_argument(
        "-global", "--global", "--all-schedds", dest="is_global", action="store_true", help=words
    )
    _add_limit(report, default=MAX_HISTORY)
    return top


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    top = parser()
    options = top.parse_args(arguments)
    # Options of the bare command must not be dropped silently when they come before another.
    if options.replay is not None and options.command not in (None, "status"):
        top.error(f"--replay does not go with {options.command}")
    if options.format == "classad" and options.command:
        top.error(f"--format classad does not go with {options.command}")
    if options.format and options.command in ("watch", "retry", "config", "capture", "restart"):
        top.error(f"--format does not go with {options.command}")
    if options.command == "setup" and options.ask_for_all and not options.access_point:
        top.error("--ask-for-all goes with --access-point. On a node, set HAWKEYE_MEM_ENFORCE")
    if options.command == "setup" and options.retry and not options.access_point:
        top.error("--retry goes with --access-point")
    if options.command == "report" and options.is_global and options.name:
        top.error("-global does not go with -name")
    return options


def _add_simulate(simulate: argparse.ArgumentParser) -> None:
    add = simulate.add_argument
    add("trace", metavar="TRACE", nargs="?", help="a .jsonl or .jsonl.gz file (default: this pool's history)")
    add(
        "--memory",
        metavar="SIZE",
        type=_size_mib,
        help="the node's RAM (default: your pool's node, or with a trace this machine)",
    )
    add("--cores", metavar="N", type=_whole(1, MAX_SLOTS), help="its cores (with the same default)")
    words = "nodes in the pool (default: 1 for a trace, and the pool's own for its history)"
    add("--nodes", metavar="N", type=_whole(1, MAX_NODES), help=words)
    words = "equal static slots (default: one partitionable)"
    add("--static-slots", metavar="N", type=_whole(0, MAX_SLOTS), default=0, help=words)
    add("--owner", metavar="SIZE", type=_size_mib, help="an owner who comes and goes, with up to this much")
    add("--swap", metavar="SIZE", type=_size_mib, help="swap on disk, which adds the policy pause")
    add("--swap-speed", metavar="MB/S", type=_whole(2, 100_000), help="of that disk (default: 100)")
    add("--policy", metavar="NAME", action="append", help="only this one, beside stock")
    add("--set", metavar="KNOB=VALUE", action="append", help="try a knob")
    add("--seed", metavar="N", type=_whole(0, 2**32), help="shuffle the jobs and the owner's visits")
    _add_pool_options(simulate, "from history, use only jobs that match", "text", "json")
    _add_limit(simulate, default=2000)


def _size_mib(text: str) -> int:
    try:
        mib = round(units.size(text).mib)
    except ValueError as error:
        is_ambiguous = "," in text
        raise argparse.ArgumentTypeError(error if is_ambiguous else "expected a size such as 62G") from None
    if not 256 <= mib <= 2**30:
        raise argparse.ArgumentTypeError("expected a size from 256M up, such as 62G; a bare number is MB")
    return mib


def _period_s(text: str) -> int:
    try:
        return units.period_s(text, time.time())
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None


def _whole(least: int, most: int) -> Callable[[str], int]:
    """A parser for a whole number in that range."""

    def count(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"expected {least} to {most}")
        return int(text)

    return count


def _add_format(command: argparse.ArgumentParser, *formats: str, default: str | None) -> None:
    command.add_argument(
        "--format",
        type=lambda text: text.strip().lower(),
        choices=formats,
        default=default,
        help=f"{', '.join(formats)} (default: {formats[0]})",
        metavar="FORMAT",
    )
    words = "the same as --format json"
    command.add_argument(
        "-json", "--json", dest="format", action="store_const", const="json", default=default, help=words
    )


def _add_help(command: argparse.ArgumentParser) -> None:
    command.add_argument("-h", "-help", "--help", action="help", help="show this help")


def _add_subject(command: argparse.ArgumentParser, name: str) -> None:
    words = "a job, cluster, DAG or user (default: your own jobs)"
    command.add_argument(name, metavar="JOB | USER", nargs="?", help=words)


def _add_replay(command: argparse.ArgumentParser, default: str | None) -> None:
    command.add_argument("--replay", metavar="DIR", default=default, help="read a capture, not this machine")


def _add_pool_options(command: argparse.ArgumentParser, constraint: str, *formats: str) -> None:
    command.add_argument("-pool", "--pool", metavar="HOST[:PORT]", type=str.strip, help="the collector")
    words = "the schedd (default: the local one)"
    command.add_argument("-name", "--name", metavar="SCHEDD", type=str.strip, help=words)
    command.add_argument("-constraint", "--constraint", metavar="EXPR", action="append", help=constraint)
    _add_format(command, *formats, default=argparse.SUPPRESS)


def _add_output(command: argparse.ArgumentParser) -> None:
    command.add_argument("--output", metavar="FILE", help="replace this file in one step, and print nothing")


def _add_limit(command: argparse.ArgumentParser, default: int) -> None:
    words = f"read at most the newest N finished jobs (default: {default})"
    command.add_argument(
        "-limit", "--limit", metavar="N", type=_whole(0, MAX_HISTORY), default=default, help=words
    )
