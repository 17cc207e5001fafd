"""Open this machine: its configuration, its startd and its probes."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Mapping

import attr

from hawkeye_mem.base import policy, versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.clock import LiveClock
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor import site_policy
from hawkeye_mem.probes.htcondor.slot_list import SlotList
from hawkeye_mem.probes.htcondor.startd import Startd, local_address, parent_startd, startd_at
from hawkeye_mem.probes.htcondor.tools import (
    NotInstalled,
    evaluated,
    file_that_sets,
    matching,
    parses,
    read_config,
)
from hawkeye_mem.probes.reader import Probes, SampleReader
from hawkeye_mem.sample import Published, Sample
from hawkeye_mem.settings import Settings, read_settings

READINGS_APART_S = 1
ONE_SHOT_PATIENCE_S = 10


@attr.frozen
class Installation:
    startd: Startd | None
    config: Mapping[str, str]
    machine: Probes
    settings: Settings

    @property
    def under_startd(self) -> bool:
        return self.startd is not None and self.startd.runs_us

    def config_has_changed(self) -> bool:
        config, problem = read_config_or_defaults(expected=True)
        return problem is None and config != self.config

    def node(self, patience_s: float) -> SampleReader:
        slot_list = None
        if self.startd:
            slot_list = SlotList(self.startd.ask, patience_s, self.settings.evicts, self.startd.runs_us)
        return SampleReader(self.machine, LiveClock(), slot_list, self.settings.knobs.interval_s, patience_s)


@attr.frozen
class Readings:
    """A sample, and the one about a second before it that its rates need."""

    earlier: Sample | None
    sample: Sample
    settings: Settings
    published: Published | None


def open_installation() -> Installation:
    startd = parent_startd()
    config, problem = read_config_or_defaults(expected=startd is not None)
    if startd is None and (address := local_address(config)):
        startd = startd_at(address)
    machine = machine_probes(startd.pid if startd else None, config.get("BASE_CGROUP", "htcondor"))
    settings = settings_from(config, problem, machine)
    if startd:
        version = versions.parse(config.get("CONDOR_VERSION", ""))
        startd = attr.evolve(startd, version=version, knobs=settings.knobs)
    return Installation(startd, config, machine, settings)


def read_twice(host: Installation) -> Readings:
    node = host.node(ONE_SHOT_PATIENCE_S)
    earlier = node.sample()
    time.sleep(READINGS_APART_S)
    return Readings(earlier, node.sample(read_desktop=True), host.settings, node.published)


def read_config_or_defaults(expected: bool = False) -> tuple[Mapping[str, str], str | None]:
    """The configuration, and what went wrong. Having no HTCondor is wrong only where one is expected."""
    try:
        config = read_config(policy.EXECUTABLE)
        return {**config, "RESERVED_MEMORY": str(evaluated(config, "RESERVED_MEMORY"))}, None
    except Failure as failure:
        absent = isinstance(failure, NotInstalled) and not expected
        return {}, None if absent else f"the knobs are at their defaults: {failure}"


def settings_from(config: Mapping[str, str], problem: str | None, machine: Probes) -> Settings:
    settings = read_settings(config, machine.memory().capacity_mib, parses)
    version = versions.parse(config.get("CONDOR_VERSION", ""))
    is_installed = policy.EXECUTABLE in config  # a capture's knobs do not say so
    broken = site_policy.find_broken(config, settings.knobs.policies) if is_installed else ()
    site = attr.evolve(
        settings.site,
        unread=problem,
        stale_note=versions.lag_note(version),
        broken_policies=tuple(each._replace(file=file_that_sets(each.knob)) for each in broken),
        gives_reason=version >= versions.REQUEUES_WITH_REASON and site_policy.carries_reason(config),
        survives_drain=site_policy.survives_overrides(config),
        sends_recheck=is_installed and version < versions.HAS_SLOT_CLAUSES,
        raises_memory=policy.RAISES_KNOB in config,
        lifts_swap_ban=site_policy.lifts_swap_ban(swap_ban())
        if settings.knobs.pause and is_installed
        else False,
    )
    return Settings(settings.knobs, site)


def swap_ban() -> str:
    """As a starter reads it."""
    values = matching(rf"^(STARTER\.)?{policy.SWAP_BAN}$")
    return values[max(values, key=len)] if values else ""


def archive_path() -> str | None:
    """The one file that we run from, in a glidein."""
    archive = getattr(__spec__.loader, "archive", None)
    return os.path.abspath(archive) if archive else None


def package_stamp() -> tuple[int, int] | None:
    """Changes when this package is upgraded or removed."""
    try:
        status = os.stat(archive_path() or __file__)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def machine_probes(startd_pid: int | None = None, base_cgroup: str = "") -> Probes:
    if sys.platform == "win32":
        from hawkeye_mem.probes.windows import WindowsProbes
        from hawkeye_mem.probes.windows.api import WindowsApi
        from hawkeye_mem.probes.windows.paging import Paging

        return WindowsProbes(WindowsApi(), Paging(), startd_pid)
    else:
        from hawkeye_mem.probes.linux import LinuxProbes

        return LinuxProbes(Files(), startd_pid, os.sysconf("SC_PAGE_SIZE"), base_cgroup)
