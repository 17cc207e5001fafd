"""Run a command, and turn whatever ends it into one line and an exit status."""

from __future__ import annotations

import importlib
import io
import os
import sys
from collections.abc import Sequence

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import printable

EXIT_FAILURE, EXIT_INTERRUPTED, EXIT_CLOSED_PIPE = 1, 130, 141  # the last two as a shell reports them


def main(arguments: Sequence[str] | None = None) -> int:
    if sys.stdout is None:
        _complain("standard output is closed")
        return EXIT_FAILURE
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a job's name need not fit the terminal's character set
    try:
        status = _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except Failure as failure:
        _complain(str(failure))
        return EXIT_FAILURE
    except UnicodeError as error:  # HTCondor's bindings raise this, for any text in an ad
        _complain(f"HTCondor has text that is not UTF-8: {error}")
        return EXIT_FAILURE
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except OSError as error:
        # Python would try the unwritten output again at exit, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        closed = isinstance(error, BrokenPipeError)
        _complain("the output was closed before the end" if closed else str(error))
        return EXIT_CLOSED_PIPE if closed else EXIT_FAILURE
    return status


def _run(arguments: list[str]) -> int:
    """Run the command, and return its exit status."""
    # We import only what the command needs. For the resident sampler, argparse alone would be 2 MiB.
    command, options = "watch", None
    if arguments != [command]:
        from hawkeye_mem.commands.options import parse

        options = parse(arguments)
        command = options.command or "once"
        if getattr(options, "local_name", None):
            os.environ["CONDOR_LOCAL_NAME"] = options.local_name  # as that startd tells its own sampler
    status: int = importlib.import_module(f"hawkeye_mem.commands.{command}").run(options)
    return status


def _complain(message: str) -> None:
    print(f"hawkeye-mem: {printable(message)}", file=sys.stderr)
