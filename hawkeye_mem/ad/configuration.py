"""The HTCondor configuration. `hawkeye-mem config`, the RPM and the tests all get it from here."""

from __future__ import annotations

import importlib.resources
import re
from collections.abc import Sequence

from hawkeye_mem import versions
from hawkeye_mem.ad.attributes import PUBLIC
from hawkeye_mem.errors import Failure
from hawkeye_mem.knobs import KNOBS

HOLD_SUBCODE = 102  # HTCondor's own policies use it for "memory exceeded"
# Word boundaries without backslashes, which HTCondor's two ClassAd syntaxes read differently.
NAMES_PATTERN = f"[[:<:]]({'|'.join(attribute.name for attribute in PUBLIC)})[[:>:]]"
_UPDATE_CAP = "STARTD.UPDATE_INTERVAL = min({$(STARTD.UPDATE_INTERVAL:$(UPDATE_INTERVAL)), 20})"


def configuration(command: Sequence[str]) -> str:
    """`command` runs hawkeye-mem: an executable, then any arguments, which have no spaces."""
    executable, *arguments = command
    if "$" in executable or not executable.isprintable():
        raise Failure(f"HTCondor's configuration cannot hold the path {executable!r}: install elsewhere")
    parts = {
        "KNOBS": "\n".join(f"#   {knob.name:<30}default: {knob.default}" for knob in KNOBS),
        "EXECUTABLE": executable,
        "ARGUMENTS": " ".join([*arguments, "watch"]),
        "NAMES": NAMES_PATTERN,
        "HOLD_SUBCODE": str(HOLD_SUBCODE),
        "UPDATE_CAP": "\n".join(
            f"if version >= {versions.spell(first)}\n    if version <= {versions.spell(last)}\n"
            f"        {_UPDATE_CAP}\n    endif\nendif"
            for first, last in versions.IGNORES_PUSH
        ),
    }
    template = importlib.resources.files("hawkeye_mem.ad").joinpath("htcondor.conf.in").read_text("ascii")
    return re.sub(r"@([A-Z_]+)@", lambda match: parts[match[1]], template)
