"""The real sampler on Windows Python. What Wine cannot show is in tests/fast/test_windows.py."""

import json
import subprocess

import classad2
import psutil
import pytest

from hawkeye_mem import __version__
from hawkeye_mem.ad.attributes import PUBLIC
from tests.beds.roots import build_wheel
from tests.beds.wine import ENVIRONMENT, prepare, windows_path, wine
from tests.support.project import PROJECT


@pytest.fixture(scope="module")
def python():
    """With our wheel installed by Windows' own pip, which has no htcondor wheel to choose from."""
    interpreter, wheels = prepare()
    wheel = build_wheel(interpreter.parents[1])
    pip = windows_path(next(wheels.glob("pip-*.whl")) / "pip")
    options = ("--no-index", "--force-reinstall", "--find-links", windows_path(wheels))
    result = wine(interpreter, pip, "install", *options, windows_path(wheel))
    assert result.returncode == 0, result.stdout + result.stderr
    yield interpreter
    subprocess.run(["wineserver", "--wait"], env=ENVIRONMENT, check=True)


@pytest.fixture
def program(python):
    return python.parent / "Scripts/hawkeye-mem.exe"


def test_the_ad_parses_and_has_the_machines_memory(program):
    ad = classad2.parseOne(wine(program).stdout, classad2.Parser.Old)
    assert set(ad) == {attribute.name for attribute in PUBLIC}
    assert 0 < ad["AvailMemPerSlot"] < ad["AvailMemoryMB"] <= ad["FreeMemoryMB"]
    assert ad["FreeMemoryMB"] == pytest.approx(psutil.virtual_memory().available / 2**20, rel=0.25)
    assert (ad["MemoryStarved"], ad["HasDesktop"]) == (False, True)
    assert ad["SwapPressure"] is ad["MemoryStallPct"] is classad2.Value.Undefined


def test_config_prints_the_windows_path_of_either_launcher(python, program):
    assert f"_EXECUTABLE = {windows_path(program)}\n" in wine(program, "config").stdout
    batch = windows_path(PROJECT / "startd_cron/hawkeye-mem.bat")
    printed = wine("cmd", "/c", batch, "config", HAWKEYE_MEM_PYTHON=windows_path(python)).stdout
    assert f"_EXECUTABLE = {batch}\n" in printed


def test_watch_prints_ads_and_exits_when_its_reader_goes(program):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(["wine", program, "watch"], env=ENVIRONMENT, text=True, **pipes) as sampler:
        try:
            lines = list(iter(sampler.stdout.readline, "- update:true\n"))
            sampler.stdout.close()
            sampler.wait(60)
        finally:
            sampler.kill()
        assert "Traceback" not in sampler.stderr.read()
    assert classad2.parseOne("".join(lines), classad2.Parser.Old)["HawkeyeMemVersion"] == __version__


def test_status_works_and_commands_that_cannot_say_why(program):
    shown = wine(program, "status").stdout
    assert "State     open" in shown
    assert "python.exe" in shown.partition("LARGEST OUTSIDE JOBS")[2]
    for arguments, cause in ((["pool"], "Python bindings"), (["capture", "new"], "Linux's kernel files")):
        result = wine(program, *arguments)
        assert (result.returncode, cause in result.stderr, result.stderr.count("\n")) == (1, True, 1)


_FAMILY = """
import json, os, shutil, subprocess, sys
from hawkeye_mem.probes.windows import WindowsProbes
from hawkeye_mem.probes.windows.api import WindowsApi
from hawkeye_mem.probes.windows.paging import Paging

starter = shutil.copy(sys.executable, os.path.join(sys.prefix, "condor_starter.exe"))
job = "block = b'x' * (120 * 2**20); print(flush=True); input()"
start_job = f"import subprocess; subprocess.run([{sys.executable!r}, '-c', {job!r}])"
pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
with subprocess.Popen([starter, "-c", start_job, "-a", "slot1_2"], **pipes) as family:
    family.stdout.readline()
    machine = WindowsProbes(WindowsApi(), Paging(), os.getpid())
    machine.starters()
    print(json.dumps({slot: use.rss_mib for slot, use in machine.jobs(()).items()}))
    family.communicate(b"\\n")
"""


def test_a_starters_descendants_are_found_and_measured(python, tmp_path):
    (tmp_path / "family.py").write_text(_FAMILY)
    result = wine(python, windows_path(tmp_path / "family.py"))
    assert json.loads(result.stdout or "null") == {"slot1_2": pytest.approx(135, abs=20)}, result.stderr


def test_setup_writes_and_removes_its_file(program, tmp_path):
    (tmp_path / "config").mkdir()
    main = tmp_path / "condor_config"
    main.write_text(f"LOCAL_CONFIG_DIR = {windows_path(tmp_path / 'config')}\r\nHAWKEYE_MEM_EVICT = true\r\n")
    result = wine(program, "setup", CONDOR_CONFIG=windows_path(main))
    assert result.returncode == 0, result.stderr
    written = (tmp_path / "config/zzz-hawkeye-mem-node.conf").read_text()
    assert f"_EXECUTABLE = {windows_path(program)}\n" in written
    assert "STARTD.POLLING_INTERVAL = 1" in written
    assert "Nothing to change" in wine(program, "setup", CONDOR_CONFIG=windows_path(main)).stdout
    wine(program, "setup", "--remove", CONDOR_CONFIG=windows_path(main))
    assert list((tmp_path / "config").iterdir()) == []


_SHORTAGE = """
    import time
    from hawkeye_mem.decisions.health.limit import available
    from hawkeye_mem.base.errors import Failure
    from hawkeye_mem.settings import read_settings
    from hawkeye_mem.probes.clock import LiveClock
    from hawkeye_mem.probes.htcondor.slot_list import SlotList
    from hawkeye_mem.probes.reader import SampleReader
    from hawkeye_mem.resident.sampler import Sampler

    def refuse(*_):
        raise Failure("refused")

    time.sleep(2)
    memory = machine.memory()  # held still, since other tests share this machine
    machine.memory = lambda quick=False: memory
    reserve_mib = 2 * (available(memory).mib + 60)
    settings = read_settings({"HAWKEYE_MEM_EVICT": "true", "HAWKEYE_MEM_RESERVE": str(reserve_mib)})
    slot_list = SlotList(refuse, 30, may_be_inferred=True)
    print(Sampler(SampleReader(machine, LiveClock(), slot_list, 5, 30), settings).step().text())
"""


def test_a_shortage_names_the_job_for_eviction(python, tmp_path):
    before, _, after = _FAMILY.partition("    print(json.dumps")
    (tmp_path / "family.py").write_text(before + _SHORTAGE + after.partition("\n")[2])
    result = wine(python, windows_path(tmp_path / "family.py"))
    line = next((line for line in result.stdout.splitlines() if "EvictReason" in line), result.stderr)
    assert "(SlotID == 1 && (MY.DSlotId ?: 0) == 2" in line
    assert "hawkeye-mem evicted the job: the machine had only" in line


def test_the_page_files_are_read_from_the_registry(python):
    key = r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management"
    wine(
        "reg",
        "add",
        key,
        "/f",
        "/v",
        "PagingFiles",
        "/t",
        "REG_MULTI_SZ",
        "/d",
        r"?:\pagefile.sys\0C:\p.sys 16 64",
    )
    script = "from hawkeye_mem.probes.windows.paging import *; print([f[0] for f in Paging().page_files()])"
    assert wine(python, "-c", script).stdout.strip() == f"[None, {64 * 2**20}]"
