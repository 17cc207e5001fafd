"""Waits with deadlines."""

import os
import time

IN_GUEST = os.environ.get("TEST_BED") == "guest"
# Each look at a pool starts a tool, which takes an emulated guest a third of a second.
POLL_S = 1 if IN_GUEST else 0.4


def wait_for(condition, what, within_s=90):
    """The condition's first true value."""
    deadline_s = time.monotonic() + within_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"waited {within_s} s for {what}"
        time.sleep(POLL_S)
    return value


def stays(condition, what, for_s):
    deadline_s = time.monotonic() + for_s
    while True:
        assert condition(), f"no longer true: {what}"
        if time.monotonic() >= deadline_s:
            return
        time.sleep(POLL_S)
