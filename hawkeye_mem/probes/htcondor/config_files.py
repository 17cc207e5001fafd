"""Read HTCondor's configuration files where condor_config_val is absent, as it is in a glidein.

This follows assignments, includes, conditions and the local files and folders. It does not know
HTCondor's templates (`use`), its own defaults, or commands that print configuration.
"""

import operator
import os
import re
from collections.abc import Iterator

from hawkeye_mem.base import policy, versions
from hawkeye_mem.probes.files import Files

_MACRO = re.compile(r"\$\(([\w.]+)(?::([^()]*))?\)|\$ENV\((\w+)\)")
_ASSIGNMENT = re.compile(r"([\w.]+)\s*(@?)=\s*(.*)")
_INCLUDE = re.compile(r"include(?:\s+ifexist)?\s*:\s*(.+)", re.IGNORECASE)
_LEFT_OUT = re.compile(r"[.#].*|.*(~|\.rpmsave|\.rpmnew|\.dpkg-(old|dist))")
_COMPARISONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, ">": operator.gt, "<": operator.lt}
_DEFAULTS = {"LOG": "$(LOCAL_DIR)/log", "STARTD_ADDRESS_FILE": "$(LOG)/.startd_address"}
_MOST_NESTED, _MOST_FILES, _LONGEST_VALUE = 20, 1000, 2**20


class ConfigFiles:
    """The configuration that starts at the file `main`, with this process's _condor_ variables."""

    def __init__(self, main: str) -> None:
        self.sources: list[str] = []  # in the order in which they are read
        self.origins: dict[str, str] = {}  # by name, the file that set it last
        self._open: list[str] = []  # the file that is being read, and those that include it
        self._values = {**_DEFAULTS, "CONDOR_VERSION": os.environ.get("CONDOR_VERSION", "")}
        self._values["CONFIG_ROOT"] = os.path.dirname(os.path.abspath(main))
        self._read(main)
        for folder in self._listed("LOCAL_CONFIG_DIR"):
            for name in sorted(Files().names(folder) or ()):
                if not _LEFT_OUT.fullmatch(name):
                    self._read(os.path.join(folder, name))
        while unread := [path for path in self._listed("LOCAL_CONFIG_FILE") if self._is_unread(path)]:
            self._read(unread[0])
        for name, value in os.environ.items():
            if name.upper().startswith("_CONDOR_"):
                self._assign(name[len("_CONDOR_") :], value, policy.VARIABLE)

    def matching(self, pattern: str) -> dict[str, str]:
        """The expanded value of each knob whose name matches, by its name in upper case."""
        names = (name for name in self._values if re.search(pattern, name, re.IGNORECASE))
        return {name: self._expanded(self._values[name]).strip() for name in names}

    def _is_unread(self, path: str) -> bool:
        return path not in self.sources and self._can_read(path)

    def _can_read(self, path: str) -> bool:
        is_within_limits = len(self.sources) < _MOST_FILES and len(self._open) < _MOST_NESTED
        return is_within_limits and path not in self._open and os.path.isfile(path)

    def _listed(self, name: str) -> list[str]:
        return re.findall(r"[^\s,]+", self._expanded(self._values.get(name, "")))

    def _read(self, path: str) -> None:
        if not self._can_read(path):
            return
        self.sources.append(path)
        self._open.append(path)
        lines = iter(Files().read(path).splitlines())
        branches: list[list[bool]] = []  # for each open `if`, the conditions of its branches so far
        for line in _joined(lines):
            word, _, rest = line.replace("\t", " ").partition(" ")
            is_live = all(each[-1] and not any(each[:-1]) for each in branches)
            if assignment := _ASSIGNMENT.fullmatch(line):
                name, is_block, value = assignment.groups()
                value = _block(lines, value) if is_block else value
                if is_live:
                    self._assign(name, value, path)
            elif word.lower() == "if":
                branches.append([self._holds(rest)])
            elif word.lower() in ("elif", "else") and branches:
                branches[-1].append(self._holds(rest or "true"))
            elif word.lower() == "endif":
                del branches[-1:]
            elif is_live and (include := _INCLUDE.fullmatch(line)):
                self._read(os.path.join(os.path.dirname(path), self._expanded(include[1])))
        self._open.pop()

    def _assign(self, name: str, value: str, origin: str) -> None:
        # A reference to the name itself is replaced now. All others wait until the value is used.
        name = name.upper()
        earlier = self._values.get(name, self._values.get(name.rpartition(".")[2]))

        def own(macro: re.Match[str]) -> str:
            return (earlier or macro[2] or "") if (macro[1] or "").upper() == name else macro[0]

        self._values[name] = _MACRO.sub(own, value)[:_LONGEST_VALUE]
        self.origins[name] = origin

    def _expanded(self, text: str) -> str:
        def value(macro: re.Match[str]) -> str:
            if macro[3]:
                return os.environ.get(macro[3], "")
            return self._values.get(macro[1].upper()) or macro[2] or ""

        for _ in range(_MOST_NESTED):
            text, count = _MACRO.subn(value, text[:_LONGEST_VALUE])
            if count == 0 or len(text) > _LONGEST_VALUE:
                break
        return text

    def _holds(self, condition: str) -> bool:
        condition = self._expanded(condition).strip()
        if "HawkeyeMemResult" in condition:
            return True  # the switch of a policy of ours, whose part matters only while it is on
        if condition.startswith("!"):
            return not self._holds(condition.lstrip("! "))
        if defined := re.fullmatch(r"defined\s*(.*)", condition, re.IGNORECASE):
            return bool(self._values.get(defined[1].upper()))
        if version := re.fullmatch(r"version\s*([<>]=?|==)\s*([0-9.]+)", condition, re.IGNORECASE):
            running = versions.parse(self._values["CONDOR_VERSION"])
            return bool(running and _COMPARISONS[version[1]](running, versions.parse(version[2] + ".0")))
        return condition.lower() in ("true", "yes", "1")


def _joined(lines: Iterator[str]) -> Iterator[str]:
    """The lines that are no comments. One that ends in a backslash is joined to the next."""
    start = ""
    for line in map(str.strip, lines):
        if line.startswith("#"):
            continue
        if line.endswith("\\"):
            start += line[:-1]
        else:
            yield start + line
            start = ""


def _block(lines: Iterator[str], tag: str) -> str:
    """The lines of `NAME @=tag`, up to `@tag`."""
    return "\n".join(iter(lambda: next(lines, f"@{tag}").strip(), f"@{tag}"))
