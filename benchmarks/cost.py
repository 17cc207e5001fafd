"""CPU and memory of the sampler and its peers, side by side: cost.py BUSY_SLOTS OTHER_PROCESSES ..."""

import statistics
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.meters import UNHURRIED, cpu_s, fill, peak_mib, run_measured
from tests.support.guest import record
from tests.support.pool import Pool, partitionable
from tests.support.waiting import IN_GUEST

PEERS = Path(__file__).with_name("peers")
INTERVAL_S = 5
# The sampler's longest cycle is 300 s: it asks a quiet startd that often. A guest has three windows.
WINDOW_S = 100 if IN_GUEST else 300
EXPORTER_ADDRESS = "127.0.0.1:9100"
COLLECTORS = ("meminfo", "vmstat", "pressure", "processes")
# One in twenty wakes every second, so that the sampler's memory of unchanged processes has its misses.
_OTHERS = (
    'for (1..$ARGV[0]) { next if fork; if ($_ % 20) { sleep } else { sleep 1 while 1 } } print "ready\\n"'
)


def add_processes(count):
    place = ("systemd-run", "--quiet", "--scope", "--slice=user-1001.slice", "-pTasksMax=infinity")
    owner = ("setpriv", "--reuid=owner", "--regid=owner", "--clear-groups")
    command = [*(place if IN_GUEST else ()), *owner, "perl", "-e", _OTHERS, str(count)]
    # They outlive us, and must not hold our own output open.
    others = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert others.stdout.readline() == b"ready\n"


def every_interval(action):
    results, end_s = [], time.monotonic() + WINDOW_S
    while (started_s := time.monotonic()) < end_s:
        results.append(action())
        time.sleep(max(0, started_s + INTERVAL_S - time.monotonic()))
    return results


def relaunched(*command):
    runs = every_interval(lambda: run_measured(*command, user="condor"))
    return statistics.mean(cpu for _, cpu, _ in runs), max(mib for *_, mib in runs)


def resident(pid, poke):
    before_s, pokes = cpu_s(pid), len(every_interval(poke))
    return (cpu_s(pid) - before_s) / pokes, peak_mib(pid)


def scrape():
    urllib.request.urlopen(f"http://{EXPORTER_ADDRESS}/metrics").read()


def main(slots, *process_counts):
    options = [f"--web.listen-address={EXPORTER_ADDRESS}", "--web.disable-exporter-metrics"]
    options += ["--collector.disable-defaults", *(f"--collector.{name}" for name in COLLECTORS)]
    exporter = subprocess.Popen(["prometheus-node-exporter", *options], user="condor")
    with Pool({**partitionable(slots), **UNHURRIED, "MEMORY": 128 * slots}) as pool:
        fill(pool.wait_until_advertised(), slots)
        for earlier, count in zip((0, *process_counts), process_counts):
            add_processes(count - earlier)
            time.sleep(3 * INTERVAL_S)
            with ThreadPoolExecutor(4) as threads:
                costs = {
                    "hawkeye-mem": threads.submit(resident, pool.sampler().pid, lambda: None),
                    "shell script": threads.submit(relaunched, PEERS / "free-ps-awk.sh"),
                    "psutil script": threads.submit(relaunched, sys.executable, PEERS / "relaunched.py"),
                    "node_exporter": threads.submit(resident, exporter.pid, scrape),
                }
            assert None not in pool.slots("DesktopLoadAvg", "SlotRssMB")["slot1"].values()
            for name, cost in costs.items():
                spent_s, mib = cost.result()
                record(
                    f"{slots} slots, {count} processes: {name}",
                    {
                        "CPU ms per 5 s": round(1000 * spent_s, 2),
                        "of the shell script's": round(spent_s / costs["shell script"].result()[0], 3),
                        "peak MiB": round(mib, 1),
                    },
                )
    exporter.kill()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
