"""Names in a job's Requirements that no machine has, and that are close to one that it could have."""

from __future__ import annotations

import difflib

from hawkeye_mem.ad.attributes import PUBLIC
from hawkeye_mem.pool.bindings import Ad

_OURS = {attribute.name.lower(): attribute.name for attribute in PUBLIC}
_HTCONDORS = ("RequestMemory", "Memory", "TotalMemory", "DetectedMemory", "Machine", "OpSys", "OpSysAndVer")
_KNOWN = {name.lower(): name for name in _HTCONDORS} | _OURS
_LIKENESS = 0.85  # two letters swapped in a name of eight or more


def suspects(job: Ad) -> dict[str, str]:
    """Each name as it was typed, and its likely spelling. The machines may yet turn out to have it."""
    references = job.externalRefs(job.lookup("Requirements")) if "Requirements" in job else ()
    found = {}
    for name in (reference.rpartition(".")[2] for reference in references if reference):
        close = difflib.get_close_matches(name.lower()[:100], _KNOWN, n=1, cutoff=_LIKENESS)
        if close and close[0] != name.lower():
            found[name] = _KNOWN[close[0]]
    return found
