"""The command line. A command's module is imported only when it runs, which keeps the sampler small."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from hawkeye_mem import __version__
from hawkeye_mem.errors import Failure
from hawkeye_mem.text import printable

EXIT_FAILURE, EXIT_INTERRUPTED, EXIT_CLOSED_PIPE = 1, 130, 141  # the last two as a shell reports them


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        status: int = importlib.import_module(f"hawkeye_mem.commands.{options.command or 'once'}").run(
            options
        )
        sys.stdout.flush()
    except Failure as failure:
        print(f"hawkeye-mem: {printable(str(failure))}", file=sys.stderr)
        return EXIT_FAILURE
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except OSError as error:
        # Python would try the unwritten output again at exit, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return EXIT_CLOSED_PIPE
        print(f"hawkeye-mem: {printable(str(error))}", file=sys.stderr)
        return EXIT_FAILURE
    return status


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="hawkeye-mem",
        description="Advertise real memory to HTCondor. With no command, print this machine's ad once.",
        epilog="In a submit file: requirements = TARGET.AvailMemPerSlot >= RequestMemory",
    )
    top.add_argument("--version", action="version", version=f"hawkeye-mem {__version__}")
    _add_format(top, "classad", "json")
    _add_replay(top)
    commands = top.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")

    command("watch", "stay resident and print an ad per sample, for the startd")
    command("config", "print the HTCondor configuration for this installation")
    return top


def _add_format(command: argparse.ArgumentParser, *formats: str) -> None:
    command.add_argument(
        "--format",
        type=lambda text: text.strip().lower(),
        choices=formats,
        default=formats[0],
        help=f"default: {formats[0]}",
    )


def _add_replay(command: argparse.ArgumentParser) -> None:
    command.add_argument("--replay", metavar="DIR", help="read a capture instead of this machine")
