"""A file of an earlier format becomes today's, and loses nothing that the site put in it."""

import pytest

from hawkeye_mem.install.configuration import printed_file, template
from hawkeye_mem.install.migration import migrated
from tests.support.project import PROJECT

OLD = template("format-1")
COMMAND = ["/usr/bin/hawkeye-mem"]
NEW = printed_file(COMMAND)
BLOCK = "if defined GPUS\nif version >= 24.0.0\nSTART = Gpus > 0\nendif\nendif\n"
START = "START = ($(START)) && $(HawkeyeMemRecheckClause) && $(HawkeyeMemEnforceClause)"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(OLD, NEW, id="unchanged"),
        pytest.param(OLD.replace("\n", "\r\n"), NEW, id="Windows line ends"),
        pytest.param(f"# mine\nA = 1\n{OLD}B = \\\n 2", f"# mine\nA = 1\n{NEW}B = \\\n 2\n", id="around it"),
        pytest.param(OLD.replace(START, BLOCK + START), BLOCK + NEW, id="a block inside it"),
        pytest.param(
            OLD.replace("#   HAWKEYE_MEM_ENFORCE           default: false", "HAWKEYE_MEM_ENFORCE = on"),
            f"HAWKEYE_MEM_ENFORCE = on\n{NEW}",
            id="a knob in place of its comment",
        ),
        pytest.param(
            OLD.replace("= WaitForExit", "= Periodic"),
            f"{NEW}STARTD_CRON_HAWKEYE_MEM_MODE = Periodic\n",
            id="a changed cron job",
        ),
        pytest.param(
            OLD.replace(START, f"{START} && Mine"),
            f"START = ($(START)) && true && true && Mine\n{NEW}",
            id="a changed START",
        ),
    ],
)
def test_the_sites_lines_stay(old, new):
    assert migrated(old, COMMAND) == new


@pytest.fixture(params=[2, 3, 4], ids="format {}".format)
def stored(request):
    return (PROJECT / f"tests/stored/99-format-{request.param}.conf").read_text()


def test_a_later_format_that_nobody_edited_leaves_nothing(stored):
    assert migrated(stored, COMMAND) == NEW


def test_the_sites_lines_around_a_later_format_stay_where_they_are(stored):
    first, last = "# mine\nSTART = HasHawkeyeMem\n", "HAWKEYE_MEM_EVICT = true\nif defined A\nB = 1\nendif\n"
    assert migrated(first + stored + last, COMMAND) == first + NEW + last


def test_the_sites_lines_within_a_later_format_stay(stored):
    edited = stored.replace("= WaitForExit", "= Periodic").replace(
        "STARTD_CRON_JOBLIST =", BLOCK + "STARTD_CRON_JOBLIST ="
    )
    assert migrated(edited, COMMAND) == f"{BLOCK}{NEW}STARTD_CRON_HAWKEYE_MEM_MODE = Periodic\n"


def test_a_knob_in_the_heading_of_a_later_format_stays(stored):
    edited = stored.replace("#   HAWKEYE_MEM_EVICT             default: false", "HAWKEYE_MEM_EVICT = on")
    assert migrated(edited, COMMAND).count("HAWKEYE_MEM_EVICT = on\n") == 1
