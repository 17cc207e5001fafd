"""Growth of memory and descriptors over 100,000 samples of a real node, on a clock that skips the waits."""

import os
import time

import psutil

from benchmarks.meters import fill
from hawkeye_mem.probes.htcondor.slot_list import SlotList
from hawkeye_mem.probes.live import open_installation
from hawkeye_mem.probes.reader import SampleReader
from hawkeye_mem.resident.sampler import Sampler
from tests.support.guest import record
from tests.support.pool import Pool, partitionable

SAMPLES = 100_000


class SkippingClock:
    elapsed_s = 0

    def wall_s(self):
        return int(time.time()) + self.elapsed_s

    def steady_s(self):
        return self.elapsed_s


def main():
    with Pool(partitionable(8)) as pool:
        fill(pool.wait_until_advertised(), 4)
        pool.submit("sleep:2", count=1000)  # so that starters come and go throughout
        os.environ.update(pool.environment)
        host, clock, this = open_installation(), SkippingClock(), psutil.Process()
        sampler = Sampler(
            SampleReader(host.machine, clock, SlotList(host.startd.ask, 1, needs_jobs=True), 5, 1),
            host.settings,
        )
        for count in range(1, SAMPLES + 1):
            clock.elapsed_s += 5
            sampler.glance(clock.steady_s(), clock.wall_s())
            sampler.step().text()
            if count in (SAMPLES // 100, SAMPLES // 10, SAMPLES):
                record(
                    f"after {count} samples",
                    {"KiB": this.memory_info().rss >> 10, "descriptors": this.num_fds()},
                )


if __name__ == "__main__":
    main()
