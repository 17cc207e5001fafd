"""A pool that is only ads, behind HTCondor's bindings and condor_history, so that whole commands run fast."""

import contextlib
import json
import time
from types import SimpleNamespace

import classad2
import htcondor2

from tests.support.samples import EPOCH_S, job_ad

SCHEDD = classad2.ClassAd({"Name": "submit", "CondorVersion": "$CondorVersion: 25.14.1 $"})


class PaperPool:
    """Its clock stands a minute after the samples of `tests.support.samples`. Histories are newest first."""

    def __init__(self, cli, monkeypatch):
        self.slots, self.queue, self.history, self.epochs = [], [], [], []
        self.schedds, self.knobs = [classad2.ClassAd(repr(SCHEDD))], {}
        self.local, self._cli = self.schedds[0], cli
        collector = SimpleNamespace(query=self._query_collector, locate=lambda _: self.local)
        monkeypatch.setattr(htcondor2, "param", {"COLLECTOR_HOST": "paper"})
        monkeypatch.setattr(htcondor2, "Collector", lambda *_: collector)
        monkeypatch.setattr(htcondor2, "Schedd", lambda _: SimpleNamespace(query=self._query_schedd))
        monkeypatch.setattr(
            htcondor2,
            "RemoteParam",
            lambda _: {"JOB_EPOCH_HISTORY": "file", **self.knobs} if self.epochs else self.knobs,
        )
        monkeypatch.setattr("subprocess.Popen", self._condor_history)
        monkeypatch.setattr("getpass.getuser", lambda: "ada")
        monkeypatch.setattr(time, "time", lambda: EPOCH_S + 60)

    def job(self, **attributes):
        """One of ada's, in a cluster of its own. None takes an attribute out."""
        usual = {"ClusterId": len(self.queue) + len(self.history) + 1, "Owner": "ada", "User": "ada@lab"}
        usual |= {"JobUniverse": 5, "EnteredCurrentStatus": EPOCH_S, "Requirements": True}
        ad = job_ad(**usual)
        for name, value in attributes.items():
            ad[name] = value
            if value is None:
                del ad[name]
        return ad

    def ran(self, use_mib, run_s=3600, count=1, into=None, **attributes):
        """By default it finished, and is in the history."""
        usual = {"JobStatus": 4, "ExitCode": 0, "LastRemoteHost": "slot1_1@host", "NumJobStarts": 1}
        usual |= {"ResidentSetSize": use_mib * 1024, "RemoteWallClockTime": run_s}
        usual |= {"JobCurrentStartDate": EPOCH_S - run_s}
        for _ in range(count):
            (self.history if into is None else into).append(self.job(**{**usual, **attributes}))

    def said(self, *arguments):
        return " ".join(self.printed(*arguments).split())

    def printed(self, *arguments):
        status, output, complaint = self._cli(*arguments)
        assert status == 0, complaint
        return output

    def answer(self, *arguments):
        return json.loads(self.printed(*arguments, "--format", "json"))

    def _query_collector(self, kind, constraint, _names):
        ads = self.schedds if kind == htcondor2.AdType.Schedd else self.slots
        return [classad2.ClassAd(repr(ad)) for ad in _matching(ads, constraint)]

    def _query_schedd(self, constraint, names, limit):
        found = _matching(self.queue, constraint)
        return [_projected(ad, names) for ad in (found if limit < 0 else found[:limit])]

    def _condor_history(self, command, **_):
        constraint, limit, names = (
            command[command.index(f"-{word}") + 1] for word in ("constraint", "limit", "attributes")
        )
        ads = self.epochs if "-epochs" in command else self.history
        found = _matching(ads[::-1] if "-forwards" in command else ads, constraint)[: int(limit)]
        tool = contextlib.ExitStack()
        tool.stdout = [_projected(ad, names.split(",")).printJson().replace("\n", "") for ad in found]
        tool.returncode, tool.kill = 0, lambda: None
        return tool


def _matching(ads, constraint):
    expression = classad2.ExprTree(constraint)
    return [ad for ad in ads if expression.eval(ad) is True]


def _projected(ad, names):
    """Only the named attributes, so that a command fails here if it reads one that it did not ask for."""
    wanted = {name.lower() for name in names}
    return classad2.ClassAd({name: ad.lookup(name) for name in ad if not names or name.lower() in wanted})
