"""Short ways to write the values that the decisions take."""

import re

import attr
import classad2

from hawkeye_mem.ad.literals import literal, plain
from hawkeye_mem.ad.render import ad_text
from hawkeye_mem.base.units import Size
from hawkeye_mem.decisions.decide import decide
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.sample import Counters, Kind, Memory, Sample, Slot, Use
from hawkeye_mem.settings import Settings, Site

EPOCH_S = 1_800_000_000
_OF_ANOTHER_SLOT = re.compile(r'SlotEval\("(\w+)", ((?:[^()]|\([^()]*\))*)\)')


def settings_with(base=None, **fields):
    """Each field is a knob's or the site's."""
    base = base or Settings()
    site = {name: fields.pop(name) for name in list(fields) if name in attr.fields_dict(Site)}
    return Settings(attr.evolve(base.knobs, **fields), attr.evolve(base.site, **site))


NO_RESERVE = settings_with(reserve=Size(mib=0))


def static(number, memory_mib=1000, **fields):
    return Slot(f"slot{number}", Kind.STATIC, number, memory_mib, memory_mib, **fields)


def busy(number, memory_mib=1000, started_s=0, **fields):
    job = {"running": True, "job_id": f"{number}.{started_s}", "job_start_s": EPOCH_S + started_s}
    return static(number, memory_mib, state="Claimed", **job, **fields)


def partitionable(number, total_mib, *children_mib, **fields):
    """The slot, and then a busy dynamic slot for each of its children."""
    job = {"state": "Claimed", "running": True, "job_start_s": EPOCH_S - 100, **fields}
    parent = Slot(
        f"slot{number}", Kind.PARTITIONABLE, number, total_mib - sum(children_mib), total_mib, **fields
    )
    return parent, *(
        Slot(f"slot{number}_{index}", Kind.DYNAMIC, number, mib, mib, dynamic_id=index, **job)
        for index, mib in enumerate(children_mib, start=1)
    )


def use(mib, swap_mib=0):
    return Use(mib, 0, swap_mib, mib, mib + swap_mib)


def sample(available_mib, slots=(), at_s=0, used=None, total_mib=16384, counters=None, **fields):
    return Sample(
        time_s=EPOCH_S + at_s,
        memory=Memory(total_mib, available_mib, available_mib, swap_total_mib=4096, swap_used_mib=0),
        counters=Counters(at_s, **(counters or {})),
        has_startd=bool(slots),
        slots=tuple(slots),
        jobs={name: use(mib) if isinstance(mib, int) else mib for name, mib in (used or {}).items()},
        **fields,
    )


def reports(*samples, settings=NO_RESERVE):
    past, found = Past(), []
    for each in samples:
        report, past = decide(each, past, settings)
        found.append(report)
    return found


def report(*samples, settings=NO_RESERVE):
    return reports(*samples, settings=settings)[-1]


def rooms(last):
    return [last.room_mib(slot) for slot in last.sample.slots]


def slot_ad(last, slot, age_s=0, others=None, **more):
    """The slot's ad as the startd would hold it, with our output merged in.

    `others` has attributes of the other slots by name, where they have changed since the sample.
    """
    text = ad_text(last).replace("SlotEval(splitSlotName(Name)[0], ", "(")  # only a startd has this function
    text = _OF_ANOTHER_SLOT.sub(lambda call: _value_in(last, others or {}, *call.groups()), text)
    ad = classad2.parseOne(text, classad2.Parser.Old)
    own = {
        "Name": f"{slot.name}@host",
        "SlotID": slot.slot_id,
        "SlotType": slot.kind.value,
        "Memory": slot.memory_mib,
        "TotalSlotMemory": slot.total_mib,
        "State": slot.state,
        "Activity": "Busy" if slot.running else "Idle",
        "MyCurrentTime": last.sample.time_s + age_s,
        "JobStart": slot.job_start_s,
        "KeyboardIdle": slot.keyboard_idle_s,
        "DSlotId": slot.dynamic_id or None,
        "PartitionableSlot": slot.kind is Kind.PARTITIONABLE or None,
        "DynamicSlot": slot.kind is Kind.DYNAMIC or None,
        "BackfillSlot": slot.backfill or None,
    }
    ad.update({name: plain(value) for name, value in own.items() if value is not None and name not in ad})
    ad.update(more)
    return ad


def live_attributes(slot):
    activity = "Busy" if slot.running else "Idle"
    return {"Memory": slot.memory_mib, "Activity": activity, "EnteredCurrentActivity": slot.job_start_s or 0}


def _value_in(last, others, name, expression):
    (slot,) = (each for each in last.sample.slots if each.name == name)
    claims = [each for each in last.sample.slots if each.slot_id == slot.slot_id and each.dynamic_id]
    sampled = {**live_attributes(slot), "ChildMemory": [each.memory_mib for each in claims]}
    return literal(classad2.ExprTree(expression).eval(classad2.ClassAd(sampled | others.get(name, {}))))


def value(ad, name):
    found = ad.eval(name)
    assert found is not classad2.Value.Error, f"{name} is an error"
    return None if found is classad2.Value.Undefined else found


def machine_ads(available_mib, slots, age_s=0, start="TARGET.RequestMemory <= MY.Memory", **fields):
    """What the collector has of a machine with 8 idle cores and the default knobs, less its dynamic slots."""
    last = report(sample(available_mib, slots, **fields), settings=Settings())
    more = {
        "Cpus": 8,
        "DetectedMemory": last.sample.memory.total_mib,
        "Requirements": classad2.ExprTree(start),
    }
    return [slot_ad(last, slot, age_s, **more) for slot in slots if slot.kind is not Kind.DYNAMIC]


def job_ad(**attributes):
    usual = {"ClusterId": 7, "ProcId": 0, "JobStatus": 1, "Cmd": "/bin/fit", "RequestMemory": 700}
    return classad2.ClassAd({**usual, **attributes})
