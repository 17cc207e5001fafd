"""CPU and memory of the sampler beside its peers: cost.py [churn] BUSY_SLOTS OTHER_PROCESSES"""

import random
import statistics
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.meters import UNHURRIED, cpu_s, fill, peak_mib, run_measured
from tests.support.guest import record
from tests.support.pool import OVERCOMMIT, Pool, partitionable
from tests.support.waiting import wait_for

PEERS = Path(__file__).with_name("peers")
INTERVAL_S = 5
SCAN_S = 30  # the sampler looks at every process at least this often
CHURN_JOBS = 1000
# The sampler's longest cycle is 300 s: it asks a quiet startd that often.
WINDOW_S = 300
EXPORTER_ADDRESS = "127.0.0.1:9100"
COLLECTORS = ("meminfo", "vmstat", "pressure", "processes")
# One in twenty wakes every second, so that the sampler's memory of unchanged processes has its misses.
_OTHERS = (
    'for (1..$ARGV[0]) { next if fork; if ($_ % 20) { sleep } else { sleep 1 while 1 } } print "ready\\n"'
)


def add_processes(count):
    owner = ("setpriv", "--reuid=owner", "--regid=owner", "--clear-groups")
    command = [*owner, "perl", "-e", _OTHERS, str(count)]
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


def start_jobs_all_the_time(pool, slots):
    seeded = random.Random(1)
    seconds = ",".join(str(seeded.randint(10, 40)) for _ in range(CHURN_JOBS))
    steps = "take:$INT(mib) sleep:$CHOICE(Process, seconds)"
    jobs = pool.submit(steps, count=CHURN_JOBS, seconds=seconds, mib="20 + $(Process) % 5 * 15")
    wait_for(lambda: jobs.started() >= slots, "a job in every slot", 900)


def measure_all(sampler_pid, exporter_pid):
    """The CPU seconds per interval and the peak MiB of the sampler and of each peer, in one window."""
    with ThreadPoolExecutor(5) as threads:
        runs = {
            "hawkeye-mem": threads.submit(resident, sampler_pid, lambda: None),
            "shell script": threads.submit(relaunched, PEERS / "free-ps-awk.sh"),
            "shell script without ps": threads.submit(relaunched, PEERS / "free-only.sh"),
            "psutil script": threads.submit(relaunched, sys.executable, PEERS / "relaunched.py"),
            "node_exporter": threads.submit(resident, exporter_pid, scrape),
        }
    return {name: run.result() for name, run in runs.items()}


def record_costs(costs):
    script_s, without_ps_s = costs["shell script"][0], costs["shell script without ps"][0]
    # The same script, with its `ps` run only as often as we scan.
    share = INTERVAL_S / SCAN_S
    slow_script_s = share * script_s + (1 - share) * without_ps_s
    for name, (spent_s, mib) in costs.items():
        figures = {
            "CPU ms per 5 s": round(1000 * spent_s, 2),
            "of the shell script's": round(spent_s / script_s, 3),
            "of the script's at our scan rate": round(spent_s / slow_script_s, 3),
            "peak MiB": round(mib, 1),
        }
        record(name, figures)


def main(slots, other_processes, churn):
    options = [f"--web.listen-address={EXPORTER_ADDRESS}", "--web.disable-exporter-metrics"]
    options += ["--collector.disable-defaults", *(f"--collector.{name}" for name in COLLECTORS)]
    exporter = subprocess.Popen(["prometheus-node-exporter", *options], user="condor")
    knobs = {**partitionable(slots), **UNHURRIED, **OVERCOMMIT, "MEMORY": 128 * slots}
    with Pool(knobs, shares_host=True) as pool:
        (start_jobs_all_the_time if churn else fill)(pool.wait_until_advertised(), slots)
        add_processes(other_processes)
        time.sleep(3 * INTERVAL_S)
        sampler = pool.sampler().pid
        before_s, own_before_s = cpu_s(sampler), cpu_s(sampler, children=False)
        costs = measure_all(sampler, exporter.pid)
        own_share = (cpu_s(sampler, children=False) - own_before_s) / (cpu_s(sampler) - before_s)
        assert None not in pool.slots("DesktopLoadAvg", "JobsMemoryMB")["slot1"].values()
    exporter.kill()
    record("condor_status's share of ours", round(1 - own_share, 2))
    record_costs(costs)


if __name__ == "__main__":
    main(int(sys.argv[-2]), int(sys.argv[-1]), churn="churn" in sys.argv)
