"""No test of HTCondor's version may take a later release for an old one."""

import re

import classad2
import pytest

from hawkeye_mem.base import versions
from hawkeye_mem.probes.htcondor.config_files import ConfigFiles
from tests.support.project import PROJECT

NEWEST_TESTED = "25.14.1"
TEMPLATES = [*PROJECT.glob("hawkeye_mem/**/*.conf.in"), *PROJECT.glob("startd_cron/*.conf")]
CONFIGURATION = "\n".join(path.read_text() for path in TEMPLATES)

pytestmark = pytest.mark.parametrize("later", ["26.0.1", "26.2.2", "100.0.0"])


def in_python(release):
    version = versions.parse(f"$CondorVersion: {release} 2026-12-18 BuildID: 1 PackageID: {release}-1 $")
    constants = {name: value for name, value in vars(versions).items() if name.isupper()}
    return {
        name: versions.within(version, value) if isinstance(value[0], tuple) else version >= value
        for name, value in constants.items()
    }


def test_python_treats_it_like_the_newest_that_was_tested(later):
    assert in_python(later) == in_python(NEWEST_TESTED)
    assert in_python(later) != in_python("24.0.18")


def test_so_does_each_condition_in_the_configuration(later, tmp_path, monkeypatch):
    conditions = re.findall(r"^\s*(?:el)?if +(!? *version [^@\n]*)$", CONFIGURATION, re.MULTILINE)
    lines = (f"if {condition}\nHOLDS_{index} = true\nendif\n" for index, condition in enumerate(conditions))
    (tmp_path / "condor_config").write_text("".join(lines))

    def holding(release):
        monkeypatch.setenv("CONDOR_VERSION", release)
        return ConfigFiles(str(tmp_path / "condor_config")).matching("HOLDS")

    assert holding(later) == holding(NEWEST_TESTED)
    assert holding(later) != holding("24.0.18")


def test_so_does_each_expression(later):
    """Compared as plain text, 100 would come before 25."""
    comparisons = re.findall(r'(\w+)\(split\([\w.]*CondorVersion\)\[1\], *("[0-9.]+")\)', CONFIGURATION)

    def holding(release):
        return [classad2.ExprTree(f'{name}("{release}", {bound})').eval() for name, bound in comparisons]

    assert holding(later) == holding(NEWEST_TESTED)
    assert holding(later) != holding("24.0.18")
