"""The Windows probes on return values that Wine cannot give, in the units that Microsoft documents."""

import pytest

from hawkeye_mem.ad.render import plain_values
from hawkeye_mem.decisions.decide import baseline, decide
from hawkeye_mem.probes.htcondor.slot_list import SlotList
from hawkeye_mem.probes.reader import SampleReader
from hawkeye_mem.probes.windows import WindowsProbes
from hawkeye_mem.probes.windows.api import Performance, Process, ProcessUsage, Session
from hawkeye_mem.probes.windows.paging import PageFile
from hawkeye_mem.settings import Settings

MIB, PAGES_PER_MIB = 2**20, 256
STARTD, STARTER, JOB, BROWSER = 400, 500, 600, 700
ACTIVE, CONNECTED, DISCONNECTED = 0, 1, 4
SERVICES = Session(0, DISCONNECTED, "")
BUSY_SLOT = {
    "Name": '"slot1@pc"',
    "SlotType": '"Static"',
    "SlotID": "1",
    "Memory": "8000",
    "Activity": '"Busy"',
}


class Desktop:
    """A 16 GB desktop with one person logged in, a browser and a job. It is also its own clock."""

    def __init__(self):
        self.now_s = 0
        self.answers = {
            "swap_bytes": (2432 * MIB, 120 * MIB),
            "performance": Performance(
                PhysicalTotal=16384 * PAGES_PER_MIB,
                PhysicalAvailable=9000 * PAGES_PER_MIB,
                CommitTotal=8000 * PAGES_PER_MIB,
                CommitLimit=18816 * PAGES_PER_MIB,
                KernelNonpaged=400 * PAGES_PER_MIB,
                PageSize=4096,
            ),
            "sessions": [SERVICES, Session(1, ACTIVE, "owner")],
            "page_files": [],
            "pages_in_and_out": None,
        }
        self.table = {}
        self.add(STARTD, 4, "condor_startd.exe", 10)
        self.add(STARTER, STARTD, "condor_starter.exe", 10)
        self.add(JOB, STARTER, "job.exe", 700)
        self.add(BROWSER, 300, "browser.exe", 2000, session=1)

    def add(self, pid, parent, name, mib, session=0, **usage):
        usual = ProcessUsage(
            started_s=pid, working_set_bytes=(mib + 50) * MIB, private_bytes=mib * MIB, cpu_s=0
        )
        self.table[pid] = Process(pid, parent, name), session, usual._replace(**usage)

    def __getattr__(self, name):
        return lambda: self.answers[name]

    def processes(self):
        return [process for process, _, _ in self.table.values()]

    def session_of(self, pid):
        return self.table[pid][1]

    def usage(self, pid):
        return self.table[pid][2]

    def arguments(self, _pid):
        return ["condor_starter", "-f", "-a", "slot1", "submit.example"]

    def wall_s(self):
        return 1_800_000_000 + self.now_s

    def steady_s(self):
        return self.now_s

    def figures(self, meanwhile=lambda: None):
        node = SampleReader(
            WindowsProbes(self, self, STARTD), self, SlotList(lambda *_: [BUSY_SLOT], 10), 5, 10
        )
        past = baseline(node.sample())
        self.now_s += 10
        meanwhile()
        values = plain_values(decide(node.sample(read_desktop=True), past, Settings())[0])
        return {**values, **values["Slots"]["slot1"]}


@pytest.fixture
def pc():
    return Desktop()


def test_an_ordinary_desktop(pc):
    figures = pc.figures(lambda: pc.add(BROWSER, 300, "browser.exe", 2000, session=1, cpu_s=15))
    expected = {"AvailMemoryMB": 9000, "SwapTotalMB": 2432, "SwapUsedMB": 120, "SlotRssMB": 700}
    expected |= {"DesktopMemoryMB": 2000, "DesktopLoadAvg": 1.5, "DesktopUserCount": 1, "DesktopInUse": True}
    expected |= dict.fromkeys(("SwapPressure", "MemoryStallPct", "SlotSwapMB"))
    assert expected.items() <= figures.items()


def test_commit_room_bounds_what_is_available(pc):
    pc.answers["performance"].CommitTotal = 18716 * PAGES_PER_MIB
    figures = pc.figures()
    assert (figures["FreeMemoryMB"], figures["AvailMemoryMB"], figures["MemoryStarved"]) == (9000, 100, True)
    assert "under the commit limit" in figures["MemoryReason"]


