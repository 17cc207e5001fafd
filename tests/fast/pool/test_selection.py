"""What the user types becomes a constraint, and stays text."""

import classad2
import pytest

from hawkeye_mem.pool import selection


@pytest.mark.parametrize("typed", ["12.3", " 12.3 ", "012.03"])
def test_a_job_id_as_people_type_it(typed):
    assert selection.Subject(typed).constraint == "ClusterId == 12 && ProcId == 3"


@pytest.mark.parametrize("typed", ['a" || true || "', "a\\", 'a\\"', "a) || (true"])
def test_a_user_name_stays_text(typed):
    constraint = classad2.ExprTree(selection.Subject(typed).constraint)
    assert constraint.eval(classad2.ClassAd({"Owner": typed})) is True
    assert constraint.eval(classad2.ClassAd({"Owner": "b"})) is False
