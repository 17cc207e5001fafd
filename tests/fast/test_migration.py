"""A file of format 1 becomes today's, and loses nothing that the site put in it."""

import pytest

from hawkeye_mem.install.configuration import configuration, template
from hawkeye_mem.install.migration import migrated

OLD = template("format-1")
COMMAND = ["/usr/bin/hawkeye-mem"]
NEW = configuration(COMMAND)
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
