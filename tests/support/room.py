"""Make room scarce outside a guest, by raising the reserve."""

import re
from pathlib import Path

import psutil

# For a file that is read after ours. Before 25.10.1 the re-check is in START, and from then in the clauses.
WITHOUT_CLAUSES = {"PSLOT_REQUIREMENTS_CLAUSES": "", "DSLOT_REQUIREMENTS_CLAUSES": ""}
WITHOUT_RECHECK = {"START": True, **WITHOUT_CLAUSES}
NO_ROOM = {"HAWKEYE_MEM_RESERVE": "99.9%"}


def available_mib():
    """With the pages on per-CPU lists, which the kernel will add to its figure at any moment."""
    waiting_pages = sum(map(int, re.findall(r"count: +(\d+)", Path("/proc/zoneinfo").read_text())))
    return (psutil.virtual_memory().available + waiting_pages * 4096) // 2**20


def leaving(room_mib):
    return {"HAWKEYE_MEM_RESERVE": available_mib() - int(room_mib)}


def job_mib(most_mib):
    """As large as fits on one of 8 static slots, since the rest of the machine adds noise to the room."""
    return min(most_mib, available_mib() // 10 // 128 * 128)
