"""Keep the module paths and names of earlier releases working. Nothing is imported until it is asked for."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_PACKAGE = "hawkeye_mem."

# A released module: today's module, and where each name is that this one lacks.
_ALIASES: dict[str, tuple[str, dict[str, str]]] = {
    "sampler": ("resident.sampler", {}),
    "statelog": ("resident.log", {}),
    "commands.watch": ("commands.watch", {"GLANCE_S": "resident.schedule:GLANCE_S"}),
    "decisions.available": ("decisions.limit", {"Available": "decisions.limit:Limit"}),
    "decisions.checks": ("diagnosis.checks", {}),
    "decisions.verdict": (
        "decisions.verdict",
        {
            name: f"decisions.signs:{name}"
            for name in (
                *("LITTLE_PERCENT", "LITTLE_AT_MOST_MIB", "RECLAIM_MIB_PER_S", "SWAP_IN_MIB_PER_S"),
                *("STALL_PERCENT", "RETURNING_MIB_PER_S", "is_short"),
            )
        },
    ),
    "decisions.holders": ("decisions.holders", {"main_holder": "decisions.wording:main_holder"}),
    "probes.account": ("diagnosis.account", {}),
    "probes.cgroups": ("probes.linux.cgroups", {}),
    "probes.condor": ("probes.htcondor.tools", {}),
    "probes.counters": ("probes.linux.counters", {}),
    "probes.desktop": ("probes.linux.desktop", {}),
    "probes.errand": ("probes.time_limit", {"Errand": "probes.time_limit:TimeLimited"}),
    "probes.jobs": ("probes.linux.jobs", {}),
    "probes.linux": ("probes.linux", {"LinuxMachine": "probes.linux:LinuxProbes"}),
    "probes.live": (
        "probes.live",
        {
            "Host": "probes.live:Installation",
            "open_host": "probes.live:open_installation",
            "installation": "probes.live:package_stamp",
        },
    ),
    "probes.logins": ("probes.linux.logins", {}),
    "probes.machine": ("probes.platform", {"Machine": "probes.platform:Probes"}),
    "probes.memory": ("probes.linux.memory", {}),
    "probes.node": ("probes.reader", {"Node": "probes.reader:SampleReader"}),
    "probes.processes": ("probes.linux.processes", {}),
    "probes.recording": ("captures.scrubbing", {}),
    "probes.replay": ("captures.replay", {}),
    "probes.roster": ("probes.htcondor.slot_list", {"Roster": "probes.htcondor.slot_list:SlotList"}),
    "probes.slots": ("probes.htcondor.slots", {}),
    "probes.startd": ("probes.htcondor.startd", {}),
    "probes.starters": ("probes.htcondor.starters", {}),
    "probes.windows": ("probes.windows", {"WindowsMachine": "probes.windows:WindowsProbes"}),
    "probes.windows_api": ("probes.windows.api", {}),
}


class _Finder:
    """Answers an import of a released path with today's module itself, so that both share their state."""

    def __init__(self) -> None:
        self._loading: set[str] = set()

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        is_alias = name.startswith(_PACKAGE) and name.removeprefix(_PACKAGE) in _ALIASES
        if not is_alias or name in self._loading:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]  # importlib.abc alone would be 1 MiB

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        name = placeholder.__name__
        path, moved = _ALIASES[name.removeprefix(_PACKAGE)]

        def find_moved(attribute: str) -> object:
            if attribute not in moved:
                raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
            home, _, new_name = moved[attribute].partition(":")
            return getattr(importlib.import_module(_PACKAGE + home), new_name)

        # Where the module has kept its path, the usual finders must now get their turn.
        del sys.modules[name]
        self._loading.add(name)
        try:
            module = importlib.import_module(_PACKAGE + path)
        finally:
            self._loading.remove(name)
        vars(module)["__getattr__"] = find_moved
        sys.modules[name] = module


def _install() -> None:
    sys.meta_path.insert(0, _Finder())
