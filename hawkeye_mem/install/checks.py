"""Is the plugin working on this node? One function per check, each from facts to a finding."""

from __future__ import annotations

import difflib
import re

from hawkeye_mem import __version__, knobs
from hawkeye_mem.base import policy, versions
from hawkeye_mem.base.policy import CRON_JOB, EXECUTABLE, JOBLIST
from hawkeye_mem.install import lending_checks, policy_checks
from hawkeye_mem.install.facts import READ_LAST, CheckResult, Facts, cure_for, failed, ok, warning
from hawkeye_mem.probes.htcondor.site_policy import lists_us
from hawkeye_mem.probes.htcondor.startd_config import FOLDER_IS_CLOSED
from hawkeye_mem.resident.state import SAVE_EVERY_S
from hawkeye_mem.settings import UNREAD

_RECONFIGURE = "then run condor_reconfig"
_WAIT = "A sampler needs about 10 s after a reconfig, and none starts during benchmarks."
_SEE_LOG = f"Otherwise, look for {CRON_JOB} in StartLog."


def findings(facts: Facts) -> list[CheckResult]:
    basics = (
        listed,
        reconfigured,
        runnable,
        sampling,
        asking,
        config_tool,
        knobs_read,
        knobs_valid,
        knobs_spelt,
    )
    kernel = (cgroups, stalls, visibility) if facts.linux else ()
    policies = (*policy_checks.CHECKS, *lending_checks.CHECKS)
    checks = (*basics, *policies, *kernel, htcondor_version, free_memory_unused)
    return [finding for check in checks if (finding := check(facts))]


def listed(facts: Facts) -> CheckResult:
    is_in_files = lists_us(facts.config.get(JOBLIST, ""))
    is_in_startd = facts.startd_joblist is None or lists_us(facts.startd_joblist)
    if is_in_files and is_in_startd:
        return ok(f"cron job: listed in {JOBLIST}")
    if facts.joblist_origin in policy.AFTER_FILES:
        setter = policy.setter(JOBLIST, facts.joblist_origin)
        return failed(f"cron job: {setter} sets {JOBLIST} without {CRON_JOB}", cure_for(facts.joblist_origin))
    if is_in_files:
        return failed("cron job: the running startd does not have it yet", "Run condor_reconfig.")
    cure = f"Run hawkeye-mem setup; or hawkeye-mem config > a file that is read last, {_RECONFIGURE}."
    if EXECUTABLE in facts.config:
        cure = f"`condor_config_val -v {JOBLIST}` names the file that replaces the list. {READ_LAST}"
    return failed(f"cron job: {CRON_JOB} is not in {JOBLIST}", cure)


def reconfigured(facts: Facts) -> CheckResult | None:
    if facts.has_read_files is not False:
        return None
    text = "reconfig: the files or our knobs have changed since the running startd read them"
    return warning(text, "Run hawkeye-mem setup. The other findings are about what the startd has now.")


def runnable(facts: Facts) -> CheckResult | None:
    if EXECUTABLE not in facts.config:
        return None
    if facts.obstacle:
        cure = "Install hawkeye-mem where everyone can read it, and write the configuration again."
        return failed(f"executable: condor cannot run it: {facts.obstacle}", cure)
    return ok(f"executable: condor can run {facts.config[EXECUTABLE]}")


def sampling(facts: Facts) -> CheckResult:
    if not facts.sample.has_startd:
        return failed("sample: no startd is running here", "Start HTCondor on this node.")
    if not facts.settings.knobs.enable:
        return failed("sample: HAWKEYE_MEM_ENABLE is false", f"Remove the setting, {_RECONFIGURE}.")
    if facts.sample.slots is None:
        if (
            facts.state_age_s is not None
            and facts.state_age_s <= facts.settings.knobs.lifetime_s + SAVE_EVERY_S
        ):
            return ok("sample: the sampler is running, by its state file")
        problems = "; ".join(facts.sample.problems)
        return failed(f"sample: no sampler is seen to run, and {problems}", f"{_WAIT} {_SEE_LOG}")
    if facts.published is None:
        return _no_sample(facts)
    if not facts.published.rooms_mib:
        cure = "The sampler runs as condor: try hawkeye-mem from that account."
        return failed(f"sample: it gives no room for any slot: {facts.published.reason}", cure)
    if facts.published.version != __version__:
        text = f"sample: it is from version {facts.published.version}, and this is {__version__}"
        return warning(text, "Run condor_reconfig to start the installed version.")
    # The knobs have checks of their own.
    if facts.published.fault and not facts.settings.problems and UNREAD not in facts.published.fault:
        return warning(f"sample: it reports a fault: {facts.published.fault}", "Remove its cause.")
    return ok("sample: the startd has a fresh one")


