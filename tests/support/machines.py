"""Declare an odd machine in a few lines, as the files that its kernel would show."""

import shutil
from pathlib import Path

from hawkeye_mem.ad.render import plain_values
from hawkeye_mem.captures.replay import replay
from hawkeye_mem.commands.once import report_of

GIB = 1024  # in MiB, the unit of every size here
MIB_BYTES = 2**20
BOOT_S, UPTIME_S = 1_800_000_000, 1000
NOW_S = BOOT_S + UPTIME_S
MASTER, STARTD = 90, 100
ALICE, OWNER = 1000, 1001


class FakeMachine:
    """A capture under construction. Changes go to t0 until `later` starts t1."""

    def __init__(self, folder, **meminfo_mib):
        self.folder = Path(folder)
        self.root = self.folder / "t0"
        self._slots = []
        self._startd_cgroup = "/"
        self.meminfo(**meminfo_mib)
        self.write("/proc/stat", f"btime {BOOT_S}\n")
        self.write("/proc/uptime", f"{UPTIME_S}.00 0\n")
        self.write("/proc/self/cgroup", "0::/\n")
        self.vmstat()
        self.process(1, "init")
        self.knobs()

    def write(self, path, content):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def later(self, seconds=2):
        shutil.copytree(self.root, self.folder / "t1", symlinks=True)
        self.root = self.folder / "t1"
        return self.write("/proc/uptime", f"{UPTIME_S + seconds}.00 0\n")

    def meminfo(self, **mib):
        """None leaves a line out."""
        usual = {"MemTotal": 32 * GIB, "MemFree": 20 * GIB, "MemAvailable": 20 * GIB, "AnonPages": 0}
        lines = {**usual, "SwapTotal": 0, "SwapFree": 0, **mib}
        text = "".join(f"{key}: {value * 1024} kB\n" for key, value in lines.items() if value is not None)
        return self.write("/proc/meminfo", text)

    def vmstat(self, oom_kill=0, **mib):
        lines = {"pswpin": 0, "pswpout": 0, "pgscan_kswapd": 0, "workingset_refault_file": 0, **mib}
        text = "".join(f"{key} {value * 256}\n" for key, value in lines.items())
        return self.write("/proc/vmstat", f"{text}oom_kill {oom_kill}\n")

    def stalled(self, seconds):
        text = f"some avg10=99.00 avg60=0.00 avg300=0.00 total={int(seconds * 1e6)}\n"
        return self.write("/proc/pressure/memory", text)

    def knobs(self, **values):
        (self.folder / "knobs").write_text("".join(f"{name} = {text}\n" for name, text in values.items()))
        return self

    def process(self, pid, name, parent=0, uid=0, anon=0, shared=0, swap=0, cpu_s=0, reaped_s=0, **more):
        name = name if isinstance(name, bytes) else name.encode()
        ticks = f"{cpu_s * 100} 0 {reaped_s * 100} 0"
        family = f"{parent} 0 {more.get('session', 0)}"
        flags, start = more.get("flags", 0), more.get("start", pid)
        tail = f" S {family} 0 0 {flags} {'0 ' * 4}{ticks} 20 0 1 0 {start} {anon}"
        sizes = f"RssAnon:\t{anon * 1024} kB\nRssShmem:\t{shared * 1024} kB\nVmSwap:\t{swap * 1024} kB\n"
        sizes += f"PPid:\t{parent}\n"
        for key, field in {"peak": "VmHWM", "locked": "VmLck", "pinned": "VmPin"}.items():
            if key in more:
                sizes += f"{field}:\t{more[key] * 1024} kB\n"
        self.write(f"/proc/{pid}/stat", b"%d (%s)%s\n" % (pid, name, tail.encode()))
        self.write(f"/proc/{pid}/status", b"Name:\t%s\n" % name + f"Uid:\t{uid}\t{uid}\n{sizes}".encode())
        self.write(f"/proc/{pid}/cmdline", "".join(f"{word}\0" for word in more.get("arguments", ())))
        return self.write(f"/proc/{pid}/cgroup", f"0::{more.get('cgroup', '/')}\n")

    def end(self, pid):
        shutil.rmtree(self.root / f"proc/{pid}")
        return self

    def cgroup(self, path, limit=None, current=None, swap=None, cpu_s=0, **stat_mib):
        folder = f"/sys/fs/cgroup{path}"
        self.write(f"{folder}/memory.max", f"{limit * MIB_BYTES}\n" if limit else "max\n")
        self.write(f"{folder}/memory.stat", "".join(f"{k} {v * MIB_BYTES}\n" for k, v in stat_mib.items()))
        self.write(f"{folder}/cpu.stat", f"usage_usec {cpu_s * 10**6}\n")
        for name, mib in (("memory.current", current), ("memory.swap.current", swap)):
            if mib is not None:
                self.write(f"{folder}/{name}", f"{mib * MIB_BYTES}\n")
        return self

    def session(self, name, **keys):
        usual = {"UID": OWNER, "USER": "owner", "CLASS": "user", "STATE": "active", "REMOTE": 0}
        text = "".join(f"{key}={value}\n" for key, value in {**usual, **keys}.items())
        return self.write(f"/run/systemd/sessions/{name}", f"# This is private data.\n{text}")

    def startd(self, cgroup="/"):
        self._startd_cgroup = cgroup
        self.process(MASTER, "condor_master", parent=1, cgroup=cgroup)
        return self.process(STARTD, "condor_startd", parent=MASTER, cgroup=cgroup)

    def slot(self, number, memory=4 * GIB, **attributes):
        """A static slot, unless the attributes say otherwise."""
        ad = {"Name": f'"slot{number}@host"', "SlotType": '"Static"', "SlotID": number, "Memory": memory}
        ad |= {"State": '"Unclaimed"', "Activity": '"Idle"', **attributes}
        self._slots.append("".join(f"{name} = {value}\n" for name, value in ad.items()))
        (self.folder / "slots.ads").write_text("\n".join(self._slots))
        return self

    def job(self, number, memory=4 * GIB, cgroup="/", **process):
        """A busy static slot, with its starter as pid 10N0 and its job as 10N1."""
        starter = 1000 + 10 * number
        self.slot(number, memory, State='"Claimed"', Activity='"Busy"', JobId='"1.0"', JobStart=NOW_S - 5)
        arguments = ("condor_starter", "-f", "-a", f"slot{number}", "submit.example")
        self.process(
            starter, "condor_starter", parent=STARTD, arguments=arguments, cgroup=self._startd_cgroup
        )
        return self.process(starter + 1, process.pop("name", "job"), starter, ALICE, cgroup=cgroup, **process)

    def report(self):
        return report_of(replay(str(self.folder)))

    def figures(self):
        return plain_values(self.report())
