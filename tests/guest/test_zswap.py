"""Swapping that never reaches the disk, inside a cgroup's limit."""

import json
import platform
from pathlib import Path

import pytest

from hawkeye_mem.base import versions
from tests.support.guest import run, swap, vmstat
from tests.support.pool import HAWKEYE_MEM, HOG

ZSWAP = Path("/sys/module/zswap/parameters/enabled")


@pytest.mark.skipif(versions.parse(platform.release()) < (6, 13), reason="about newer kernels' counters")
def test_zswap_traffic_under_a_limit_is_swapping():
    """The sampler runs beside a program that is a little too large for the limit of both."""
    scope = ("systemd-run", "--quiet", "--scope", "-pMemoryMax=200M")
    script = f"""
        {HOG} note:/var/tmp/zswap take:220 mark:up churn:120 &
        until grep -qs up /var/tmp/zswap; do sleep 1; done
        {HAWKEYE_MEM} --format json
        kill $!
    """
    before = ZSWAP.read_text()
    with swap(512):
        ZSWAP.write_text("Y")
        from_disk = vmstat("pswpin")
        try:
            figures = json.loads(run(*scope, "sh", "-c", script))
        finally:
            ZSWAP.write_text(before)
        assert vmstat("pswpin") - from_disk < 256
    assert "under the cgroup limit" in figures["MemoryReason"]
    assert figures["SwapPressure"] > 0.1
