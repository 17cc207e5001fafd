"""`hawkeye-mem restart`: a peaceful restart of the startd that keeps the sampler until the last job ends."""

from __future__ import annotations

import time

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import counted
from hawkeye_mem.probes.htcondor.slots import published_in, slots_in
from hawkeye_mem.probes.htcondor.startd import Startd
from hawkeye_mem.probes.htcondor.tools import run_tool
from hawkeye_mem.probes.live import open_installation
from hawkeye_mem.resident.restart_request import RestartRequest

_LOOK_EVERY_S = 5
_WITHOUT_A_SAMPLER = "Without a sampler, condor_restart -peaceful -daemon startd does the same"


def run(_options: object) -> int:
    installation = open_installation()
    startd, log_folder = installation.startd, installation.config.get("LOG")
    if startd is None or not log_folder:
        raise Failure("no startd runs on this machine")
    _check_permission(startd)

    request = RestartRequest(log_folder)
    try:
        _wait_for_the_last_job(startd, request, patience_s=installation.settings.knobs.lifetime_s)
        # Peacefully, so that no job is lost even if one has just slipped in.
        run_tool("condor_restart", "-peaceful", "-daemon", "startd", "-addr", startd.address)
    finally:
        request.withdraw()
    print("The last job has ended, and the startd restarts now.")
    return 0


def _check_permission(startd: Startd) -> None:
    """Fail now, and not after days of waiting, if the startd would refuse the restart."""
    try:
        run_tool("condor_ping", "-quiet", "-address", startd.address, "ADMINISTRATOR")
    except Failure:
        raise Failure(
            "the startd does not take this account for an administrator: run this as root"
        ) from None


def _wait_for_the_last_job(startd: Startd, request: RestartRequest, patience_s: float) -> None:
    """Keep the node closed until no job runs. Fails if no sampler closes it for `patience_s`."""
    deadline_s, told = time.monotonic() + patience_s, None
    while True:
        request.renew()
        jobs = _jobs_on_a_closed_node(startd)
        if jobs == 0:
            return
        if jobs is None and time.monotonic() > deadline_s:
            raise Failure(f"no sampler has closed the node: see hawkeye-mem check. {_WITHOUT_A_SAMPLER}")
        if jobs:
            deadline_s = time.monotonic() + patience_s
        if jobs and jobs != told:
            print(f"The node is closed, and waits for {counted(jobs, 'job')}. Ctrl-C opens it.", flush=True)
            told = jobs
        time.sleep(_LOOK_EVERY_S)


def _jobs_on_a_closed_node(startd: Startd) -> int | None:
    """The number of running jobs. None if the node is not closed, or if the startd does not answer."""
    try:
        ads = startd.ask(is_first=True)
    except Failure:
        return None
    published = published_in(ads)
    if published is None or not published.closing:
        return None
    return sum(slot.running and not slot.holds_data for slot in slots_in(ads))
