"""Jobs that cannot run again, as a real startd and schedd see them."""

import attr

from hawkeye_mem.base import reruns
from hawkeye_mem.probes.htcondor.slots import slots_in
from hawkeye_mem.probes.htcondor.startd import Startd
from tests.support.pool import htcondor_version, partitionable
from tests.support.reruns import CAN_RUN_AGAIN, CANNOT_RUN_AGAIN
from tests.support.waiting import wait_for


def test_a_slot_and_the_sampler_recognise_the_same_jobs(start_pool, monkeypatch):
    growing = "128 * pow(10000, NumJobStarts)"
    outgrows = {"request_memory": growing, f"MY.{reruns.OWN_REQUEST}": growing, "MY.Outgrows": True}
    cannot = {**CANNOT_RUN_AGAIN, "it outgrows the node": outgrows}
    cases = {**cannot, **CAN_RUN_AGAIN}
    # Each job says what it is, and starts only if the slot agrees.
    # Only the negotiator sees the request as it was written. The startd has a number in its place.
    is_hidden = 'TARGET.Outgrows =?= true && !regexp("NumJobStarts", unparse(TARGET.RequestMemory))'
    start = f"{is_hidden} || {reruns.RUNS_ONCE_IN_START} == (TARGET.Expected ?: false)"
    site = {**partitionable(len(cases)), "START": start}
    pool = start_pool(site, plugin=False)
    clusters = {
        name: pool.submit("sleep:600", **{"MY.Expected": name in cannot}, **lines)
        for name, lines in cases.items()
    }
    wait_for(lambda: all(jobs.started() for jobs in clusters.values()), "the slot to agree on each job")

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


def test_the_access_point_marks_the_jobs_that_its_own_rules_would_end(start_pool):
    pool = start_pool(partitionable())
    local_file = pool.set_local_file(SITE_RULES)
    assert pool.set_up("--access-point").returncode == 0
    wait_for(lambda: pool.hawkeye_mem("check", check=False).returncode == 0, "the schedd to have read it")

    def judged(expression=reruns.RUNS_ONCE_IN_A_CLAIM, **lines):
        jobs = pool.submit("sleep:0", requirements=False, **lines)
        return wait_for(
            lambda: pool.run("condor_q", jobs.cluster, "-af", expression).stdout.split(),
            "it",
        )

    assert judged() == ["false"]
    assert judged(**{"MY.Pilot": True}) == ["true"]
    assert judged(**{"MY.Pilot": True}, max_materialize=1) == ["true"]
    assert judged(**{"MY.Group": '"timed"'}) == ["true"]
    assert judged(**{"MY.Group": '"once"'}) == ["true"]
    assert judged(**{"MY.Pilot": True}, can_run_again=True) == ["false"]
    assert judged(can_run_again="FALSE") == ["true"]
    assert judged(reruns.NEXT_REQUEST_IN_A_CLAIM) == ["undefined"]
    assert judged(reruns.NEXT_REQUEST_IN_A_CLAIM, request_memory="100 * pow(3, NumJobStarts)") == ["300"]
    assert judged(reruns.IS_TIMED_IN_A_CLAIM) == ["false"]
    assert judged(reruns.IS_TIMED_IN_A_CLAIM, **{"MY.Group": '"short"'}) == ["true"]
    assert judged(reruns.IS_TIMED_IN_A_CLAIM, allowed_execute_duration=600) == ["true"]

    later = "SYSTEM_PERIODIC_REMOVE_NAMES = New\nSYSTEM_PERIODIC_REMOVE_New = NumJobStarts > 1\n"
    local_file.write_text(later + local_file.read_text())
    warnings = [each["text"] for each in pool.answer("check")["checks"] if each["level"] == "warning"]
    assert any("SYSTEM_PERIODIC_REMOVE_NEW may end a job" in text for text in warnings)
