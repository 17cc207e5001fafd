"""Slot ads, as condor_status prints them for the sampler."""


def ad(name, kind, memory, **more):
    slot_id, _, dynamic_id = name.removeprefix("slot").partition("_")
    values = {"Name": f'"{name}@host"', "SlotType": f'"{kind}"', "SlotID": slot_id, "DSlotId": dynamic_id}
    return {name: str(value) for name, value in {**values, "Memory": memory, **more}.items()}
