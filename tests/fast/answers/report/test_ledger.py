"""What `report` makes of a history."""

import html.parser
import json
from types import SimpleNamespace

import pytest

from hawkeye_mem.answers.report.ledger import Ledger
from hawkeye_mem.answers.report.page import page
from hawkeye_mem.answers.report.sections import sections
from hawkeye_mem.answers.report.summary import summary
from hawkeye_mem.pool.bindings import integer, parse_row
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.period import Period
from hawkeye_mem.simulation.history import from_jobs

NOW_S, DAY_S = 1_800_000_000, 86400
OUR_HOLD = "hawkeye-mem: the job used 300 MB"


def row(number, **more):
    usual = {"ClusterId": number, "ProcId": 0, "JobStatus": 4, "User": "a@x", "LastRemoteHost": "slot1@n1"}
    usual |= {"EnteredCurrentStatus": NOW_S, "JobCurrentStartDate": NOW_S - 3600, "RemoteWallClockTime": 3600}
    usual |= {
        "RequestMemory": 4096,
        "RequestCpus": 2,
        "ResidentSetSize": 2**20,
        "MachineAttrAvailMemPerSlot0": 5000,
    }
    return parse_row(
        json.dumps({name: value for name, value in {**usual, **more}.items() if value is not None})
    )


def figures(history, runs=(), queue=(), limit=100):
    def rows(_constraint, most, *options):
        yield from (runs if options else history)[:most]

    def jobs(constraint, *_):
        return [] if "member(JobStatus" in constraint else map(JobRecord, queue)

    schedd = SimpleNamespace(
        name="submit", version=(25, 14, 1), history=rows, jobs=jobs, setting=lambda _: bool(runs)
    )
    period = Period([schedd], None, "true", NOW_S - DAY_S, NOW_S)
    return summary(Ledger(period, limit, []), period)


def test_starts_without_room_and_what_enforcing_would_have_changed():
    short = {"MachineAttrAvailMemPerSlot0": 100}
    history = [
        row(1),
        row(2, **short),
        row(3, **short, ExitCode=1),
        row(4, **short, ExitCode=137, RequestCpus=8),
    ]
    found = figures([*history, row(5, MachineAttrAvailMemPerSlot0=None), row(6, EnteredCurrentStatus=1)])
    assert (found["jobs_read"], found["cut_short"], found["starts"]) == (
        5,
        False,
        {"total": 5, "recorded": 4},
    )
    without_room = found["starts_without_room"]
    assert [without_room[key] for key in ("total", "core_hours_saved", "core_hours_delayed")] == [3, 8, 2]
    assert found["requests"] == [
        {"user": "a@x", "jobs": 4, "requested_gib_hours": 16, "unused_gib_hours": 12}
    ]


def test_nothing_recorded_is_unknown_and_not_zero():
    found = figures([row(1, MachineAttrAvailMemPerSlot0=None)])
    assert found["starts_without_room"] is None
    assert "setup --access-point" in " ".join(found["unknown"])


@pytest.mark.parametrize(("limit", "cause"), [(2, "-limit"), (100, "nothing older")])
def test_a_history_that_is_cut_short_says_so(limit, cause):
    found = figures([row(1), row(2), row(3)], limit=limit)
    assert found["cut_short"]
    assert cause in found["unknown"][0]


def test_a_hold_that_is_in_several_records_counts_once():
    earlier = {"JobCurrentStartDate": NOW_S - 7200, "LastRemoteHost": "slot1@n2"}
    runs = [row(1, JobStatus=2, VacateReason=OUR_HOLD, **earlier), row(2, JobStatus=2, VacateReason=OUR_HOLD)]
    runs += [
        row(1, JobStatus=2, VacateReason="hawkeye-mem evicted the job: why", JobCurrentStartDate=NOW_S - 9000)
    ]
    history = [row(1, LastHoldReason=OUR_HOLD), row(3, LastHoldReason=OUR_HOLD)]
    nodes = figures(history, runs, [row(2, JobStatus=5, HoldReason=OUR_HOLD)])["incidents"]["by_node"]
    found = {node["node"]: (node["held_by_hawkeye_mem"], node["evicted"]) for node in nodes}
    assert found == {"n1": (1, 1), "n2": (1, 0), "(not recorded)": (1, 0)}


def test_the_model_gets_jobs_in_their_order_and_says_what_it_assumed():
    history = [row(1, JobCurrentStartDate=9), row(2, JobCurrentStartDate=5, ResidentSetSize=None)]
    jobs, assumptions = from_jobs(map(JobRecord, [*history, row(3, RemoteWallClockTime=None)]))
    assert [(job.cpus, job.run_s, max(job.uses_mib)) for job in jobs] == [(2, 3600, 4096), (2, 3600, 1024)]
    assert [text[:21] for text in assumptions] == [
        "History has peaks and",
        "1 job had no measured",
        "1 job had no request ",
    ]


def test_a_request_that_is_an_expression_is_evaluated():
    line = r'{"Base": 512, "RequestMemory": "\/Expr(2 * Base)\/"}'
    assert integer(parse_row(line), "RequestMemory") == 1024


def test_users_text_stays_text_on_the_page():
    name = '<script>alert("é")</script>\x1b'
    tags, texts, parser = set(), [], html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = (lambda tag, _: tags.add(tag)), texts.append
    text = "\n".join(page(sections(figures([row(1, User=name), row(2, LastRemoteHost=name, ExitCode=137)]))))
    parser.feed(text)
    assert text.isascii()
    assert {"svg", "rect", "table"} <= tags
    assert not {"script", "link", "img", "a"} & tags
    assert name.replace("\x1b", "?") in texts
