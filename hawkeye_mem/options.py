"""The commands and their options."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from hawkeye_mem import __version__

MAX_HISTORY = 1_000_000


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="hawkeye-mem",
        description="Advertise real memory to HTCondor. With no command, print this machine's ad once.",
        epilog="In a submit file: requirements = TARGET.AvailMemPerSlot >= RequestMemory",
    )
    top.add_argument("--version", action="version", version=f"hawkeye-mem {__version__}")
    _add_format(top, "classad", "json", default=None)
    _add_replay(top, default=None)
    commands = top.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")

    command("watch", "stay resident and print an ad per sample, for the startd")
    command("config", "print the HTCondor configuration for this installation")
    _add_replay(command("status", "show where this node's memory is"), default=argparse.SUPPRESS)
    command("check", "diagnose this node's set-up")
    capture = command("capture", "record this node for --replay or a bug report")
    capture.add_argument("folder", metavar="DIR", help="a folder that does not exist yet")

    why = command("why", "explain why a job is idle, held or gone")
    why.add_argument("job", metavar="JOB", help="123.4, or 123 for the cluster's first idle job")
    _add_pool_options(why, "consider only slots that match", "text", "json")
    pool = command("pool", "show where memory is short in the pool")
    _add_pool_options(pool, "show only slots that match", "text", "json", "prometheus")
    _add_limit(pool, default=5000)
    advise = command("advise", "suggest request_memory from finished jobs")
    advise.add_argument("subject", metavar="JOB | USER", nargs="?", help="default: your own jobs")
    _add_pool_options(advise, "use only jobs that match", "text", "json")
    _add_limit(advise, default=10000)
    return top


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    top = parser()
    options = top.parse_args(arguments)
    # Options of the bare command must not be dropped silently when they come before another.
    if options.replay is not None and options.command not in (None, "status"):
        top.error(f"--replay does not go with {options.command}")
    if options.format == "classad" and options.command:
        top.error(f"--format classad does not go with {options.command}")
    if options.format and options.command not in (None, "why", "pool", "advise"):
        top.error(f"--format does not go with {options.command}")
    return options


def _add_format(command: argparse.ArgumentParser, *formats: str, default: str | None) -> None:
    command.add_argument(
        "--format",
        type=lambda text: text.strip().lower(),
        choices=formats,
        default=default,
        help=f"default: {formats[0]}",
    )


def _add_replay(command: argparse.ArgumentParser, default: str | None) -> None:
    command.add_argument("--replay", metavar="DIR", default=default, help="read a capture, not this machine")


def _add_pool_options(command: argparse.ArgumentParser, constraint: str, *formats: str) -> None:
    command.add_argument("-pool", "--pool", metavar="HOST[:PORT]", type=str.strip, help="the collector")
    command.add_argument("-name", "--name", metavar="SCHEDD", type=str.strip, help="default: the local one")
    command.add_argument("-constraint", "--constraint", metavar="EXPR", action="append", help=constraint)
    _add_format(command, *formats, default=argparse.SUPPRESS)


def _add_limit(command: argparse.ArgumentParser, default: int) -> None:
    def count(text: str) -> int:
        if not 0 <= int(text) <= MAX_HISTORY:
            raise argparse.ArgumentTypeError(f"expected 0 to {MAX_HISTORY}")
        return int(text)

    words = f"read at most the newest N finished jobs (default: {default})"
    command.add_argument("-limit", "--limit", metavar="N", type=count, default=default, help=words)
