"""What `setup` and `check` know about an access point."""

from __future__ import annotations

import re
import time
from pathlib import Path
from typing import NamedTuple

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.job_names import CAN_RUN_AGAIN, OPT_OUT
from hawkeye_mem.install.access_point import configuration as ours
from hawkeye_mem.install.facts import CheckResult, failed, ok, warning
from hawkeye_mem.probes.htcondor.access_point import (
    COMMANDS_KNOB,
    DAEMONS_KNOB,
    PERIOD_KNOB,
    RECORD_KNOB,
    RETRYING,
    TRANSFORMS_KNOB,
    AccessPoint,
    read_access_point,
)
from hawkeye_mem.probes.htcondor.startd import local_address
from hawkeye_mem.probes.htcondor.tools import file_that_sets, run_tool
from hawkeye_mem.retry import rounds

_ASKING, _MARKING = f"JOB_TRANSFORM_{ours.ASKING}", f"JOB_TRANSFORM_{ours.MARKING}"
_SLOW_ROUND_S = 60  # in which several tools reach their time limit


class Part(NamedTuple):
    """Something that works only while one of the site's lists has our words."""

    topic: str
    effect: str
    knob: str
    words: str


_RECORD = Part("recording", "each job records its node's state", RECORD_KNOB, " ".join(ours.RECORDED[:2]))
_RETRY = Part("retrying", "a job that is held for memory runs again with more", DAEMONS_KNOB, RETRYING)
# The other parts, by the knob which shows that `setup` has written them.
_PARTS_BY_KNOB = {
    _MARKING: (
        Part("marking", "nodes learn which jobs the schedd's rules run once", TRANSFORMS_KNOB, ours.MARKING),
        Part("one run", f"a submit file can have {CAN_RUN_AGAIN} = false", COMMANDS_KNOB, CAN_RUN_AGAIN),
    ),
    _ASKING: (
        Part("asking", "every vanilla job asks for room", TRANSFORMS_KNOB, ours.ASKING),
        Part("opting out", f"a submit file can have {OPT_OUT} = false", COMMANDS_KNOB, OPT_OUT),
    ),
    RETRYING: (_RETRY,),
}


def verify(installed: bool) -> None:
    """Raises Failure unless HTCondor's own tools read the files as we meant them."""
    if not installed:
        return
    found = read_access_point()
    if not found.is_set_up:
        raise Failure("HTCondor does not read the new file")
    for part in _parts(found):
        if loss := _loss(found, part):
            raise Failure(loss)


def findings(found: AccessPoint) -> list[CheckResult]:
    if not found.is_set_up and _loss(found, _RECORD):
        text = "recording: jobs do not record their node's state, so `why` and `report` know less"
        results = [warning(text, _set_up_again(found))]
    else:
        results = [_finding(found, part) for part in _parts(found)]
    for rule in found.rules:
        if found.value(rule) and rule not in found.value(ours.KNOWN_RULES_KNOB).split():
            text = f"marking: {rule} may end a job that is evicted, and nodes are not told"
            results.append(warning(text, _set_up_again(found)))
    return results


def _parts(found: AccessPoint) -> list[Part]:
    written = (part for knob, parts in _PARTS_BY_KNOB.items() if found.value(knob) for part in parts)
    return [_RECORD, *written]


def _finding(found: AccessPoint, part: Part) -> CheckResult:
    address = local_address(found.config, "SCHEDD")
    if loss := _loss(found, part):
        return failed(f"{part.topic}: it is lost: {loss}", _set_up_again(found))
    if address and not _running_has(address, part):
        return failed(f"{part.topic}: the running schedd does not have it yet", "Run condor_reconfig.")
    if address and part is _RETRY and (fault := _retry_fault(found)):
        cure = "Run condor_reconfig, and see the MasterLog. The condor account must be able to edit any job."
        return failed(f"{part.topic}: {fault}", cure)
    return ok(f"{part.topic}: {part.effect}")


def _set_up_again(found: AccessPoint) -> str:
    flags = (flag for flag, knob in (("--ask-for-all", _ASKING), ("--retry", RETRYING)) if found.value(knob))
    return " ".join(["Run hawkeye-mem setup --access-point", *flags]) + "."


def _loss(found: AccessPoint, part: Part) -> str | None:
    """Which file has left this part out of its list."""
    if _has(found.value(part.knob), part):
        return None
    name = found.name_in_force(part.knob)
    return f"{file_that_sets(name) or 'a later file'} sets {name} without it"


def _has(value: str, part: Part) -> bool:
    return set(part.words.lower().split()) <= set(re.findall(r"\w+", value.lower()))


def _running_has(address: str, part: Part) -> bool:
    try:
        return _has(run_tool("condor_config_val", "-address", address, part.knob), part)
    except Failure as failure:
        return "not defined" not in str(failure).lower()  # a schedd that will not tell is no cause for alarm


def _retry_fault(found: AccessPoint) -> str | None:
    path = Path(found.value("LOG"), rounds.STATUS_FILE)
    most_age_s = 2 * rounds.period_s(found.value(PERIOD_KNOB)) + _SLOW_ROUND_S
    try:
        if time.time() - path.stat().st_mtime <= most_age_s:
            return path.read_text(errors="replace").strip() or None
    except PermissionError:
        return None  # this account cannot tell
    except FileNotFoundError:
        pass
    return f"{found.value(RETRYING)} has not looked at the queue in the last {most_age_s} s"
