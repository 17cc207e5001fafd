"""What a node needs, from its site's configuration, and whether HTCondor then reads it as we meant."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.base import policy, versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.install import configuration, migration, sizes, waking
from hawkeye_mem.install.account import cron_account_name
from hawkeye_mem.install.configuration import Needs
from hawkeye_mem.install.daemons import NextConfig, read_next_config
from hawkeye_mem.install.placement import GUARD, NODE, Plan
from hawkeye_mem.install.sizes import Sizes, obstacles_to_raising, read_sizes
from hawkeye_mem.knobs import PREFIX, Knobs, read_knobs
from hawkeye_mem.probes.htcondor import site_policy, tools
from hawkeye_mem.probes.htcondor.startd_config import loaded_config, read_config

# A slot reads SLOT_TYPE_n_X in place of each of these.
_KNOBS_BY_SLOT_TYPE = ("START", "PREEMPT", "WANT_HOLD", "WANT_SUSPEND", "MAXJOBRETIREMENTTIME")
_SLOT_LINE_OF_GUARD = re.compile(
    r"^HawkeyeMemStockOfType.*|SlotTypeID == [0-9]+ .*SlotType == \S+", re.MULTILINE
)


class LendingPlan(NamedTuple):
    """What `install` has done about lending."""

    raises: bool  # the planned files raise MEMORY
    obstacles: Sequence[str]  # why they do not, although the knob is on


def new_plan() -> Plan:
    """A plan for this machine's files, with no changes yet."""
    config = read_config("LOCAL_CONFIG_(DIR|FILE)")
    folders, files = (
        re.findall(r"[^\s,]+", config.get(f"LOCAL_CONFIG_{kind}", "")) for kind in ("DIR", "FILE")
    )
    return Plan(tools.config_sources(), folders, files)


def read_site() -> NextConfig:
    """All of the configuration that `setup` goes by."""
    return read_next_config(*sizes.CONFIG_NAMES, *waking.CONFIG_NAMES)


def install(plan: Plan, command: Sequence[str]) -> LendingPlan:
    """Add a node's files to the plan. Where MEMORY cannot be raised, they have everything else."""
    config = read_site()
    knobs, node = read_knobs(config.values), read_sizes(config)
    would_raise = knobs.overcommit and node.can_grow
    obstacles = list(obstacles_to_raising(config, node.layout)) if would_raise else []
    raises = would_raise and not obstacles

    migration.add_to(plan, command)
    _keep_guard(plan, node, will_be_raised=raises)
    needs = _needs(config, knobs, node, raises)
    is_read_twice = plan.is_read_twice(NODE, configuration.node_file(command, needs))
    plan.install(NODE, configuration.node_file(command, needs, is_read_twice))
    return LendingPlan(raises, obstacles)


def remove(plan: Plan) -> None:
    """Add the removal of a node's files to the plan. The guard stays while it is needed."""
    _keep_guard(plan, read_sizes(read_site()), will_be_raised=False)
    plan.remove(NODE)


def guard_fits(node: Sizes) -> bool:
    """Whether the guard in the files was written for these slot types."""
    written = new_plan().text_of(GUARD).decode(errors="replace")
    needed = configuration.guard(node.layout)
    return set(_SLOT_LINE_OF_GUARD.findall(written)) == set(_SLOT_LINE_OF_GUARD.findall(needed))


def verify(installed: bool) -> None:
    """Raises Failure unless HTCondor's own tools read the files as we meant them."""
    config = read_config("HawkeyeMemGuardAds")  # this fails if the guard cannot be expanded
    if not installed:
        return
    if site_policy.format_of(config) < policy.FORMAT:
        found = tools.file_that_sets(policy.FORMAT_KNOB)
        is_read = policy.FORMAT_KNOB.upper() in config
        raise Failure(f"{found} has an older format" if is_read else "HTCondor does not read the new file")
    for knob in _replaced_knobs(config):
        raise Failure(_replacement(knob, tools.origin_of(knob)))
    for broken in site_policy.find_broken(config, read_knobs(config).policies):
        raise Failure(str(broken))
    for name, value in config.items():
        if value and policy.extension_of(name) and not tools.parses(value):
            raise Failure(f"{name} is not a valid expression: see condor_config_val -verbose {name}")


