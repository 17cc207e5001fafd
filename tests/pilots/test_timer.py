"""The shipped timers, under a real systemd."""

import shutil
from pathlib import Path

import pytest

from tests.support.guest import run
from tests.support.project import PROJECT
from tests.support.waiting import wait_for


@pytest.mark.parametrize(
    ("unit", "file", "line"),
    [
        ("hawkeye-mem-metrics", "hawkeye-mem.prom", "hawkeye_mem_up 1"),
        ("hawkeye-mem-user-metrics", "hawkeye-mem-users.prom", "hawkeye_mem_report_up 1"),
    ],
)
def test_the_timer_writes_the_metrics(home, unit, file, line):
    for path in PROJECT.glob(f"monitoring/{unit}.*"):
        shutil.copy(path, "/etc/systemd/system")
    metrics = Path("/var/lib/hawkeye-mem", file)
    run("systemctl", "set-environment", f"CONDOR_CONFIG={home.environment['CONDOR_CONFIG']}")
    run("systemctl", "enable", "--now", f"{unit}.timer")
    wait_for(metrics.exists, "the file")
    run("systemctl", "disable", "--now", f"{unit}.timer")
    assert line in metrics.read_text().splitlines()
    assert metrics.stat().st_mode & 0o004  # node_exporter has an account of its own
