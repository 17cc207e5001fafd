"""Find our own startd, and ask it about its slots."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

import attr

from hawkeye_mem.base import versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.knobs import Knobs
from hawkeye_mem.probes.files import Files, number
from hawkeye_mem.probes.htcondor.claims import slots_with_jobs, with_claim_columns
from hawkeye_mem.probes.htcondor.slots import PUBLISHED_COLUMNS, SLOT_COLUMNS, Ad, parse_table
from hawkeye_mem.probes.htcondor.tools import TIME_LIMIT_S, run_tool
from hawkeye_mem.probes.linux.processes import find_startds, read_stat
from hawkeye_mem.sample import Slot

# A thrashing startd answers slowly, and no job can be evicted without its answer. Only the first question
# is given up sooner, so that a sampler which is never answered goes on without.
SLOW_ANSWER_S = 60


@attr.frozen
class Startd:
    pid: int | None
    address: str
    runs_us: bool = False
    version: versions.Version = ()
    knobs: Knobs = Knobs()
    time_limit: str | None = None  # the node's own rule on the run time of its jobs

    def ask(self, is_first: bool = False, with_jobs: bool = False, known: Sequence[Slot] = ()) -> list[Ad]:
        """The slots' ads, but for those that still run the job that they ran in `known`."""
        limit_s = TIME_LIMIT_S if is_first else SLOW_ANSWER_S
        runs = ",".join(f'"{slot.slot_id} {slot.dynamic_id} {slot.job_start_s}"' for slot in known)
        is_new = f'!member(strcat(SlotID," ",DSlotId?:0," ",JobStart?:0),{{{runs}}})'
        options = ["-constraint", is_new] if known else []
        slot_columns = SLOT_COLUMNS | PUBLISHED_COLUMNS if is_first else SLOT_COLUMNS
        if not with_jobs:
            return parse_table(self._table(slot_columns, limit_s, *options), slot_columns)
        if self.version >= versions.SELECTS_AD_TYPES:  # or the startd also copies all of each slot's policy
            options += ["-multiple", "Machine,Slot.Claim"]
        columns = with_claim_columns(slot_columns, self.knobs, self.time_limit)
        lines = self._table(columns, limit_s, "-snapshot", *options)
        # A slot's row starts with its name, and a claim's has a `true`. Half of the rows are neither.
        wanted = (line for line in lines if line.startswith('"') or "\ttrue\t" in line)
        return slots_with_jobs(parse_table(wanted, columns), slot_columns, self.time_limit)

    def refresh_policy_ad(self) -> None:
        """Make the startd merge the cron output into every slot."""
        # Any question but a snapshot has that effect, however few slots it lists.
        run_tool("condor_status", "-direct", self.address, "-limit", "1", "-af", "SlotID")

    def wake(self) -> bool:
        """Make the startd apply its policy now, and update the collector. Returns whether it let us."""
        # A cron job's output is not enough, but an update of the machine ad is, even one that stores nothing.
        try:
            self.refresh_policy_ad()  # or it would go by the jobs of its last poll
            run_tool("condor_update_machine_ad", "-name", self.address, text='MyType = "Machine"\n')
        except Failure:
            return False
        return True

    def _table(self, columns: Mapping[str, str], limit_s: float, *options: str) -> list[str]:
        arguments = ("-direct", self.address, *options, "-af:tV", *columns.values())
        return run_tool("condor_status", *arguments, limit_s=limit_s).splitlines()

    def config_value(self, name: str) -> str:
        """The knob's value in the running daemon, whose configuration may be older than the files."""
        return run_tool("condor_config_val", "-address", self.address, name).strip()


def parent_startd() -> Startd | None:
    """The startd that runs us as its cron job. Every daemon tells its children its pid and address."""
    pid_text, address, *_ = [*os.environ.get("CONDOR_INHERIT", "").split(), "", ""]
    pid = number(pid_text)
    if pid is None or not address.startswith("<"):
        return None
    stat = read_stat(Files(), pid)
    return Startd(pid, address, runs_us=True) if stat is None or stat.name == "condor_startd" else None


def local_address(config: Mapping[str, str], daemon: str = "STARTD") -> str | None:
    """The address of the daemon that this configuration describes. A daemon withdraws it when it exits."""
    address = Files().read(config.get(f"{daemon}_ADDRESS_FILE", "")).partition("\n")[0].strip()
    return address if address.startswith("<") else None


def startd_at(address: str) -> Startd:
    try:
        return Startd(number(Startd(None, address).config_value("PID")), address)
    except Failure:  # the question about its slots will say what is wrong
        master = re.search(r"sock=\w+?_([0-9]{1,10})_", address)  # a shared port's: `sock=startd_18_eccb`
        startds = find_startds(Files())
        pids = [pid for pid in startds if not master or startds[pid].parent == int(master[1])]
        return Startd(pids[0] if len(pids) == 1 else None, address)
