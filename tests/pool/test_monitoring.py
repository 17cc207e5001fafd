"""The alert rules and the dashboard, on a real Prometheus that reads a real pool's metrics."""

import contextlib
import json
import re
import shutil
import signal
import subprocess
import urllib.parse
import urllib.request

import pytest

from tests.support.pool import USER, free_port, htcondor_version, partitionable
from tests.support.project import PROJECT
from tests.support.waiting import wait_for

MONITORING = PROJECT / "monitoring"
pytestmark = pytest.mark.skipif(
    htcondor_version() >= (25,) and not shutil.which("promtool"), reason="the other root has Prometheus"
)


def test_each_alert_fires_when_it_should_and_not_before():
    result = subprocess.run(
        ["promtool", "test", "rules", PROJECT / "tests/pool/alerts-test.yml"], capture_output=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


@contextlib.contextmanager
def prometheus(folder):
    exporter, server = (f"127.0.0.1:{free_port()}" for _ in range(2))
    scrape = {"job_name": "node", "scrape_interval": "1s", "static_configs": [{"targets": [exporter]}]}
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scrape]}))
    textfile = (
        "--collector.disable-defaults",
        "--collector.textfile",
        f"--collector.textfile.directory={folder}",
    )
    storage = (f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data")
    processes = [
        subprocess.Popen(["prometheus-node-exporter", f"--web.listen-address={exporter}", *textfile]),
        subprocess.Popen(["prometheus", f"--web.listen-address={server}", *storage]),
    ]

    def query(expression):
        url = f"http://{server}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        try:
            return json.load(urllib.request.urlopen(url))["data"]["result"]
        except OSError:  # it is still starting
            return None

    try:
        yield query
    finally:
        for process in processes:
            process.kill()
            process.wait()


def write_a_users_loss(pool, path):
    job = pool.submit("sleep:600")
    wait_for(job.is_running, "the job")
    pool.run("condor_suspend", job.cluster, user=USER)

    def has_the_user():
        pool.hawkeye_mem("report", "--format", "prometheus", "--output", path, user=None)
        return "user=" in path.read_text()

    wait_for(has_the_user, "its pause to count")


def test_every_query_of_the_dashboard_has_data_until_the_collector_goes(start_pool, tmp_path):
    pool = start_pool({**partitionable(), "HAWKEYE_MEM_PAUSE": True, "HAWKEYE_MEM_EVCIT": True}, set_up=True)
    write = ("pool", "--format", "prometheus", "--output", tmp_path / "hawkeye-mem.prom")
    assert pool.hawkeye_mem(*write, user=None).stdout == ""
    write_a_users_loss(pool, tmp_path / "hawkeye-mem-users.prom")
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$machine", ".*") for panel in panels for target in panel["targets"]]
    in_alerts = set(re.findall(r"hawkeye_mem_\w+", (MONITORING / "alerts.yml").read_text()))
    with prometheus(tmp_path) as query:
        for expression in (*queries, *in_alerts, "hawkeye_mem_fault == 1"):
            wait_for(lambda expression=expression: query(expression), expression)

        pool.master.send_signal(signal.SIGSTOP)  # or it would restart it
        pool.daemon("condor_collector").kill()
        assert pool.hawkeye_mem(*write, user=None, check=False).returncode == 1
        wait_for(lambda: query("hawkeye_mem_up == 0"), "the metrics to say so")
        assert query("hawkeye_mem_available_bytes") == []
