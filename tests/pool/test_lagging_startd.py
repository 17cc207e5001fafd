"""HTCONDOR-3709: a startd whose START gets cron output minutes late.

No release with the fault is packaged for our beds. Its fix was to call one function after each cron output,
so the startd here is a copy of a later one in which that function does nothing.
"""

import platform
import shutil
import struct
import time
from pathlib import Path

import pytest

from tests.support.pool import htcondor_version, partitionable
from tests.support.waiting import stays, wait_for

THE_FIX = b"_ZN8Resource25refresh_startd_cron_attrsEv"
RETURN = {"x86_64": b"\xc3", "aarch64": b"\xc0\x03\x5f\xd6"}
_DYNAMIC_SYMBOLS = 11


def offset_of(symbol, program):
    """Of a function that a 64-bit ELF program exports."""
    (table,), (count,) = struct.unpack_from("Q", program, 0x28), struct.unpack_from("H", program, 0x3C)
    sections = list(struct.iter_unpack("4xI8xQQQI20x", program[table : table + 64 * count]))
    _, _, start, size, names_index = next(each for each in sections if each[0] == _DYNAMIC_SYMBOLS)
    names = sections[names_index][2]
    for name, section, address in struct.iter_unpack("I2xHQ8x", program[start : start + size]):
        if program.startswith(symbol + b"\0", names + name):
            _, section_address, section_offset, _, _ = sections[section]
            return address - section_address + section_offset
    raise AssertionError("this startd has another fix")


@pytest.fixture
def lagging_startd(open_folder):
    program = bytearray(Path(shutil.which("condor_startd")).read_bytes())
    offset, instruction = offset_of(THE_FIX, program), RETURN[platform.machine()]
    program[offset : offset + len(instruction)] = instruction
    (open_folder / "condor_startd").write_bytes(program)
    (open_folder / "condor_startd").chmod(0o755)
    return open_folder / "condor_startd"


def age_for_start_s(pool):
    """Of the sample in the ad that START reads. Unlike any other question, a snapshot does not refresh it."""
    columns = ("-af", "MyType", "HawkeyeMemSampleTime")
    rows = pool.run("condor_status", "-direct", pool.address, "-snapshot", *columns).stdout.splitlines()
    (sample_s,) = (row.split()[1] for row in rows if row.startswith("Slot.State"))
    return time.time() - int(sample_s)


@pytest.mark.skipif(htcondor_version() < (25, 11), reason="the startd must have the fix")
def test_the_sampler_keeps_the_ad_that_start_reads_fresh(lagging_startd, start_pool):
    site = {**partitionable(), "STARTD": lagging_startd, "UPDATE_INTERVAL": 300, "HAWKEYE_MEM_INTERVAL": 1}
    pool = start_pool(site)
    wait_for(lambda: age_for_start_s(pool) > 10, "the fault, while the sampler does not know of it", 30)

    pool.reconfigure_and_wait(CONDOR_VERSION="25.7.2")
    stays(lambda: age_for_start_s(pool) < 10, "the sample is fresh", for_s=15)
    wait_for(pool.submit("sleep:0", "needs-room.sub").finished, "a job that asks for room", 30)
