"""The shipped timer, under a real systemd."""

import shutil
from pathlib import Path

from tests.support.guest import run
from tests.support.pool import PROJECT
from tests.support.waiting import wait_for

METRICS = Path("/var/lib/hawkeye-mem/hawkeye-mem.prom")


def test_the_timer_writes_the_metrics(home):
    for unit in PROJECT.glob("monitoring/hawkeye-mem-metrics.*"):
        shutil.copy(unit, "/etc/systemd/system")
    run("systemctl", "set-environment", f"CONDOR_CONFIG={home.environment['CONDOR_CONFIG']}")
    run("systemctl", "enable", "--now", "hawkeye-mem-metrics.timer")
    wait_for(METRICS.exists, "the file")
    run("systemctl", "disable", "--now", "hawkeye-mem-metrics.timer")
    assert "hawkeye_mem_up 1" in METRICS.read_text()
    assert METRICS.stat().st_mode & 0o004  # node_exporter has an account of its own
