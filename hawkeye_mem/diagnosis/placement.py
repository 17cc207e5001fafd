"""Where our configuration goes so that HTCondor reads it last, as a set of changes to files."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from hawkeye_mem.errors import Failure

LAST_IN_FOLDER = "zzz-hawkeye-mem.conf"
INCLUDED = "hawkeye-mem.inc"
HEADER = "# Written by `hawkeye-mem setup`, which replaces it. Keep your own settings in another file.\n"
_BEGIN = b"# Added by `hawkeye-mem setup`. Keep it last: it extends the policy above."
_INCLUDE = re.compile(rb"(\r?\n)?" + re.escape(_BEGIN) + rb"\r?\ninclude ifexist : ([^\r\n]+)(?:\r?\n)?")

Changes = Mapping[Path, "bytes | None"]  # each file's new content; None removes it


def removal(sources: Sequence[str]) -> dict[Path, bytes | None]:
    """`sources` are the files that HTCondor reads, in order. Only what `setup` wrote is touched."""
    changes: dict[Path, bytes | None] = {}
    for path in filter(Path.is_file, map(Path, sources)):
        content = path.read_bytes()
        for include in _INCLUDE.finditer(content):
            if _is_ours(included := Path(os.fsdecode(include[2]))):
                changes[included] = None
        if _is_ours(path):
            changes[path] = None
        elif _INCLUDE.search(content):
            changes[path] = _INCLUDE.sub(_gap, content)
    return changes


def installation(sources: Sequence[str], folders: Sequence[str], text: str) -> dict[Path, bytes | None]:
    """A file of our own in LOCAL_CONFIG_DIR where that comes last; else an include in the last file."""
    changes = removal(sources)
    theirs = [path for path in map(Path, sources) if path.is_file() and not _is_ours(path)]
    if not theirs:
        raise Failure("HTCondor reads no configuration file here: see CONDOR_CONFIG")
    last, content = theirs[-1], (HEADER + text).encode()
    folder = Path(folders[-1]) if folders else None
    if folder and folder.is_dir() and _is_read_before(last, theirs[0], folders):
        own = folder / LAST_IN_FOLDER
    else:
        # Beside the main file, since anything in the folder would be read a second time.
        own = (theirs[0] if last.parent in map(Path, folders) else last).with_name(INCLUDED).absolute()
        include = b"\n%s\ninclude ifexist : %s\n" % (_BEGIN, os.fsencode(own))
        before = changes.get(last)
        changes[last] = (last.read_bytes() if before is None else before) + include
    if own.exists() and not _is_ours(own):
        raise Failure(f"{own} was not written by setup, and is in its way: rename it")
    return {**changes, own: content}


def current(changes: Changes) -> dict[Path, bytes | None]:
    """The changes that undo these."""
    return {path: path.read_bytes() if path.exists() else None for path in changes}


def apply(changes: Changes) -> None:
    for path, content in changes.items():
        if content is None:
            path.unlink(missing_ok=True)
        elif path.exists():
            # In place, which keeps a site's file its owner, mode, links and security label.
            with open(path, "r+b") as file:
                file.write(content)
                file.truncate()
        else:
            path.write_bytes(content)
            path.chmod(0o644)  # whatever the umask, since every tool reads it


def _is_read_before(last: Path, main: Path, folders: Sequence[str]) -> bool:
    if last.parent == Path(folders[-1]):
        return last.name < LAST_IN_FOLDER
    return last == main or last.parent in map(Path, folders)


def _is_ours(path: Path) -> bool:
    return (
        path.name in (LAST_IN_FOLDER, INCLUDED)
        and path.is_file()
        and path.read_bytes().startswith(HEADER.encode())
    )


def _gap(include: re.Match[bytes]) -> bytes:
    """The line end that we added, if without it two of the site's lines would be joined."""
    before, after = include.string[: include.start()], include.string[include.end() :]
    return b"\n" if before and after and not before.endswith(b"\n") else b""
