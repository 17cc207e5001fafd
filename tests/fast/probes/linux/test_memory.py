"""The machine's own figures, and files that are damaged."""

import psutil
import pytest

from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.linux import LinuxProbes
from tests.support.machines import GIB


def test_the_live_figures_agree_with_psutil():
    memory, theirs = LinuxProbes(Files(), None, 4096, "htcondor").memory(), psutil.virtual_memory()
    assert memory.total_mib == theirs.total // 2**20
    assert memory.free_mib == pytest.approx(theirs.free / 2**20, abs=500)


def test_no_cut_of_meminfo_gives_a_wrong_figure(machine):
    whole = (machine.meminfo(MemFree=GIB, Cached=19 * GIB).root / "proc/meminfo").read_text()
    for length in range(len(whole)):
        if not whole[:length].endswith(("\n", " kB")):  # that is the whole list of an older kernel
            figures = machine.write("/proc/meminfo", whole[:length]).figures()
            assert figures["AvailMemoryMB"] in (None, 20 * GIB), whole[:length]
            assert figures["FreeMemoryMB"] in (None, GIB)
            assert not figures["MemoryStarved"]
