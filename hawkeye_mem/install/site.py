"""What a node needs, from its site's configuration, and whether HTCondor then reads it as we meant."""

import os
import re
from collections.abc import Mapping, Sequence

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.install import migration, policy
from hawkeye_mem.install.account import can_make_cgroups, condor_may_wake
from hawkeye_mem.install.configuration import Site, configuration, lasting_guard
from hawkeye_mem.install.placement import GUARD, NODE, Plan
from hawkeye_mem.install.sizes import evaluated, fixed_slots, read_sizes
from hawkeye_mem.knobs import read_settings
from hawkeye_mem.probes.htcondor import tools
from hawkeye_mem.probes.htcondor.startd import Startd, local_address
from hawkeye_mem.probes.htcondor.tools import NotInstalled, file_that_sets, read_config

_MODE = "STARTD_CRON_HAWKEYE_MEM_MODE"
_HEALTH = "STARTD_HEALTH_EXPRS"
_MANY_CORES = 64  # from here, a poll each second takes over 1% of a core
# With any of these, HTCondor's WithinResourceLimits has more in it than we could state.
_OWN_LIMITS = (
    "(SLOT_TYPE_[0-9]+_)?CONSUMPTION_POLICY|NO_JOB_NETWORKING|STARTD_JOB_HAS_REQUEST_ATTRS|"
    "MACHINE_RESOURCE_(?!(INVENTORY_)?GPUS$).*"
)


def plan() -> Plan:
    try:
        sources = re.findall(r"^\t(.+)", tools.config_tool("-config"), re.MULTILINE)
    except NotInstalled as failure:
        sources = tools.config_files(failure).sources
    folders = read_config("LOCAL_CONFIG_DIR").get("LOCAL_CONFIG_DIR", "")
    return Plan(sources, re.findall(r"[^\s,]+", folders))


def install(plan: Plan, command: Sequence[str]) -> None:
    migration.add_to(plan, command)
    keep_guard(plan, is_removed=False)
    plan.install(NODE, configuration(command, _needs(plan.text_of(NODE))))


def keep_guard(plan: Plan, is_removed: bool) -> None:
    """The guard has a file of its own for as long as the startd has, or will have, a raised MEMORY."""
    config, sizes = read_config(), read_sizes()
    knob_is_on = read_settings(config).overcommit
    if (knob_is_on and not is_removed) or sizes.needs_guard(knob_is_on):
        plan.install(GUARD, lasting_guard(policy.slot_types(config), sizes.is_raised_by_hand, is_removed))
    else:
        plan.remove(GUARD)


def _needs(old_text: bytes) -> Site:
    """`old_text` is what the last `setup` wrote."""
    config = read_config(_MODE, _OWN_LIMITS, "SLOT_TYPE_[0-9]+", "NUM_CPUS", _HEALTH)
    settings = read_settings(config)
    evicts = settings.evict or settings.overcommit
    is_periodic = config.get(_MODE, "").lower() == "periodic"
    limits = (value for name, value in config.items() if re.fullmatch(_OWN_LIMITS, name))
    is_wanted = {
        "polling": evicts and (is_periodic or not _waking_is_better(config)),
        "backstop": evicts and config.get("BASE_CGROUP") and can_make_cgroups(),
        "drain": settings.overcommit and all(value.lower() in ("", "false") for value in limits),
    }
    starts = (f"SLOT_TYPE_{number}_START" for number in policy.slot_types(config))  # the guard may set them
    memory_forms = ("MEMORY", *tools.matching(r"^\w+\.MEMORY$"))
    return Site(
        forms=(*starts, *tools.matching(rf"^(\w+\.)?{policy.FORMS}$")),
        periodic=is_periodic,
        has_health_clause=config.get(_HEALTH, "").count("HawkeyeMem") > (_HEALTH.encode() in old_text),
        additions=tuple(name for name in is_wanted if is_wanted[name]),
        raised_knobs=memory_forms if settings.overcommit and not fixed_slots(config) else (),
    )


def _waking_is_better(config: Mapping[str, str]) -> bool:
    """Polling needs no right, and no new process on a node that is short of memory. But it costs per slot."""
    if not (address := local_address(config)):
        return False
    return evaluated(config, "NUM_CPUS") >= _MANY_CORES and condor_may_wake(Startd(None, address))


def running_value(address: str, name: str) -> str:
    """A knob of the running startd, whose configuration may be older than the files."""
    try:
        return Startd(None, address).config_value(name)
    except Failure:
        return ""  # the tool fails for a name that is not defined


def verify(installed: bool) -> None:
    """Raises Failure unless HTCondor's own tools read the files as we meant them."""
    config = read_config(policy.JOBLIST)
    if not installed:
        return
    if config.get(policy.FORMAT_KNOB.upper()) != str(policy.FORMAT):
        raise Failure("HTCondor does not read the new file")
    if not policy.lists_us(config.get(policy.JOBLIST, "")):
        raise Failure(f"{file_that_sets(policy.JOBLIST)} still replaces {policy.JOBLIST}")
    for loss in policy.find_losses(config, read_settings(config).policies):
        raise Failure(str(loss._replace(file=file_that_sets(loss.knob))))
    unfinished = policy.unfinished(config)
    for name, value in config.items():
        if name in unfinished or (value and policy.extension_of(name) and not _parses(value)):
            raise Failure(f"{name} is not a valid expression: see condor_config_val -verbose {name}")


def _parses(expression: str) -> bool:
    """condor_status parses what it is to print, and an empty file of ads keeps it from asking any daemon."""
    try:
        tools.run_tool("condor_status", "-ads", os.devnull, "-af", f"({expression}\n)")
    except NotInstalled:
        return True  # in a glidein, only the startd can tell
    except Failure:
        return False
    return True
