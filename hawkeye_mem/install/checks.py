"""Is the plugin working on this node? One function per check, each from facts to a finding."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable

from hawkeye_mem import __version__, knobs
from hawkeye_mem.base import versions
from hawkeye_mem.install import policy
from hawkeye_mem.install.facts import CRON_JOB, READ_LAST, Facts, Finding, Level, ok
from hawkeye_mem.install.policy_checks import (
    drain,
    file_format,
    one_startd,
    policies_work,
    polling,
    rechecked,
    room_to_lend,
)

POLICY_KNOBS = ("START", "RANK", "IS_OWNER", "PREEMPT", "SUSPEND", "WANT_HOLD", "STARTD_HEALTH_EXPRS")
_RECONFIGURE = "then run condor_reconfig"
_SAVED_EVERY_S = 30


def _is_listed(joblist: str) -> bool:
    return CRON_JOB in re.split(r"[\s,]+", joblist.upper())


def listed(facts: Facts) -> Finding:
    if not _is_listed(facts.config.get("STARTD_CRON_JOBLIST", "")):
        installed = f"STARTD_CRON_{CRON_JOB}_EXECUTABLE" in facts.config
        return Finding(
            Level.FAILED,
            f"cron job: {CRON_JOB} is not in STARTD_CRON_JOBLIST",
            f"`condor_config_val -v STARTD_CRON_JOBLIST` names the file that replaces the list. {READ_LAST}"
            if installed
            else f"Run hawkeye-mem setup; or hawkeye-mem config > a file that is read last, {_RECONFIGURE}.",
        )
    if facts.startd_joblist is not None and not _is_listed(facts.startd_joblist):
        return Finding(
            Level.FAILED, "cron job: the running startd does not have it yet", "Run condor_reconfig."
        )
    return ok("cron job: listed in STARTD_CRON_JOBLIST")


def runnable(facts: Facts) -> Finding | None:
    executable = facts.config.get(f"STARTD_CRON_{CRON_JOB}_EXECUTABLE")
    if facts.obstacle:
        return Finding(
            Level.FAILED,
            f"executable: condor cannot run it: {facts.obstacle}",
            "Install hawkeye-mem where everyone can read it, and write the configuration again.",
        )
    return ok(f"executable: condor can run {executable}") if executable else None


def is_shutting_down(facts: Facts) -> bool:
    busy = [slot for slot in facts.sample.slots or () if slot.running]
    return bool(busy) and all(slot.closed and not slot.draining for slot in busy)


def is_execute_node(facts: Facts) -> bool:
    """An access point or a central manager has no startd, and needs no sampler."""
    daemons = re.split(r"[\s,]+", facts.config.get("DAEMON_LIST", "STARTD").upper())
    return facts.sample.has_startd or any("STARTD" in name for name in daemons)


def sampling(facts: Facts) -> Finding:
    if not facts.sample.has_startd:
        return Finding(Level.FAILED, "sample: no startd is running here", "Start HTCondor on this node.")
    if not facts.settings.enable:
        cure = f"Remove the setting, {_RECONFIGURE}."
        return Finding(Level.FAILED, "sample: HAWKEYE_MEM_ENABLE is false", cure)
    if facts.sample.slots is None:
        return _sampling_unasked(facts)
    if facts.published is None and is_shutting_down(facts):
        level = Level.FAILED if facts.settings.policies != (policy.RECHECK,) else Level.WARNING
        text = "sample: none, since the startd is shutting down and has ended its cron jobs"
        return Finding(level, text, "No job can start. Until the last one ends, we hold and evict none.")
    if facts.published is None:
        cure = "A sampler needs about 10 s after a reconfig, and none starts during benchmarks. "
        cure += facts.settings.stale_note or f"Otherwise, look for {CRON_JOB} in StartLog."
        return Finding(Level.FAILED, "sample: the startd has no fresh one", cure)
    if not facts.published.offers_mib:
        cure = "The sampler runs as condor: try hawkeye-mem from that account."
        return Finding(Level.FAILED, f"sample: it has no offers: {facts.published.reason}", cure)
    if facts.published.version != __version__:
        text = f"sample: it is from version {facts.published.version}, and this is {__version__}"
        return Finding(Level.WARNING, text, "Run condor_reconfig to start the installed version.")
    return ok("sample: the startd has a fresh one")


def _sampling_unasked(facts: Facts) -> Finding:
    if facts.state_age_s is not None and facts.state_age_s <= facts.settings.lifetime_s + _SAVED_EVERY_S:
        return ok("sample: the sampler is running, by its state file")
    return Finding(
        Level.FAILED,
        f"sample: no sampler is seen to run, and {'; '.join(facts.sample.problems)}",
        f"A sampler needs about 10 s after a reconfig. Otherwise, look for {CRON_JOB} in StartLog.",
    )


def asking(facts: Facts) -> Finding | None:
    is_refused = facts.sample.has_startd and facts.sample.slots is None
    if not is_refused and not (facts.published and facts.published.unasked):
        return None
    lacks = ["HAWKEYE_MEM_OVERCOMMIT lends nothing"] if facts.settings.overcommit else []
    lacks += ["a static slot's job holds its whole Memory until it has settled"]
    if len(facts.settings.slot_counts) > 1:
        lacks += ["each slot is offered only its own share of the room"]
    if facts.settings.evicts:
        lacks += ["evictions do not know parallel jobs, backfill jobs or earlier evictions"]
    return Finding(
        Level.FAILED if facts.settings.overcommit else Level.WARNING,
        f"query: the startd cannot be asked. Offers work without that, but {'; '.join(lacks)}",
        "These need `condor_status -direct` to work from the sampler's account. Nothing else does.",
    )


def config_tool(facts: Facts) -> Finding | None:
    if not facts.reads_files_itself:
        return None
    text = "configuration: condor_config_val is absent, so what a `use` line or a command sets is not seen"
    return Finding(Level.WARNING, text, "Set our knobs in plain lines, and keep our file last.")


def knobs_valid(facts: Facts) -> Finding:
    bad = [str(mistake) for mistake in facts.settings.mistakes if mistake.cause]
    if bad:
        return Finding(Level.WARNING, f"knobs: {'; '.join(bad)}", f"Correct the value, {_RECONFIGURE}.")
    return ok("knobs: every value is valid")


def knobs_spelt(facts: Facts) -> Finding:
    def guess(name: str) -> str:
        endings = [known.removeprefix(knobs.PREFIX) for known in knobs.KNOB_NAMES]
        close = difflib.get_close_matches(name.removeprefix(knobs.PREFIX), endings, n=1)
        return f"Did you mean {knobs.PREFIX}{close[0]}?" if close else f"Remove {name}."

    if unknown := knobs.unknown_names(facts.config):
        return Finding(
            Level.WARNING, f"knob names: {', '.join(unknown)} unknown", " ".join(map(guess, unknown))
        )
    return ok("knob names: none is misspelt")


def cgroups(facts: Facts) -> Finding | None:
    jobs = [use for use in (facts.sample.jobs or {}).values() if use and use.rss_mib]
    if not facts.has_cgroups or not facts.config.get("BASE_CGROUP") or any(not use.exact for use in jobs):
        finding = Finding(
            Level.WARNING,
            "cgroups: jobs have none of their own, so SlotRssMB counts shared pages again",
            "Run HTCondor as root, with BASE_CGROUP at its default and the memory controller enabled.",
        )
        return finding if facts.linux else None
    return ok("cgroups: jobs are measured by their own")


def stalls(facts: Facts) -> Finding | None:
    if facts.sample.counters.stalled_s is None:
        text = "PSI: absent, so MemoryStallPct is undefined and thrashing is judged by paging alone"
        return Finding(Level.WARNING, text, "Boot with psi=1.") if facts.linux else None
    return ok("PSI: present")


def visibility(facts: Facts) -> Finding | None:
    if facts.hides_processes:
        return Finding(
            Level.WARNING,
            "hidepid: condor cannot see other processes, so only cgroups can measure jobs and the desktop",
            "Add condor to the group that the gid= option of the /proc mount names.",
        )
    return ok("hidepid: condor can see every process") if facts.linux else None


def htcondor_version(facts: Facts) -> Finding:
    version = versions.parse(facts.config.get("CONDOR_VERSION", ""))
    name, upgrade = f"HTCondor {versions.spell(version)}", "Upgrade to the newest release of your series."
    if note := versions.lag_note(version):
        return Finding(Level.WARNING, f"version: {note}, so jobs that ask for room may wait", upgrade)
    if versions.within(version, versions.IGNORES_PUSH):
        text = f"version: {name} ignores pushes (HTCONDOR-3526), so the collector lags by up to 20 s"
        return Finding(Level.WARNING, text, upgrade)
    if version < versions.OLDEST_TESTED:
        return Finding(Level.WARNING, f"version: {name} is older than any that was tested", upgrade)
    return ok(f"version: {name} has no known cron fault")


def free_memory_unused(facts: Facts) -> Finding:
    users = [name for name, value in facts.config.items() if re.search(r"(?i)\bFreeMemoryMB\b(?!\|)", value)]
    if users:
        return Finding(
            Level.WARNING,
            f"policy: {', '.join(sorted(users))} reads FreeMemoryMB, which a warm cache keeps small",
            "Use AvailMemoryMB, or AvailMemPerSlot for what one job can have.",
        )
    return ok("policy: nothing reads FreeMemoryMB")


CHECKS: tuple[Callable[[Facts], Finding | None], ...] = (
    *(listed, runnable, sampling, asking, config_tool, rechecked, knobs_valid, knobs_spelt),
    *(policies_work, drain, file_format, polling, room_to_lend, one_startd),
    *(cgroups, stalls, visibility, htcondor_version, free_memory_unused),
)


def findings(facts: Facts) -> list[Finding]:
    return [finding for check in CHECKS if (finding := check(facts))]
