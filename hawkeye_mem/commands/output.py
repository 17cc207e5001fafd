"""An answer goes to the terminal, or with --output to a file."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path

from hawkeye_mem.base.errors import Failure


@contextlib.contextmanager
def printing_to(path: str | None) -> Iterator[None]:
    """With a path, all that the block prints replaces that file in one step.

    The block then sees no terminal, so it uses no colour and cuts no line to a window's width.
    """
    if path is None:
        yield
        return
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        yield
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise Failure(f"cannot replace {path}: it is not a plain file")
    unfinished = target.with_name(f".{target.name}.{os.getpid()}")  # no collector reads a name like that
    try:
        unfinished.write_text(printed.getvalue(), encoding="utf-8", errors="replace")
        unfinished.replace(target)
    except OSError as error:
        unfinished.unlink(missing_ok=True)
        raise Failure(f"cannot write {path}: {error.strerror}") from None
