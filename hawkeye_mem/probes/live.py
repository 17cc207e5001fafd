"""Open this machine: its configuration, its startd and its probes."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Mapping

import attr

from hawkeye_mem.base import policy, versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.knobs import read_knobs
from hawkeye_mem.probes.clock import LiveClock
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor import site_policy
from hawkeye_mem.probes.htcondor.slot_list import SlotList
from hawkeye_mem.probes.htcondor.startd import Startd, local_address, parent_startd, startd_at
from hawkeye_mem.probes.htcondor.startd_config import (
    FOLDER_IS_CLOSED,
    loaded_config,
    persistent_folder,
    read_config,
)
from hawkeye_mem.probes.htcondor.tools import NotInstalled, evaluate_knob, matching, origin_of, parses
from hawkeye_mem.probes.reader import Probes, SampleReader
from hawkeye_mem.sample import Published, Sample
from hawkeye_mem.settings import UNREAD, Settings, read_settings

READINGS_APART_S = 1
ONE_SHOT_PATIENCE_S = 10
_UPGRADE_S = 25  # from new files to the package's reconfig, on a busy node. The watchdog allows 30


@attr.frozen
class Installation:
    """This machine's startd, if one runs, with its configuration and the probes that suit it."""

    startd: Startd | None
    config: Mapping[str, str]
    machine: Probes
    settings: Settings

    @property
    def under_startd(self) -> bool:
        """Whether the startd runs this process as its cron job."""
        return self.startd is not None and self.startd.runs_us

    def config_has_changed(self) -> bool:
        if config := loaded_config(self.startd.address if self.startd else None):
            return config != self.config
        config_in_files, _ = read_config_or_defaults(expected=True)
        return bool(config_in_files) and config_in_files != self.config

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
    """This machine, with the configuration that its startd has. If that cannot be asked, the files count."""
    # The startd comes first, since only it knows what it has read, its own variables and what -rset has set.
    startd = parent_startd()
    loaded = _loaded_after_upgrade(startd.address) if startd else None
    config, problem = (loaded, None) if loaded else read_config_or_defaults(expected=startd is not None)
    if startd is None and (address := local_address(config)):
        startd, loaded = startd_at(address), loaded_config(address)
        config = loaded or config
    base_cgroup, finds_pins = config.get("BASE_CGROUP", "htcondor"), read_knobs(config).pause
    machine = machine_probes(startd.pid if startd else None, base_cgroup, finds_pins)
    settings = settings_from(config, problem, machine, startd.address if startd and loaded else None)
    if startd:
        version = versions.parse(config.get("CONDOR_VERSION", ""))
        time_limit = site_policy.time_limit(config) if settings.pauses else None
        startd = attr.evolve(startd, version=version, knobs=settings.knobs, time_limit=time_limit)
    return Installation(startd, config, machine, settings)


def _loaded_after_upgrade(address: str) -> Mapping[str, str] | None:
    """The startd's configuration. If that is too old and we were just installed, first wait for a reconfig.

    Meanwhile the last ad of the old sampler stands. Our first ad would uncover the raised MEMORY.
    """
    deadline_s = os.stat(archive_path() or __file__).st_ctime + _UPGRADE_S
    while True:
        config = loaded_config(address)
        is_too_old = config and site_policy.is_too_old(config, read_knobs(config).overcommit)
        if not is_too_old or not 0 < deadline_s - time.time() <= _UPGRADE_S:
            return config
        time.sleep(1)


def read_twice(host: Installation) -> Readings:
    node = host.node(ONE_SHOT_PATIENCE_S)
    earlier = node.sample()
    time.sleep(READINGS_APART_S)
    return Readings(earlier, node.sample(read_desktop=True), host.settings, node.published)


def read_config_or_defaults(expected: bool = False) -> tuple[Mapping[str, str], str | None]:
    """The configuration in the files, and why it could not be read.

    A machine without HTCondor has an empty one. That is a problem only where HTCondor is `expected`.
    """
    try:
        config = read_config()
    except Failure as failure:
        absent = isinstance(failure, NotInstalled) and not expected
        return {}, None if absent else f"{UNREAD}, so they are at their defaults: {failure}"
    folder = persistent_folder(config)
    is_closed = expected and folder is not None and not os.access(folder, os.X_OK)
    return config, FOLDER_IS_CLOSED if is_closed else None


def settings_from(
    config: Mapping[str, str], problem: str | None, machine: Probes, address: str | None = None
) -> Settings:
    """The settings for a configuration that came from the startd at `address`, or else from the files."""
    memory = machine.memory()
    settings = read_settings(config, memory.capacity_mib, parses, evaluate_knob)
    knobs, version = settings.knobs, versions.parse(config.get("CONDOR_VERSION", ""))
    is_installed = policy.EXECUTABLE in config  # a capture's knobs do not say so
    broken = []
    if is_installed and knobs.enable:
        broken = site_policy.find_broken(config, knobs.policies)
        broken += site_policy.broken_lending(config, knobs.overcommit)
    can_ban_swap = version >= versions.BANS_SWAP_UNDER_V1 or not memory.has_cgroup_v1
    site = attr.evolve(
        settings.site,
        unread=problem,
        stale_note=versions.lag_note(version),
        broken_policies=tuple(each._replace(origin=origin_of(each.knob, address)) for each in broken),
        gives_reason=version >= versions.REQUEUES_WITH_REASON and site_policy.carries_reason(config),
        survives_drain=site_policy.survives_overrides(config),
        sends_recheck=is_installed and version < versions.HAS_SLOT_CLAUSES,
        raises_memory=policy.RAISES_KNOB in config and all(each.policy != policy.LEND for each in broken),
        lifts_swap_ban=is_installed
        and knobs.pause
        and can_ban_swap
        and site_policy.lifts_swap_ban(swap_ban()),
    )
    return Settings(knobs, site)


def swap_ban() -> str:
    """DISABLE_SWAP_FOR_JOB as a starter reads it. Each new starter reads the files."""
    try:
        values = matching(rf"^(STARTER\.)?{policy.SWAP_BAN}$", daemon="STARTER")
    except Failure:
        return ""  # no starter can read the files either
    return values[max(values, key=len)] if values else ""


def archive_path() -> str | None:
    """The path of hawkeye-mem.pyz, if we run from that file."""
    archive = getattr(__spec__.loader, "archive", None)
    return os.path.abspath(archive) if archive else None


def package_stamp() -> tuple[int, int] | None:
    """A value that changes when this package is upgraded. None once it has been removed."""
    try:
        status = os.stat(archive_path() or __file__)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def machine_probes(startd_pid: int | None = None, base_cgroup: str = "", finds_pins: bool = False) -> Probes:
    if sys.platform == "win32":
        from hawkeye_mem.probes.windows import WindowsProbes
        from hawkeye_mem.probes.windows.api import WindowsApi
        from hawkeye_mem.probes.windows.paging import Paging

        return WindowsProbes(WindowsApi(), Paging(), startd_pid)
    else:
        from hawkeye_mem.probes.linux import LinuxProbes

        return LinuxProbes(Files(), startd_pid, os.sysconf("SC_PAGE_SIZE"), base_cgroup, finds_pins)
