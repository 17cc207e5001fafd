"""Where our configuration goes so that HTCondor reads it last, as a plan of changes to files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import printable

HEADER = b"# Written by `hawkeye-mem setup`, which replaces it. Keep your own settings in another file.\n"
_BEGIN = b"# Added by `hawkeye-mem setup`. Keep it last: it extends the policy above."
_INCLUDE = re.compile(rb"(\r?\n)?" + re.escape(_BEGIN) + rb"\r?\ninclude ifexist : ([^\r\n]+)(?:\r?\n)?")
_DONE = {"Remove": "Removed", "Change": "Changed", "Write": "Wrote"}


class Part(NamedTuple):
    """The two names that one of our files can have."""

    last_in_folder: str
    included: str


NODE = Part("zzz-hawkeye-mem.conf", "hawkeye-mem.inc")
ACCESS_POINT = Part("zzz-hawkeye-mem-access-point.conf", "hawkeye-mem-access-point.inc")
GUARD = Part("zzz-hawkeye-mem-guard.conf", "hawkeye-mem-guard.inc")
MARK_FILE = "zzz-hawkeye-mem-set-up.conf"  # always in LOCAL_CONFIG_DIR, where the package's file looks for it
_POLICIES = ("enforce", "preempt", "evict", "pause", "lend")  # each can have a file beside the node's


class Plan:
    """`sources` are what HTCondor reads, in order, and `folders` are those of LOCAL_CONFIG_DIR."""

    def __init__(self, sources: Sequence[str], folders: Sequence[str]) -> None:
        self._files = list(filter(Path.is_file, map(Path, sources)))
        self._folders = list(map(Path, folders))
        self.site_files = [path for path in self._files if not _is_ours(path)]
        self.wanted: dict[Path, bytes | None] = {}  # each file's new content; None removes it
        if not self.site_files:
            raise Failure("HTCondor reads no configuration file here: see CONDOR_CONFIG")

    @property
    def changes(self) -> dict[Path, bytes | None]:
        return {path: content for path, content in self.wanted.items() if content != _on_disk(path)}

    def content(self, path: Path) -> bytes:
        return self.wanted.get(path, _on_disk(path)) or b""

    def text_of(self, part: Part) -> bytes:
        return b"".join(self.content(path) for path in self._files if path.name in part)

    def remove(self, part: Part) -> None:
        """Only what `setup` wrote is touched."""
        found = list(self._files)
        for path in self._files:
            found += map(_included, _INCLUDE.finditer(self.content(path)))
        own = [path for path in found if path.name in part]
        if part == NODE:
            own += [_beside(path, policy) for path in own for policy in _POLICIES]
            own += [path for path in found if path.name == MARK_FILE]
        self.wanted.update(dict.fromkeys(filter(_is_ours, own)))
        for path in self.site_files:
            self.wanted[path] = _INCLUDE.sub(lambda include: _without(part, include), self.content(path))

    def install(self, part: Part, text: str, policies: Mapping[str, str] = {}) -> None:
        """A file of our own in LOCAL_CONFIG_DIR where that comes last; else an include in the last file.

        `policies` has the texts of the files that go beside it.
        """
        main, last = self.site_files[0], self.site_files[-1]
        before = self.content(last)
        self.remove(part)
        if self._folder_is_last():
            own = self._folders[-1] / part.last_in_folder
        else:
            # Beside the main file, since anything in the folder would be read a second time.
            own = (main if last.parent in self._folders else last).with_name(part.included).absolute()
            include = b"\n%s\ninclude ifexist : %s\n" % (_BEGIN, os.fsencode(own))
            _, found, after = before.partition(include)
            is_in_place = found and not _INCLUDE.sub(b"", after)
            self.wanted[last] = before if is_in_place else self.content(last) + include
            text += "".join(f"include ifexist : {_beside(own, policy)}\n" for policy in policies)
        self._put(own, text)
        for policy, policy_text in policies.items():
            self._put(_beside(own, policy), policy_text)

    def mark(self, text: str) -> None:
        if self._folders and self._folders[-1].is_dir():
            self._put(self._folders[-1] / MARK_FILE, text)

    def describe(self, is_dry_run: bool = False) -> Iterator[str]:
        for path, content in self.changes.items():
            verb = "Remove" if content is None else "Change" if path.exists() else "Write"
            yield printable(f"Would {verb.lower()} {path}" if is_dry_run else f"{_DONE[verb]} {path}")

    def carry_out(self, verify: Callable[[], None]) -> None:
        """Every file is restored unless `verify` passes."""
        changes = self.changes
        # The main file too: a user's own file is no place to set up the system's daemons.
        for path in (*changes, self.site_files[0]) if changes else ():
            if not os.access(path if path.exists() else path.parent, os.W_OK):
                raise Failure(f"this account cannot write {path}: run setup as its owner, such as root")
        undo = {path: _on_disk(path) for path in changes}
        try:
            _write(changes)
            verify()
        except BaseException as error:
            _write(undo)
            if isinstance(error, (Failure, OSError)):
                raise Failure(f"nothing was changed, since {error}") from None
            raise

    def _put(self, path: Path, text: str) -> None:
        if path.exists() and not _is_ours(path):
            raise Failure(f"{path} was not written by setup, and is in its way: rename it")
        self.wanted[path] = HEADER + os.fsencode(text)

    def _folder_is_last(self) -> bool:
        last = self.site_files[-1]
        if not self._folders or not self._folders[-1].is_dir():
            return False
        if last.parent == self._folders[-1]:
            return last.name < "zzz-hawkeye-mem"
        return last == self.site_files[0] or last.parent in self._folders


def _write(changes: Mapping[Path, bytes | None]) -> None:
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


def _on_disk(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _included(include: re.Match[bytes]) -> Path:
    return Path(os.fsdecode(include[2]))


def _beside(own: Path, policy: str) -> Path:
    return own.with_name(f"{own.stem}-{policy}{own.suffix}")


def _is_ours(path: Path) -> bool:
    return "hawkeye-mem" in path.name and path.is_file() and path.read_bytes().startswith(HEADER)


def _without(part: Part, include: re.Match[bytes]) -> bytes:
    """Nothing, for that part's include; or a line end, where two of the site's lines would be joined."""
    if _included(include).name not in part:
        return include[0]
    before, after = include.string[: include.start()], include.string[include.end() :]
    is_joined = before and after and not before.endswith(b"\n") and not _INCLUDE.match(after)
    return b"\n" if is_joined else b""
