"""Is the plugin working on this node? One function per check, each from facts to a finding."""

from __future__ import annotations

import difflib
import enum
import re
from collections.abc import Callable, Mapping

import attr

from hawkeye_mem import __version__, knobs, policy, versions
from hawkeye_mem.knobs import Settings
from hawkeye_mem.sample import Kind, Published, Sample

CRON_JOB = "HAWKEYE_MEM"
POLICY_KNOBS = ("START", "RANK", "IS_OWNER", "PREEMPT", "SUSPEND", "WANT_HOLD", "STARTD_HEALTH_EXPRS")
_RECONFIGURE = "then run condor_reconfig"
_READ_LAST = "Run hawkeye-mem setup, which puts our configuration after it."


class Level(enum.Enum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"


@attr.frozen
class Finding:
    level: Level
    text: str
    cure: str = ""


@attr.frozen
class Facts:
    config: Mapping[str, str]
    settings: Settings
    sample: Sample
    published: Published | None
    obstacle: str | None  # why the condor account could not run the configured executable
    startd_joblist: str | None  # of the running daemon
    linux: bool
    has_cgroups: bool
    hides_processes: bool
    other_startds: tuple[int, ...] = ()  # the pids of those on this host that also run a sampler


def _ok(text: str) -> Finding:
    return Finding(Level.OK, text)


def _is_listed(joblist: str) -> bool:
    return CRON_JOB in re.split(r"[\s,]+", joblist.upper())


def listed(facts: Facts) -> Finding:
    if not _is_listed(facts.config.get("STARTD_CRON_JOBLIST", "")):
        installed = f"STARTD_CRON_{CRON_JOB}_EXECUTABLE" in facts.config
        return Finding(
            Level.FAILED,
            f"cron job: {CRON_JOB} is not in STARTD_CRON_JOBLIST",
            f"`condor_config_val -v STARTD_CRON_JOBLIST` names the file that replaces the list. {_READ_LAST}"
            if installed
            else f"Run hawkeye-mem setup; or hawkeye-mem config > a file that is read last, {_RECONFIGURE}.",
        )
    if facts.startd_joblist is not None and not _is_listed(facts.startd_joblist):
        return Finding(
            Level.FAILED, "cron job: the running startd does not have it yet", "Run condor_reconfig."
        )
    return _ok("cron job: listed in STARTD_CRON_JOBLIST")


def runnable(facts: Facts) -> Finding | None:
    executable = facts.config.get(f"STARTD_CRON_{CRON_JOB}_EXECUTABLE")
    if facts.obstacle:
        return Finding(
            Level.FAILED,
            f"executable: condor cannot run it: {facts.obstacle}",
            "Install hawkeye-mem where everyone can read it, and write the configuration again.",
        )
    return _ok(f"executable: condor can run {executable}") if executable else None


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
    if facts.sample.slots is None:
        return Finding(
            Level.FAILED,
            f"sample: {'; '.join(facts.sample.problems)}",
            "The sampler needs `condor_status -direct` to work on this node: see ALLOW_READ and StartLog.",
        )
    if not facts.settings.enable:
        cure = f"Remove the setting, {_RECONFIGURE}."
        return Finding(Level.FAILED, "sample: HAWKEYE_MEM_ENABLE is false", cure)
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
    return _ok("sample: the startd has a fresh one")


def rechecked(facts: Facts) -> Finding | None:
    lost = [slot.name for slot in facts.sample.slots or () if slot.lacks_recheck and not slot.draining]
    causes = [_cause(loss) for loss in facts.settings.losses if loss.policy == policy.RECHECK]
    if not lost and not causes:
        return _ok("START: every slot has the re-check") if facts.sample.slots else None
    what = f"missing on {', '.join(lost[:4])}{' and more' if lost[4:] else ''}" if lost else "overruled"
    also = ", and with it HAWKEYE_MEM_ENFORCE" if facts.settings.enforces else ""
    cure = f"{'; '.join(causes)}. {_READ_LAST}" if causes else "Run hawkeye-mem setup and condor_reconfig."
    return Finding(Level.FAILED, f"START: the re-check is {what}{also}", cure)


def policies_work(facts: Facts) -> Finding | None:
    names = [name for name in facts.settings.policies if name != policy.RECHECK]
    losses = [loss for loss in facts.settings.losses if loss.policy in names]
    if losses:
        broken = " and ".join(dict.fromkeys(loss.policy for loss in losses))
        causes = "; ".join(dict.fromkeys(map(_cause, losses)))
        return Finding(Level.FAILED, f"policies: {broken} cannot work: {causes}", _READ_LAST)
    return _ok(f"policies: the startd acts on {' and '.join(names)}") if names else None


def _cause(loss: policy.Loss) -> str:
    return f"{loss.file or 'a later file'} sets {loss.knob} without our clause"


def drain(facts: Facts) -> Finding | None:
    if not any(slot.lacks_recheck and slot.draining for slot in facts.sample.slots or ()):
        return None
    return Finding(
        Level.FAILED if facts.settings.enforces else Level.WARNING,
        "drain: its -start has replaced START, so jobs start without room until it ends",
        "Add && MY.HawkeyeMemAdmits =!= false to it. From HTCondor 25.10.1, no drain needs that.",
    )


def file_format(facts: Facts) -> Finding | None:
    stamp = facts.config.get(policy.FORMAT_KNOB.upper(), "1")
    if f"STARTD_CRON_{CRON_JOB}_EXECUTABLE" not in facts.config or stamp == str(policy.FORMAT):
        return None
    return Finding(
        Level.WARNING,
        f"configuration: it is in format {stamp}, and this version writes {policy.FORMAT}",
        "Run hawkeye-mem setup. Format 1 can crash a startd before 24.0.7, and cannot evict.",
    )


def polling(facts: Facts) -> Finding | None:
    if not facts.settings.evicts or facts.settings.polling_s <= 1:
        return None
    text = f"polling: an eviction waits up to {facts.settings.polling_s} s for the startd"
    return Finding(Level.WARNING, text, "Run hawkeye-mem setup, or set STARTD.POLLING_INTERVAL = 1.")


def room_to_lend(facts: Facts) -> Finding | None:
    capacity_mib, slots = facts.sample.memory.capacity_mib, facts.sample.slots or ()
    if not facts.settings.overcommit or not capacity_mib or not slots:
        return None
    memory_mib = sum(slot.total_mib for slot in slots if slot.kind is not Kind.DYNAMIC and not slot.backfill)
    if memory_mib > capacity_mib:
        return _ok(f"overcommit: MEMORY is {memory_mib / capacity_mib:.1f} times RAM")
    return Finding(
        Level.WARNING,
        f"overcommit: the slots have {memory_mib} MB, no more than RAM, so MEMORY leaves nothing to lend",
        "Set MEMORY = 3 * $(DETECTED_MEMORY), and restart the startd.",
    )


def one_startd(facts: Facts) -> Finding | None:
    if not facts.other_startds:
        return None
    return Finding(
        Level.WARNING,
        f"startds: the room is offered twice, since another (pid {facts.other_startds[0]}) runs here too",
        "Give each startd a cgroup limit of its own, or use one startd with several slot types.",
    )


def knobs_valid(facts: Facts) -> Finding:
    bad = [str(mistake) for mistake in facts.settings.mistakes if mistake.cause]
    if bad:
        return Finding(Level.WARNING, f"knobs: {'; '.join(bad)}", f"Correct the value, {_RECONFIGURE}.")
    return _ok("knobs: every value is valid")


def knobs_spelt(facts: Facts) -> Finding:
    def guess(name: str) -> str:
        endings = [known.removeprefix(knobs.PREFIX) for known in knobs.KNOB_NAMES]
        close = difflib.get_close_matches(name.removeprefix(knobs.PREFIX), endings, n=1)
        return f"Did you mean {knobs.PREFIX}{close[0]}?" if close else f"Remove {name}."

    if unknown := knobs.unknown_names(facts.config):
        return Finding(
            Level.WARNING, f"knob names: {', '.join(unknown)} unknown", " ".join(map(guess, unknown))
        )
    return _ok("knob names: none is misspelt")


def cgroups(facts: Facts) -> Finding | None:
    jobs = [use for use in (facts.sample.jobs or {}).values() if use and use.rss_mib]
    if not facts.has_cgroups or not facts.config.get("BASE_CGROUP") or any(not use.exact for use in jobs):
        finding = Finding(
            Level.WARNING,
            "cgroups: jobs have none of their own, so SlotRssMB counts shared pages again",
            "Run HTCondor as root, with BASE_CGROUP at its default and the memory controller enabled.",
        )
        return finding if facts.linux else None
    return _ok("cgroups: jobs are measured by their own")


def stalls(facts: Facts) -> Finding | None:
    if facts.sample.counters.stalled_s is None:
        text = "PSI: absent, so MemoryStallPct is undefined and thrashing is judged by paging alone"
        return Finding(Level.WARNING, text, "Boot with psi=1.") if facts.linux else None
    return _ok("PSI: present")


def visibility(facts: Facts) -> Finding | None:
    if facts.hides_processes:
        return Finding(
            Level.WARNING,
            "hidepid: condor cannot see other processes, so only cgroups can measure jobs and the desktop",
            "Add condor to the group that the gid= option of the /proc mount names.",
        )
    return _ok("hidepid: condor can see every process") if facts.linux else None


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
    return _ok(f"version: {name} has no known cron fault")


def free_memory_unused(facts: Facts) -> Finding:
    users = [name for name, value in facts.config.items() if re.search(r"(?i)\bFreeMemoryMB\b(?!\|)", value)]
    if users:
        return Finding(
            Level.WARNING,
            f"policy: {', '.join(sorted(users))} reads FreeMemoryMB, which a warm cache keeps small",
            "Use AvailMemoryMB, or AvailMemPerSlot for what one job can have.",
        )
    return _ok("policy: nothing reads FreeMemoryMB")


CHECKS: tuple[Callable[[Facts], Finding | None], ...] = (
    *(listed, runnable, sampling, rechecked, knobs_valid, knobs_spelt),
    *(policies_work, drain, file_format, polling, room_to_lend, one_startd),
    *(cgroups, stalls, visibility, htcondor_version, free_memory_unused),
)


def findings(facts: Facts) -> list[Finding]:
    return [finding for check in CHECKS if (finding := check(facts))]
