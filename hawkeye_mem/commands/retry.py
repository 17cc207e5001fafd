"""`hawkeye-mem retry`: a round of retries in each period, for as long as the master lets it run."""

import argparse
import signal
import sys
import time
from pathlib import Path

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.htcondor.access_point import PERIOD_KNOB, RETRYING, read_access_point
from hawkeye_mem.retry import rounds


def run(_options: argparse.Namespace) -> int:
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a reconfig. Each round reads the files anyway
        signal.signal(signal.SIGQUIT, lambda *_: sys.exit(0))  # a fast shutdown, which would leave a core
    if not read_access_point().value(RETRYING):
        raise Failure("retrying is not set up here: run hawkeye-mem setup --access-point --retry")
    while (site := read_access_point()).value(RETRYING):
        fault = ""
        try:
            rounds.retry_held_jobs(site.submit_requirements, str(Path(site.value("LOG"), rounds.LOG_FILE)))
        except Failure as failure:
            fault = str(failure)
        Path(site.value("LOG"), rounds.STATUS_FILE).write_text(fault)
        time.sleep(rounds.period_s(site.value(PERIOD_KNOB)))
    return 0  # after any other status, the master mails the admin
