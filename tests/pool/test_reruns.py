"""Jobs that cannot run again, as a real startd and schedd see them."""

import time

import attr

from hawkeye_mem.base import reruns
from hawkeye_mem.base.job_names import OWN_REQUEST
from hawkeye_mem.base.records import OWN_RECORD
from hawkeye_mem.probes.htcondor.evaluator import evaluate
from hawkeye_mem.probes.htcondor.slots import slots_in
from hawkeye_mem.probes.htcondor.startd import Startd
from tests.support.pool import htcondor_version, partitionable
from tests.support.reruns import CAN_RUN_AGAIN, CANNOT_RUN_AGAIN
from tests.support.waiting import wait_for


def test_the_sampler_recognises_the_jobs_that_cannot_run_again(start_pool, monkeypatch):
    growing = "128 * pow(10000, NumJobStarts)"
    outgrows = {"request_memory": growing, f"MY.{OWN_REQUEST}": growing}
    cannot = {**CANNOT_RUN_AGAIN, "it outgrows the node": outgrows}
    odd_text = {"MY.Odd": r'"a\"b]\ time()"', "periodic_remove": "size(Odd) > 3 && NumJobStarts > 1"}
    cannot["odd text in a rule"] = odd_text
    cases = {**cannot, **CAN_RUN_AGAIN}
    pool = start_pool(partitionable(len(cases)), plugin=False)
    clusters = {name: pool.submit("sleep:600", **lines) for name, lines in cases.items()}
    wait_for(lambda: all(jobs.started() for jobs in clusters.values()), "each job")

    monkeypatch.setenv("CONDOR_CONFIG", pool.environment["CONDOR_CONFIG"])
    startd = Startd(None, pool.address, version=htcondor_version())
    slots = slots_in(startd.ask(with_jobs=True))
    runs_once = {slot.job_id: slot.runs_once for slot in slots}
    assert {name for name, jobs in clusters.items() if runs_once[f"{jobs.cluster}.0"]} == {*cannot}

    # The startd leaves out the slots that we know, unless their job is another by now.
    known = [attr.evolve(slots[1], job_start_s=1), *slots[2:]]
    for with_jobs in (False, True):
        listed = slots_in(startd.ask(with_jobs=with_jobs, known=known))
        assert [slot.name for slot in listed] == ["slot1", "slot1_1"]


SITE_RULES = """\
SYSTEM_PERIODIC_REMOVE @=end
  (JobStatus == 5 && time() - EnteredCurrentStatus > 86400) ||
  (Pilot =?= true && JobStatus == 1 && NumJobStarts > 0) // as a grid site has it
@end
SYSTEM_PERIODIC_HOLD_NAMES = Broken, Often, Twice, Timed, Short
SYSTEM_PERIODIC_HOLD_Short = Group =?= "short" && JobStatus == 2 && time() - JobCurrentStartDate > 3600
SYSTEM_PERIODIC_HOLD_Timed = Group =?= "timed" && JobStatus == 1 && RemoteWallClockTime > 0
SYSTEM_PERIODIC_HOLD_Broken = (JobRunCount >
SYSTEM_PERIODIC_HOLD_Often = JobRunCount > 10
SCHEDD.SYSTEM_PERIODIC_HOLD_Twice = Group =?= "once" && NumShadowStarts > 1
"""


def test_the_access_point_gives_each_job_its_own_rules(start_pool):
    pool = start_pool(partitionable())
    local_file = pool.set_local_file(SITE_RULES)
    assert pool.set_up("--access-point").returncode == 0
    wait_for(lambda: pool.hawkeye_mem("check", check=False).returncode == 0, "the schedd to have read it")

    def judged(**lines):
        jobs = pool.submit("sleep:0", requirements=False, **lines)
        query = ("condor_q", jobs.cluster, "-af:t", reruns.judged_names(), OWN_RECORD)
        record = wait_for(lambda: pool.run(*query).stdout, "the job").partition("\t")[2]
        return reruns.judge([record], int(time.time()), evaluate, on_the_node=True)[0]

    assert judged() == reruns.Verdict(next_request_mib=100)
    assert not judged(**{"MY.Pilot": True}).can_run_again
    assert not judged(**{"MY.Pilot": True}, max_materialize=1).can_run_again
    assert not judged(**{"MY.Group": '"timed"'}).can_run_again
    assert not judged(**{"MY.Group": '"once"'}).can_run_again
    assert judged(**{"MY.Pilot": True}, can_run_again=True).can_run_again
    assert not judged(can_run_again="FALSE").can_run_again
    assert judged(request_memory="100 * pow(3, NumJobStarts)").next_request_mib == 300
    assert judged(**{"MY.Group": '"short"'}).is_timed
    assert judged(allowed_execute_duration=600).is_timed

    later = "SYSTEM_PERIODIC_REMOVE_NAMES = New\nSYSTEM_PERIODIC_REMOVE_New = NumJobStarts > 1\n"
    local_file.write_text(later + local_file.read_text())
    warnings = [each["text"] for each in pool.answer("check")["checks"] if each["level"] == "warning"]
    assert any("SYSTEM_PERIODIC_REMOVE_NEW may end a job" in text for text in warnings)


def test_a_record_that_cannot_be_parsed_spoils_no_other():
    records = ['[Name = "z"; A = 1]', "[A = ]", '[Name = "a"; A = 3]', "[A = (]"]
    assert evaluate(records, ["A", "A > 1"]) == [[1, 0], [None, None], [3, 1], [None, None]]
