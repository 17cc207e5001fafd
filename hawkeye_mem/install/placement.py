"""Where our files go so that HTCondor reads them late enough, as a plan of changes to files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import printable

HEADER = b"# Written by `hawkeye-mem setup`, which replaces it. Keep your own settings in another file.\n"
# HTCondor's own packages list this folder in LOCAL_CONFIG_DIR. Tools that purge config.d leave it alone.
PACKAGES_FOLDER = Path("/usr/share/condor/config.d")
_BEGIN = b"# Added by `hawkeye-mem setup`. Keep it last: it extends the policy above."
_OUR_INCLUDE = re.compile(rb"(\r?\n)?" + re.escape(_BEGIN) + rb"\r?\ninclude ifexist : ([^\r\n]+)(?:\r?\n)?")
_ASSIGNED_NAME = re.compile(r"^[ \t]*(?:\w+\.)*(\w+)[ \t]*(?:@?=|:)", re.MULTILINE)
_TESTED_NAME = re.compile(r"\$Fq\((\w+)\)")  # in a switch of ours, which is decided when the file is read
_USED_CATEGORY = re.compile(r"^[ \t]*use[ \t]+(\w+)[ \t]*:", re.MULTILINE | re.IGNORECASE)
_DONE = {"write": "Wrote", "change": "Changed", "remove": "Removed"}


class OwnFile(NamedTuple):
    """One of the files that `setup` writes."""

    name: str
    all_names: str  # a pattern for that name, and for the files that earlier formats had in its place

    def is_at(self, path: Path) -> bool:
        return re.fullmatch(rf"(zzz-)?hawkeye-mem({self.all_names})\.(conf|inc)", path.name) is not None


NODE = OwnFile("zzz-hawkeye-mem-node.conf", "|-node|-set-up|-enforce|-preempt|-evict|-pause|-lend")
GUARD = OwnFile("zzz-hawkeye-mem-guard.conf", "-guard")
ACCESS_POINT = OwnFile("zzz-hawkeye-mem-access-point.conf", "-access-point")


class Plan:
    """The changes that are to be made to HTCondor's files. Nothing is written before `carry_out`.

    `sources` are the files and commands that HTCondor reads, in its order.
    `folders` and `local_files` are the items of LOCAL_CONFIG_DIR and LOCAL_CONFIG_FILE.
    """

    def __init__(
        self, sources: Sequence[str], folders: Sequence[str], local_files: Sequence[str] = ()
    ) -> None:
        self._files = list(dict.fromkeys(filter(Path.is_file, map(Path, sources))))
        self._folders = list(filter(Path.is_dir, map(Path, folders)))
        self._local_files = list(map(Path, local_files))
        self.site_files = [path for path in self._files if not _is_ours(path)]
        self.wanted: dict[Path, bytes | None] = {}  # each file's new content; None removes it
        if not self.site_files:
            raise Failure("HTCondor reads no configuration file here: see CONDOR_CONFIG")
        self.main_file = self.site_files[0]

    @property
    def changes(self) -> dict[Path, bytes | None]:
        return {path: content for path, content in self.wanted.items() if content != _on_disk(path)}

    @property
    def actions(self) -> dict[Path, str]:
        """What is to be done to each file: "write", "change" or "remove"."""
        return {
            path: "remove" if content is None else "change" if path.exists() else "write"
            for path, content in self.changes.items()
        }

    def content(self, path: Path) -> bytes:
        """What the file will contain. Empty if it will not exist."""
        return self.wanted.get(path, _on_disk(path)) or b""

    def text_of(self, own: OwnFile) -> bytes:
        """What `setup` has written as that file, in any format."""
        return b"".join(self.content(path) for path in self._files if own.is_at(path) and _is_ours(path))

    def remove(self, own: OwnFile) -> None:
        """Take out that file and our includes of it. Only what `setup` wrote is touched."""
        found = list(self._files)
        for path in self.site_files:
            found += map(_included_path, _OUR_INCLUDE.finditer(self.content(path)))
            self.wanted[path] = _OUR_INCLUDE.sub(lambda include: _without(own, include), self.content(path))
        self.wanted.update((path, None) for path in found if own.is_at(path) and _is_ours(path))

    def install(self, own: OwnFile, text: str) -> None:
        """Put that file in the last folder of LOCAL_CONFIG_DIR, or else beside the main file.

        If a later file sets a knob that `text` depends on, the last file gets an include of ours.
        """
        path = (self._folders[-1] if self._folders else self.main_file.parent).absolute() / own.name
        later_files = self._files_after(own)
        before = {each: self.content(each) for each in later_files}
        self.remove(own)
        self._put(path, text)
        if not self._needs_include(own, text, [self.content(each) for each in later_files]):
            return
        last, include = later_files[-1], b"\n%s\ninclude ifexist : %s\n" % (_BEGIN, os.fsencode(path))
        is_in_place = include in before[last] and not self._needs_include(own, text, list(before.values()))
        self.wanted[last] = before[last] if is_in_place else self.content(last) + include

    def is_read_twice(self, own: OwnFile, text: str) -> bool:
        """Whether HTCondor will read that file in its folder, and again through a later file's include."""
        later_text = b"\n".join(map(self.content, self._files_after(own)))
        return bool(self._folders) and _may_set(os.fsdecode(later_text), text)

    def install_spare(self, own: OwnFile, text: str) -> None:
        """Put a second copy where it survives a purge of config.d, if HTCondor reads such a place."""
        if PACKAGES_FOLDER in self._folders[:-1] and os.access(PACKAGES_FOLDER, os.W_OK):
            self._put(PACKAGES_FOLDER / own.name, text)

    def carry_out(self, verify: Callable[[], None]) -> None:
        """Change the files. They are all restored if `verify` raises an exception."""
        changes = self.changes
        # The main file too: a user's own file is no place to set up the system's daemons.
        for path in (*changes, self.main_file) if changes else ():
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

    def _files_after(self, own: OwnFile) -> list[Path]:
        """The site's files that HTCondor reads after ours. Without a folder for ours, that is all of them."""
        files = self.site_files

        def is_earlier(path: Path) -> bool:
            is_earlier_in_our_folder = path.parent == self._folders[-1] and path.name < own.name
            return is_earlier_in_our_folder or path.parent in self._folders[:-1] or path == self.main_file

        if self._folders:
            files = files[max(position for position, path in enumerate(files) if is_earlier(path)) + 1 :]
        # HTCondor may list an included file after the file that includes it, although that one ends later.
        outer_files = [path for path in files if self._is_read_directly(path)]
        return [path for path in files if path not in outer_files] + outer_files if outer_files else []

    def _is_read_directly(self, path: Path) -> bool:
        return path == self.main_file or path.parent in self._folders or path in self._local_files

    def _needs_include(self, own: OwnFile, text: str, later_contents: Sequence[bytes]) -> bool:
        """Whether our file is not read at all, or is followed by a setting that `text` depends on."""
        any_include = rf"(?im)^[ \t]*include[ \t]*(?:ifexist[ \t]*)?:.*\b{re.escape(own.name)}[ \t\r]*$"
        *before_includes, rest = re.split(any_include, os.fsdecode(b"\n".join(later_contents)))
        if not self._folders and not before_includes:
            return True
        return _may_set(rest, text)


