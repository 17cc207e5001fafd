"""Is someone using the desktop?"""

from __future__ import annotations

from hawkeye_mem.sample import Sample, Slot

IDLE_KEYBOARD_S = 15 * 60
IDLE_LOAD_CORES = 0.3


def keyboard_decides(sample: Sample) -> bool:
    """Whether only KeyboardIdle can tell if the desktop is in use: a login has only quiet programs."""
    load_cores = sample.desktop.load_cores if sample.desktop else None
    return bool(sample.logins.user_count) and load_cores is not None and load_cores < IDLE_LOAD_CORES


def in_use(sample: Sample, slot: Slot | None, keyboard_slots: int) -> bool | None:
    if sample.logins.user_count is None:
        return None
    # On other slots KeyboardIdle is a made-up number that starts at 20 minutes.
    if slot and slot.slot_id <= keyboard_slots and keyboard_decides(sample):
        return (slot.keyboard_idle_s or 0) <= IDLE_KEYBOARD_S
    return sample.logins.user_count > 0
