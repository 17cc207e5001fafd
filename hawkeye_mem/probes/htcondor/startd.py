"""Find our own startd, and ask it about its slots."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

import attr

from hawkeye_mem.probes.files import Files, number
from hawkeye_mem.probes.htcondor.claims import slots_with_jobs, with_claim_columns
from hawkeye_mem.probes.htcondor.slots import (
    LATER_COLUMNS,
    LATER_PUBLISHED_COLUMNS,
    PUBLISHED_COLUMNS,
    SLOT_COLUMNS,
    Ad,
    parse_table,
)
from hawkeye_mem.probes.htcondor.tools import run_tool
from hawkeye_mem.probes.linux.processes import Family, numbers_in, read_stat


@attr.frozen
class Startd:
    pid: int | None
    address: str
    runs_us: bool = False

    def ask(self, with_published: bool = False) -> list[Ad]:
        columns = _columns(with_published)
        return parse_table(self._table(columns), columns)

    def ask_with_jobs(self, with_published: bool = False) -> list[Ad]:
        """The same, with facts from each running job's ad, at about twice the cost."""
        columns = with_claim_columns(_columns(with_published))
        lines = self._table(columns, "-snapshot").splitlines()
        # A slot's row starts with its name, and a claim's has a `true`. Half of the rows are neither.
        wanted = (line for line in lines if line.startswith('"') or "\ttrue\t" in line)
        return slots_with_jobs(parse_table("\n".join(wanted), columns))

    def _table(self, columns: Mapping[str, str], *options: str) -> str:
        return run_tool("condor_status", "-direct", self.address, *options, "-af:tV", *columns.values())

    def config_value(self, name: str) -> str:
        """From the running daemon, whose configuration may be older than the files."""
        return run_tool("condor_config_val", "-address", self.address, name).strip()


def _columns(with_published: bool) -> dict[str, str]:
    if with_published:
        return SLOT_COLUMNS | PUBLISHED_COLUMNS | LATER_COLUMNS | LATER_PUBLISHED_COLUMNS
    return SLOT_COLUMNS | LATER_COLUMNS


def parent_startd() -> Startd | None:
    """The startd that runs us as its cron job. Every daemon tells its children its pid and address."""
    pid_text, address, *_ = [*os.environ.get("CONDOR_INHERIT", "").split(), "", ""]
    pid = number(pid_text)
    if pid is None or not address.startswith("<"):
        return None
    stat = read_stat(Files(), pid)
    return Startd(pid, address, runs_us=True) if stat is None or stat.name == "condor_startd" else None


def local_address(config: Mapping[str, str]) -> str | None:
    """The address of the startd that this configuration describes. A startd withdraws it when it exits."""
    address = Files().read(config.get("STARTD_ADDRESS_FILE", "")).partition("\n")[0].strip()
    return address if address.startswith("<") else None


def unasked_pid(files: Files, address: str) -> int | None:
    """The startd's pid without asking it. A shared port's address has its master's: `sock=startd_18_eccb`."""
    master = re.search(r"sock=\w+?_([0-9]{1,10})_", address)
    pids = (
        Family(files, int(master[1])).children(int(master[1])) if master else numbers_in(files.names("/proc"))
    )
    startds = [pid for pid in pids if (stat := read_stat(files, pid)) and stat.name == "condor_startd"]
    return startds[0] if len(startds) == 1 else None