@pytest.mark.parametrize(
    ("session", "users", "memory_mib"),
    [(Session(1, CONNECTED, ""), 0, 0), (Session(1, DISCONNECTED, "owner"), 0, 2000)],
    ids=["the login screen", "a disconnected session"],
)
def test_who_is_not_at_the_desktop(pc, session, users, memory_mib):
    pc.answers["sessions"] = [SERVICES, session]
    figures = pc.figures()
    assert (figures["DesktopUserCount"], figures["DesktopMemoryMB"]) == (users, memory_mib)


def test_a_job_on_the_visible_desktop_is_still_a_job(pc):
    pc.add(JOB, STARTER, "job.exe", 700, session=1)
    pc.add(JOB + 1, JOB, "worker.exe", 100, session=1)
    figures = pc.figures()
    assert (figures["SlotRssMB"], figures["DesktopMemoryMB"]) == (800, 2000)


def test_neither_a_dead_parents_pid_nor_a_name_makes_a_job(pc):
    pc.add(100, STARTER, "older.exe", 5000)
    pc.add(800, BROWSER, "condor_starter.exe", 10, session=1)
    pc.add(801, 800, "imitation.exe", 3000, session=1)
    assert pc.figures()["JobsMemoryMB"] == 700


def test_commit_that_was_never_touched_is_not_use(pc):
    pc.add(JOB, STARTER, "job.exe", 9000, working_set_bytes=300 * MIB)
    assert pc.figures()["SlotRssMB"] == 300


def test_a_job_that_may_not_be_read_is_undefined(pc):
    pc.table[JOB] = (*pc.table[JOB][:2], None)
    assert pc.figures()["SlotRssMB"] is None


@pytest.mark.parametrize(
    ("call", "blanked"),
    [
        ("swap_bytes", {"SwapTotalMB", "SwapUsedMB"}),
        ("sessions", {"DesktopMemoryMB", "DesktopLoadAvg", "DesktopUserCount", "DesktopInUse"}),
        (
            "performance",
            {"FreeMemoryMB", "AvailMemoryMB", "AvailMemPerSlot", "MemoryStarved", "MemoryStateSince"},
        ),
    ],
)
def test_a_failed_call_blanks_only_its_own_fields(pc, call, blanked):
    whole = Desktop().figures()
    pc.answers[call] = None
    assert {
        name for name, value in pc.figures().items() if value is None and whole[name] is not None
    } == blanked


@pytest.mark.parametrize(
    ("most_mib", "volume_mib", "free_mib", "expected"),
    [
        (None, 500_000, 100_000, 9000),
        (None, 32_000, 20_000, 100 + 4000 - 2432),
        (None, 500_000, 1524, 100 + 500),
        (3432, 500_000, 100_000, 100 + 1000),
        (2432, 500_000, 100_000, 100),
    ],
    ids=["managed", "a small volume", "a full volume", "a maximum", "fixed"],
)
def test_a_page_file_that_can_grow_is_commit_room(pc, most_mib, volume_mib, free_mib, expected):
    pc.answers["performance"].CommitTotal = 18716 * PAGES_PER_MIB
    pc.answers["page_files"] = [PageFile(most_mib and most_mib * MIB, volume_mib * MIB, free_mib * MIB)]
    assert pc.figures()["AvailMemoryMB"] == expected


@pytest.mark.parametrize(
    ("available_mib", "out_mib", "pressure", "starved"),
    [(900, 100, 1.0, True), (900, 0, 0.0, False), (9000, 100, 1.0, False)],
    ids=["thrashing", "a program that loads", "paging beside room"],
)
def test_paging(pc, available_mib, out_mib, pressure, starved):
    pc.answers["performance"].PhysicalAvailable = available_mib * PAGES_PER_MIB
    pc.answers["pages_in_and_out"] = (0, 0)
    figures = pc.figures(
        lambda: pc.answers.update(pages_in_and_out=(900 * PAGES_PER_MIB, out_mib * PAGES_PER_MIB))
    )
    assert (figures["SwapPressure"], figures["MemoryStarved"]) == (pressure, starved)
