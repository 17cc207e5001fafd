"""Does each policy that is switched on really work on this node?"""

from __future__ import annotations

from collections.abc import Sequence

from hawkeye_mem.base import policy
from hawkeye_mem.base.text import counted
from hawkeye_mem.decisions.room.swap import lack_for_pauses
from hawkeye_mem.install.facts import SET_UP, CheckResult, Facts, cure_for, failed, ok, warning
from hawkeye_mem.probes.htcondor.site_policy import format_of


def rechecked(facts: Facts) -> CheckResult | None:
    lost = [slot.name for slot in facts.sample.slots or () if slot.lacks_recheck and not slot.draining]
    causes = [broken for broken in facts.settings.site.broken_policies if broken.policy == policy.RECHECK]
    if not lost and not causes:
        return ok("START: every slot has the re-check") if facts.sample.slots else None
    what = f"missing on {', '.join(lost[:4])}{' and more' if lost[4:] else ''}" if lost else "overruled"
    also = ", and with it HAWKEYE_MEM_ENFORCE" if facts.settings.knobs.enforces else ""
    cure = f"{'; '.join(map(str, causes))}. {_cures(causes)}" if causes else SET_UP
    return failed(f"START: the re-check is {what}{also}", cure)


def policies_work(facts: Facts) -> CheckResult | None:
    names = [name for name in facts.settings.knobs.policies if name != policy.RECHECK]
    if causes := [
        broken for broken in facts.settings.site.broken_policies if broken.policy != policy.RECHECK
    ]:
        return failed(f"policies: {'; '.join(map(str, causes))}", _cures(causes))
    return ok(f"policies: the startd acts on {' and '.join(names)}") if names else None


def swap(facts: Facts) -> CheckResult | None:
    if not facts.settings.pauses or not facts.sample.memory.capacity_mib:
        return None
    if lack := lack_for_pauses(facts.sample):
        return warning(f"swap: HAWKEYE_MEM_PAUSE evicts instead, since {lack}", "Setup never creates swap.")
    if count := sum(not use.may_swap for use in facts.sample.uses):
        cure = f"Those that started before setup never will. For newer ones, see {policy.SWAP_BAN}."
        return warning(f"swap: {counted(count, 'running job')} may not swap, and would be evicted", cure)
    return ok(f"swap: paused jobs can wait in {facts.sample.memory.disk_swap_free_mib} MB")


def drain(facts: Facts) -> CheckResult | None:
    if not any(slot.lacks_recheck and slot.draining for slot in facts.sample.slots or ()):
        return None
    finding = failed if facts.settings.knobs.enforces else warning
    cure = "Add && MY.HawkeyeMemAdmits =!= false to it. From HTCondor 25.10.1, no drain needs that."
    return finding("drain: its -start has replaced START, so jobs start without room until it ends", cure)


def file_format(facts: Facts) -> CheckResult | None:
    stamp = format_of(facts.config)
    if policy.EXECUTABLE not in facts.config or stamp == policy.FORMAT:
        return None
    text = f"configuration: it is in format {stamp}, and this version writes {policy.FORMAT}"
    return warning(text, SET_UP)


def polling(facts: Facts) -> CheckResult | None:
    is_woken = facts.published and facts.published.wakes
    if not facts.settings.evicts or facts.settings.site.polling_s <= 1 or is_woken:
        return None
    text = f"polling: an eviction waits up to {facts.settings.site.polling_s} s for the startd"
    return warning(text, "Run hawkeye-mem setup. If this warning stays, set STARTD.POLLING_INTERVAL = 1.")


def _cures(causes: Sequence[policy.BrokenPolicy]) -> str:
    cures = (SET_UP if broken.cause else cure_for(broken.origin) for broken in causes)
    return " ".join(dict.fromkeys(cures))


CHECKS = (rechecked, policies_work, swap, drain, file_format, polling)