def verify_running(address: str) -> None:
    """Raises Failure if that startd has read our files, and one of its own settings undoes them."""
    config = loaded_config(address)
    for knob in _replaced_knobs(config) if config else ():
        if (origin := tools.origin_of(knob, address)) in policy.AFTER_FILES:
            raise Failure(f"the files are in place, but in the running startd {_replacement(knob, origin)}")


def _replaced_knobs(config: Mapping[str, str]) -> Iterator[str]:
    """The knobs that lack our part, although a policy that is switched on needs it."""
    if not site_policy.lists_us(config.get(policy.JOBLIST, "")):
        yield policy.JOBLIST
    for broken in site_policy.find_broken(config, read_knobs(config).policies):
        if not broken.cause:
            yield broken.knob


def _replacement(knob: str, origin: str | None) -> str:
    cure = policy.OVERRIDE_CURES.get(origin or "")
    return f"{policy.setter(knob, origin)} still replaces {knob}" + (f". {cure}" if cure else "")


def _needs(config: NextConfig, knobs: Knobs, node: Sizes, raises: bool) -> Needs:
    is_periodic = site_policy.is_periodic(config.values)
    wakes = not is_periodic and waking.is_better_than_polling(config.values, cron_account_name())
    forms = [f"SLOT_TYPE_{each.number}_START" for each in node.layout]
    forms += tools.matching(rf"^(\w+\.)?{policy.FORMS}$")
    return Needs(
        site_forms=forms,
        overridden_forms={
            f"SLOT_TYPE_{each.number}_{knob}": knob
            for knob in _overridden_policy(config, knobs)
            for each in node.layout
        },
        late_switches=_late_switches(config, knobs),
        is_periodic=is_periodic,
        polls=knobs.evicts and not wakes,
        pauses=knobs.pause or _has_paused_jobs(config),
        swap_bans=list(tools.matching(rf"^\w+\.{policy.SWAP_BAN}$")),
        raised_knobs=["MEMORY", *tools.matching(r"^\w+\.MEMORY$")] if raises else [],
    )


def _overridden_policy(config: NextConfig, knobs: Knobs) -> Iterator[str]:
    """The knobs that are set after every file, and that a form by slot type can still extend."""
    has_clauses = versions.parse(config.values.get("CONDOR_VERSION", "")) >= versions.HAS_SLOT_CLAUSES
    for knob in _KNOBS_BY_SLOT_TYPE:
        extension = policy.BY_KNOB[knob]
        is_needed = set(extension.needed_by) & set(knobs.policies) and not (knob == "START" and has_clauses)
        if is_needed and knob in config.overrides and config.values[knob].lower() not in extension.harmless:
            yield knob


def _late_switches(config: NextConfig, knobs: Knobs) -> list[str]:
    """Our knobs that are on, but may get that value only after HTCondor has read our file."""
    switches = {
        policy.ENFORCE: knobs.enforce,
        policy.HOLD: knobs.hold_factor,
        policy.EVICT: knobs.evict,
        policy.LEND: knobs.overcommit,
        policy.PAUSE: knobs.pause,
    }
    written = tools.as_the_startd_reads(tools.unexpanded(PREFIX))
    return [
        name
        for name, is_on in switches.items()
        if is_on and (name in config.overrides or "$" in written.get(name, ""))
    ]


def _keep_guard(plan: Plan, node: Sizes, will_be_raised: bool) -> None:
    """Have the guard in the files for as long as the startd has, or will have, a MEMORY that we raised."""
    is_in_doubt = node.has_startd and node.is_raised is None and bool(plan.text_of(GUARD))
    if will_be_raised or node.is_raised or is_in_doubt:
        text = configuration.guard(node.layout)
        plan.install(GUARD, text)
        plan.install_spare(GUARD, text)
    else:
        plan.remove(GUARD)


def _has_paused_jobs(config: NextConfig) -> bool:
    """Whether a job that we paused may still be suspended. Such a job needs our CONTINUE to go on."""
    if not config.has_startd or policy.PAUSES_KNOB not in config.values:
        return False
    if config.address is None:
        return True
    try:
        states = tools.run_tool("condor_status", "-direct", config.address, "-af", 'Activity=="Suspended"')
    except Failure:
        return True
    return "true" in states
