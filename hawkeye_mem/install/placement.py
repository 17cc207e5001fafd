"""Where our configuration goes so that HTCondor reads it last, as a set of changes to files."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hawkeye_mem.base.errors import Failure

HEADER = "# Written by `hawkeye-mem setup`, which replaces it. Keep your own settings in another file.\n"
_BEGIN = b"# Added by `hawkeye-mem setup`. Keep it last: it extends the policy above."
_INCLUDE = re.compile(rb"(\r?\n)?" + re.escape(_BEGIN) + rb"\r?\ninclude ifexist : ([^\r\n]+)(?:\r?\n)?")

Changes = Mapping[Path, "bytes | None"]  # each file's new content; None removes it


class Part(NamedTuple):
    """The two names that one of our files can have."""

    last_in_folder: str
    included: str


NODE = Part("zzz-hawkeye-mem.conf", "hawkeye-mem.inc")
ACCESS_POINT = Part("zzz-hawkeye-mem-access-point.conf", "hawkeye-mem-access-point.inc")
ALL_NAMES = (*NODE, *ACCESS_POINT)


def removal(sources: Sequence[str], names: Sequence[str] = ALL_NAMES) -> dict[Path, bytes | None]:
    """`sources` are the files that HTCondor reads, in order. Only what `setup` wrote is touched."""

    def without(include: re.Match[bytes]) -> bytes:
        return _gap(include) if _included(include).name in names else include[0]

    changes: dict[Path, bytes | None] = {}
    for path in filter(Path.is_file, map(Path, sources)):
        content = path.read_bytes()
        for own in (path, *map(_included, _INCLUDE.finditer(content))):
            if own.name in names and _is_ours(own):
                changes[own] = None
        if not _is_ours(path) and (rest := _INCLUDE.sub(without, content)) != content:
            changes[path] = rest
    return changes


def installation(
    sources: Sequence[str], folders: Sequence[str], text: str, part: Part = NODE
) -> dict[Path, bytes | None]:
    """A file of our own in LOCAL_CONFIG_DIR where that comes last; else an include in the last file."""
    changes = removal(sources, part)
    theirs = [path for path in map(Path, sources) if path.is_file() and not _is_ours(path)]
    if not theirs:
        raise Failure("HTCondor reads no configuration file here: see CONDOR_CONFIG")
    last, content = theirs[-1], (HEADER + text).encode()
    folder = Path(folders[-1]) if folders else None
    if folder and folder.is_dir() and _is_read_before(last, theirs[0], folders, part):
        own = folder / part.last_in_folder
    else:
        # Beside the main file, since anything in the folder would be read a second time.
        own = (theirs[0] if last.parent in map(Path, folders) else last).with_name(part.included).absolute()
        include = b"\n%s\ninclude ifexist : %s\n" % (_BEGIN, os.fsencode(own))
        now, before = last.read_bytes(), changes.get(last)
        _, found, after = now.partition(include)
        is_in_place = found and not _INCLUDE.sub(b"", after)
        changes[last] = now if is_in_place else (now if before is None else before) + include
    if own.exists() and not _is_ours(own):
        raise Failure(f"{own} was not written by setup, and is in its way: rename it")
    return {**changes, own: content}


def _included(include: re.Match[bytes]) -> Path:
    return Path(os.fsdecode(include[2]))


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


def _is_read_before(last: Path, main: Path, folders: Sequence[str], part: Part) -> bool:
    if last.parent == Path(folders[-1]):
        return last.name < part.last_in_folder
    return last == main or last.parent in map(Path, folders)


def _is_ours(path: Path) -> bool:
    return path.name in ALL_NAMES and path.is_file() and path.read_bytes().startswith(HEADER.encode())


def _gap(include: re.Match[bytes]) -> bytes:
    """The line end that we added, if without it two of the site's lines would be joined."""
    before, after = include.string[: include.start()], include.string[include.end() :]
    is_joined = before and after and not before.endswith(b"\n") and not _INCLUDE.match(after)
    return b"\n" if is_joined else b""
