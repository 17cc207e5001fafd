"""What a node needs, from its site's configuration, and whether HTCondor then reads it as we meant."""

import re
from collections.abc import Mapping, Sequence

from hawkeye_mem.base import policy
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.install import configuration, migration
from hawkeye_mem.install.account import condor_may_wake
from hawkeye_mem.install.placement import GUARD, NODE, Plan
from hawkeye_mem.install.sizes import Sizes, obstacles_to_raising, read_sizes
from hawkeye_mem.knobs import read_knobs
from hawkeye_mem.probes.htcondor import site_policy, tools
from hawkeye_mem.probes.htcondor.startd import Startd, local_address
from hawkeye_mem.probes.htcondor.tools import NotInstalled, evaluated, file_that_sets, read_config

_MANY_CORES = 64  # from here, a poll each second takes over 1% of a core


def plan() -> Plan:
    try:
        sources = re.findall(r"^\t(.+)", tools.config_tool("-config"), re.MULTILINE)
    except NotInstalled as failure:
        sources = tools.config_files(failure).sources
    folders = read_config("LOCAL_CONFIG_DIR").get("LOCAL_CONFIG_DIR", "")
    return Plan(sources, re.findall(r"[^\s,]+", folders))


def install(plan: Plan, command: Sequence[str]) -> list[str]:
    """Returns why MEMORY cannot be raised for lending. The plan then has all but that."""
    config, sizes = read_config("NUM_CPUS"), read_sizes()
    knobs = read_knobs(config)
    is_periodic = site_policy.is_periodic(config)
    forms = [f"SLOT_TYPE_{each.number}_START" for each in sizes.layout]
    forms += tools.matching(rf"^(\w+\.)?{policy.FORMS}$")
    policies = {"enforce": configuration.enforce(), "preempt": configuration.preempt(forms)}
    if knobs.evicts and (is_periodic or not _waking_is_better(config)):
        policies["evict"] = configuration.evict()
    if knobs.pause or _has_paused_jobs(config):
        policies["pause"] = configuration.pause(forms, tools.matching(rf"^\w+\.{policy.SWAP_BAN}$"))
    would_raise = knobs.overcommit and sizes.can_grow
    obstacles = list(obstacles_to_raising(sizes.layout)) if would_raise else []
    if would_raise and not obstacles:
        policies["lend"] = configuration.lend(["MEMORY", *tools.matching(r"^\w+\.MEMORY$")])

    migration.add_to(plan, command)
    _keep_guard(plan, sizes, will_be_raised="lend" in policies)
    plan.install(NODE, configuration.main_file(command, forms, is_periodic), policies)
    plan.mark(configuration.template("set-up"))
    return obstacles


def remove(plan: Plan) -> None:
    _keep_guard(plan, read_sizes(), will_be_raised=False)
    plan.remove(NODE)


def _keep_guard(plan: Plan, sizes: Sizes, will_be_raised: bool) -> None:
    """The guard stays for as long as the startd has a MEMORY that we raised."""
    may_be_raised = sizes.has_startd and sizes.is_raised is not False
    if will_be_raised or (may_be_raised and plan.text_of(GUARD)):
        plan.install(GUARD, configuration.guard(sizes.layout))
    else:
        plan.remove(GUARD)


def guard_fits(sizes: Sizes) -> bool:
    return configuration.guard(sizes.layout).encode() in plan().text_of(GUARD)


def _has_paused_jobs(config: Mapping[str, str]) -> bool:
    """They need our CONTINUE to go on, whatever the site's is."""
    address = local_address(config)
    if address is None or policy.PAUSES_KNOB not in config:
        return False
    try:
        return "true" in tools.run_tool("condor_status", "-direct", address, "-af", 'Activity=="Suspended"')
    except Failure:
        return True


def _waking_is_better(config: Mapping[str, str]) -> bool:
    """Polling needs no right, and no new process on a node that is short of memory. But it costs per slot."""
    if not (address := local_address(config)):
        return False
    return evaluated(config, "NUM_CPUS") >= _MANY_CORES and condor_may_wake(address)


def running_value(address: str, name: str) -> str:
    """A knob of the running startd, whose configuration may be older than the files."""
    try:
        return Startd(None, address).config_value(name)
    except Failure:
        return ""  # the tool fails for a name that is not defined


def verify(installed: bool) -> None:
    """Raises Failure unless HTCondor's own tools read the files as we meant them."""
    config = read_config(policy.JOBLIST, "HawkeyeMemGuardAds")
    if not installed:
        return
    if config.get(policy.FORMAT_KNOB.upper()) != str(policy.FORMAT):
        raise Failure("HTCondor does not read the new file")
    if not site_policy.lists_us(config.get(policy.JOBLIST, "")):
        raise Failure(f"{file_that_sets(policy.JOBLIST)} still replaces {policy.JOBLIST}")
    for broken in site_policy.find_broken(config, read_knobs(config).policies):
        raise Failure(str(broken._replace(file=file_that_sets(broken.knob))))
    for name, value in config.items():
        if value and policy.extension_of(name) and not tools.parses(value):
            raise Failure(f"{name} is not a valid expression: see condor_config_val -verbose {name}")