def _no_sample(facts: Facts) -> CheckResult:
    busy = [slot for slot in facts.sample.slots or () if slot.running]
    if busy and all(slot.closed and not slot.draining for slot in busy):
        finding = warning if facts.settings.knobs.policies == (policy.RECHECK,) else failed
        text = "sample: none, since the startd is shutting down and has ended its cron jobs"
        return finding(text, "No job can start. Until the last one ends, we hold and evict none.")
    return failed("sample: the startd has no fresh one", f"{_WAIT} {_SEE_LOG}")


def _is_unasked(facts: Facts) -> bool:
    is_refused = facts.sample.has_startd and facts.sample.slots is None
    return is_refused or bool(facts.published and facts.published.unasked)


def asking(facts: Facts) -> CheckResult | None:
    if not _is_unasked(facts):
        return None
    finding = failed if facts.settings.knobs.overcommit else warning
    text = "query: the startd cannot be asked, so nothing is lent, and room and evictions are less exact"
    return finding(text, "Let `condor_status -direct` work from the sampler's account.")


def config_tool(facts: Facts) -> CheckResult | None:
    if not facts.reads_files_itself:
        return None
    text = "configuration: condor_config_val is absent, so what a `use` line or a command sets is not seen"
    return warning(text, "Set our knobs in plain lines, and keep our file last.")


def knobs_read(facts: Facts) -> CheckResult | None:
    """Fails if the sampler cannot read the knobs, since a policy may then be off."""
    fault = facts.published.fault if facts.published else ""
    problem = fault if UNREAD in fault else facts.settings.site.unread
    if facts.has_closed_folder and _is_unasked(facts):  # we may be unable to see the sampler's ad then
        problem = FOLDER_IS_CLOSED
    if not problem:
        return None
    cure = "Let `condor_config_val -startd CONDOR_VERSION` work from the sampler's account."
    return failed(f"sampler: {problem}", cure)


def knobs_valid(facts: Facts) -> CheckResult:
    if bad := facts.settings.knobs.mistakes:
        return warning(f"knobs: {'; '.join(bad)}", f"Correct the value, {_RECONFIGURE}.")
    return ok("knobs: every value is valid")


def knobs_spelt(facts: Facts) -> CheckResult:
    def guess(name: str) -> str:
        endings = [known.removeprefix(knobs.PREFIX) for known in knobs.KNOB_NAMES]
        close = difflib.get_close_matches(name.removeprefix(knobs.PREFIX), endings, n=1)
        return f"Did you mean {knobs.PREFIX}{close[0]}?" if close else f"Remove {name}."

    if unknown := facts.settings.knobs.unknown:
        return warning(f"knob names: {', '.join(unknown)} unknown", " ".join(map(guess, unknown)))
    return ok("knob names: none is misspelt")


def cgroups(facts: Facts) -> CheckResult:
    jobs = [use for use in facts.sample.uses if use.rss_mib]
    if facts.has_cgroups and facts.config.get("BASE_CGROUP") and all(use.exact for use in jobs):
        return ok("cgroups: jobs are measured by their own")
    cure = "Run HTCondor as root, with BASE_CGROUP at its default and the memory controller enabled."
    return warning("cgroups: jobs have none of their own, so SlotRssMB counts shared pages again", cure)


def stalls(facts: Facts) -> CheckResult:
    if facts.sample.counters.stalled_s is None:
        text = "PSI: absent, so MemoryStallPct is undefined and thrashing is judged by paging alone"
        return warning(text, "Boot with psi=1.")
    return ok("PSI: present")


def visibility(facts: Facts) -> CheckResult:
    if facts.hides_processes:
        text = "hidepid: condor cannot see other processes, so only cgroups can measure jobs and the desktop"
        return warning(text, "Add condor to the group that the gid= option of the /proc mount names.")
    return ok("hidepid: condor can see every process")


def htcondor_version(facts: Facts) -> CheckResult:
    version = versions.parse(facts.config.get("CONDOR_VERSION", ""))
    name = f"HTCondor {versions.spell(version)}"
    if _is_unasked(facts) and (note := versions.lag_note(version)):
        fault = f"{note}, so jobs that ask for room may wait"
    elif versions.within(version, versions.IGNORES_PUSH):
        fault = f"{name} ignores pushes (HTCONDOR-3526), so the collector lags by up to 20 s"
    elif version < versions.OLDEST_TESTED:
        fault = f"{name} is older than any that was tested"
    else:
        return ok(f"version: {name} has no known cron fault")
    return warning(f"version: {fault}", "Upgrade to the newest release of your series.")


def free_memory_unused(facts: Facts) -> CheckResult:
    users = [name for name, value in facts.config.items() if re.search(r"(?i)\bFreeMemoryMB\b", value)]
    if users:
        text = f"policy: {', '.join(sorted(users))} reads FreeMemoryMB, which a warm cache keeps small"
        return warning(text, "Use AvailMemoryMB, or AvailMemPerSlot for what one job can have.")
    return ok("policy: nothing reads FreeMemoryMB")
