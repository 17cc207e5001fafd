"""A report as the text of an ad, or as plain values."""

from hawkeye_mem.ad import expressions, room
from hawkeye_mem.ad.attributes import HELPERS, PUBLIC, Attribute
from hawkeye_mem.ad.literals import literal, plain
from hawkeye_mem.base import policy, reruns
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.sample import Kind, Slot
from hawkeye_mem.settings import Settings

END, END_AND_PUSH = "-\n", "- update:true\n"
_WHEN_DISABLED = {"HasHawkeyeMem": False}  # the rest is undefined
# A dynamic slot's ad as the startd sends it out. Only the startd's own copy has its policy.
_IS_SENT_FOR_A_CLAIM = '(TARGET.DynamicSlot && evalInEachContext(unparse(KILL), {TARGET})[0] == "") =?= true'


def ad_text(report: Report) -> str:
    if not report.settings.knobs.enable:
        return disabled_ad_text()
    if not report.sample.has_startd:
        return "".join(f"{attribute.name} = {literal(attribute.value(report))}\n" for attribute in PUBLIC)
    lines = {each.name: _expression(each, report) for each in PUBLIC + HELPERS if each.is_read(report)}
    return "".join(f"{name} = {expression}\n" for name, expression in lines.items())


def standing_ads(settings: Settings) -> str:
    """The text of the ads that never change."""
    # They keep long expressions out of the dynamic slots in the collector.
    text = ""
    if settings.site.sends_recheck:
        text += f"SlotMergeConstraint = {_IS_SENT_FOR_A_CLAIM}\n{policy.ADMITS} = undefined\n- claims\n"
    if settings.lends:
        # The negotiator reads this one, so it names no attribute of a job but the request.
        grows = f'regexp("{reruns.RESTART_NAMES}", unparse(RequestMemory), "i")'
        text += "SlotMergeConstraint = TARGET.PartitionableSlot =?= true\n"
        text += f"HawkeyeMemJobLendsNothing = {_in_the_job(grows)}\n- lending\n"
        lends_nothing = f"({settings.knobs.lend_from}) == 0 || {reruns.MIGHT_RUN_ONCE}"
        text += f"SlotMergeConstraint = TARGET.DynamicSlot =?= true && !({_IS_SENT_FOR_A_CLAIM})\n"
        # At a job's start, the startd has only the value of its request.
        may_outgrow = f"TARGET.RequestMemory > MY.TotalMemory / {room.GROWS_UP_TO}"
        text += f"HawkeyeMemJobLendsNothing = {may_outgrow} || {_in_the_job(lends_nothing)}\n- next\n"
    return text


def disabled_ad_text() -> str:
    # What is left out stays in the ad that policy reads, and a paused job needs this one to go on.
    names = [each.name for each in PUBLIC + HELPERS if each.expression is not expressions.was_paused]
    return "".join(f"{name} = {literal(_WHEN_DISABLED.get(name))}\n" for name in names)


def plain_values(report: Report) -> dict[str, object]:
    if not report.settings.knobs.enable:
        return {**{a.name: _WHEN_DISABLED.get(a.name) for a in PUBLIC}, "Slots": {}}
    slots = report.sample.slots
    if slots is None:  # the starters still tell which jobs there are
        slots = tuple(Slot(name, Kind.STATIC, 0, 0, 0, running=True) for name in report.sample.jobs or ())
    return {
        **{attribute.name: plain(attribute.value(report)) for attribute in PUBLIC},
        "Slots": {
            slot.name: {a.name: plain(a.slot_value(report, slot)) for a in PUBLIC if a.slot_value}
            for slot in slots
        },
    }


def _expression(attribute: Attribute, report: Report) -> str:
    text = attribute.expression(report) if attribute.expression else literal(attribute.value(report))
    return expressions.while_fresh(text) if attribute.expires else text


def _in_the_job(test: str) -> str:
    """An expression for START that evaluates `test` in the job's ad."""
    return f"evalInEachContext({test}, {{TARGET}})[0] =?= true"
