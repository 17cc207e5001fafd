"""Our packages, today's and earlier ones, on a pool that reads the system's folders. For `system` tests."""

import shutil
import subprocess
from pathlib import Path

from tests.support.pool import OUR_FILE, Pool
from tests.support.project import PROJECT

CONFIG_FOLDER = Path("/etc/condor/config.d")


class Package:
    """Today's, and one that is built from an earlier release's sources. Its scripts see the pool's files."""

    def __init__(self, pool, folder, old_version):
        self._pool = pool
        shutil.unpack_archive(PROJECT / f"tests/pool/release-{old_version}.tar.gz", folder)
        subprocess.run(folder / "packaging" / self.kind / "build", check=True, capture_output=True)
        self.old, self.new = (next(top.glob(self.pattern)) for top in (folder, PROJECT))

    def run(self, *command):
        return self._pool.run(*command).stdout


class Rpm(Package):
    kind, pattern = "rpm", "dist/*.noarch.rpm"

    def install(self, file):
        return self.run("rpm", "-U", "--nodeps", file)

    def remove(self):
        self.run("rpm", "-e", "hawkeye-mem")

    def purge(self):
        for backup in CONFIG_FOLDER.glob(f"{OUR_FILE}.rpm*"):
            backup.unlink()


class Deb(Package):
    kind, pattern = "deb", "dist/*.deb"

    def install(self, file):
        return self.run("dpkg", "--install", file)

    def remove(self):
        self.run("dpkg", "--remove", "hawkeye-mem")
        assert (CONFIG_FOLDER / OUR_FILE).exists()

    def purge(self):
        self.run("dpkg", "--purge", "hawkeye-mem")


def pool_that_reads_the_packages_file(site):
    """It reads its own folder, and then the two that HTCondor's packages list."""
    shutil.rmtree(CONFIG_FOLDER)
    CONFIG_FOLDER.mkdir()
    for left_over in Path("/usr/share/condor/config.d").glob("*hawkeye-mem*"):
        left_over.unlink()
    pool = Pool({"UPDATE_INTERVAL": 3, "HAWKEYE_MEM_INTERVAL": 1, **site}, plugin=False)
    with open(pool.folder / "condor_config", "a") as file:
        print(
            f"LOCAL_CONFIG_DIR = $(LOCAL_CONFIG_DIR), /usr/share/condor/config.d, {CONFIG_FOLDER}", file=file
        )
    return pool
