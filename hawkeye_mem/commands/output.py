"""An answer goes to the terminal, or with --output to a file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from hawkeye_mem.base.errors import Failure


def write(lines: Iterable[str], path: str | None) -> None:
    if path is None:
        print("\n".join(lines))
        return
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise Failure(f"cannot replace {path}: it is not a plain file")
    unfinished = target.with_name(f".{target.name}.{os.getpid()}")  # no collector reads a name like that
    try:
        unfinished.write_text("\n".join(lines) + "\n", encoding="utf-8")
        unfinished.replace(target)
    except OSError as error:
        unfinished.unlink(missing_ok=True)
        raise Failure(f"cannot write {path}: {error.strerror}") from None