def describe(actions: Mapping[Path, str], is_dry_run: bool = False) -> Iterator[str]:
    """A line for each of a plan's actions."""
    for path, action in actions.items():
        yield printable(f"Would {action} {path}" if is_dry_run else f"{_DONE[action]} {path}")


def _may_set(site_text: str, our_text: str) -> bool:
    """Whether this part of a site's configuration may set a knob that our text sets or tests."""
    names = {name.upper() for name in (*_ASSIGNED_NAME.findall(our_text), *_TESTED_NAME.findall(our_text))}
    if any(name.upper() in names for name in _ASSIGNED_NAME.findall(site_text)):
        return True
    # Of HTCondor's templates, those for security set no knob of ours, and roles set only the daemons.
    harmless = {"SECURITY"} if "DAEMON_LIST" in names else {"SECURITY", "ROLE"}
    return any(category.upper() not in harmless for category in _USED_CATEGORY.findall(site_text))


def _write(changes: dict[Path, bytes | None]) -> None:
    # Removals come last, so that a daemon which reads the files meanwhile does not miss the guard.
    for path, content in sorted(changes.items(), key=lambda change: change[1] is None):
        if content is None:
            path.unlink(missing_ok=True)
        elif path.exists():
            # In place, so that a site's file keeps its owner, mode, links and security label.
            with open(path, "r+b") as file:
                file.write(content)
                file.truncate()
        else:
            path.write_bytes(content)
            path.chmod(0o644)  # whatever the umask, since every tool reads it


def _on_disk(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _included_path(include: re.Match[bytes]) -> Path:
    return Path(os.fsdecode(include[2]))


def _is_ours(path: Path) -> bool:
    return "hawkeye-mem" in path.name and path.is_file() and path.read_bytes().startswith(HEADER)


def _without(own: OwnFile, include: re.Match[bytes]) -> bytes:
    """What is left of an include of ours when that file is removed."""
    if not own.is_at(_included_path(include)):
        return include[0]
    # A line end stays where two of the site's lines would otherwise be joined.
    before, after = include.string[: include.start()], include.string[include.end() :]
    is_joined = before and after and not before.endswith(b"\n") and not _OUR_INCLUDE.match(after)
    return b"\n" if is_joined else b""
