"""A glidein: a startd that an ordinary account runs, with none of HTCondor's tools and only our one file."""

import shutil
import subprocess

from tests.support.pool import Pool
from tests.support.project import PROJECT
from tests.support.waiting import IN_GUEST

ACCOUNT = "owner"


class Pilot(Pool):
    """`properties` are systemd's, such as MemoryMax=900M, and apply in a guest."""

    def __init__(self, site, join, *properties):
        super().__init__({**site, "BIN": "$(LOCAL_DIR)/no-tools"}, plugin=False, join=join, name="pilot.test")
        self._properties = [f"-p{text}" for text in properties]
        shutil.copyfile(PROJECT / "dist/hawkeye-mem.pyz", self.folder / "hawkeye-mem.pyz")
        subprocess.run(["chown", "-R", ACCOUNT, self.folder], check=True)
        self.hawkeye_mem("setup")

    def launcher(self):
        scope = ["systemd-run", "--quiet", "--scope", "-pOOMPolicy=continue", *self._properties]
        account = ["setpriv", f"--reuid={ACCOUNT}", f"--regid={ACCOUNT}", "--clear-groups"]
        return [*scope, "choom", "-n", "0", "--", *account] if IN_GUEST else account

    def hawkeye_mem(self, *arguments, check=True, user=ACCOUNT):
        """-S hides every installed package."""
        command = ("/usr/bin/python3", "-S", self.folder / "hawkeye-mem.pyz", *arguments)
        return self.run(*command, user=user, check=check, environment={"PATH": "/nowhere"})
