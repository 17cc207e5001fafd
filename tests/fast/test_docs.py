"""The manual says what the code does."""

import re
import subprocess

import pytest

from hawkeye_mem.commands.options import parser
from tests.support.generated import files
from tests.support.pool import RECORD_LINE
from tests.support.project import PROJECT

PAGES = [*sorted(PROJECT.glob("*.md")), *sorted(PROJECT.glob("docs/*.md"))]


@pytest.mark.parametrize("name", files())
def test_generated_files_are_current(name):
    assert (PROJECT / name).read_text() == files()[name], "run `make generated`"


def test_the_man_page_has_every_command_and_option():
    top = parser()
    commands = top._subparsers._group_actions[0].choices
    options = {
        action.option_strings[0]
        for each in (top, *commands.values())
        for action in each._actions
        if action.option_strings
    }
    page = re.sub(r"\\f.|\\", "", (PROJECT / "packaging/hawkeye-mem.1").read_text())
    words = re.findall(r"[\w-]+", page)
    assert {*commands, *options} - {"-h"} <= set(words)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("rep", "report"), ("setup --a", "--access-point --ask-for-all"), ("pool --format p", "prometheus")],
)
def test_bash_completes(typed, offered):
    words = f"COMP_WORDS=(hawkeye-mem {typed}); COMP_CWORD={len(typed.split())}"
    script = f'. packaging/hawkeye-mem.bash; {words}; _hawkeye_mem; echo "${{COMPREPLY[@]}}"'
    assert subprocess.check_output(["bash", "-c", script], cwd=PROJECT, text=True).strip() == offered


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)]+)\)", page.read_text()):
        path, _, anchor = target.partition("#")
        file = page.parent / path if path else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)$", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                target
            )


def test_the_lines_to_paste_are_the_tested_ones():
    manual = "".join(page.read_text() for page in PAGES)
    examples = "".join(path.read_text() for path in PROJECT.glob("startd_cron/*.sub"))
    lines = re.findall(r"^(?:requirements|rank) += .*$", manual, re.MULTILINE)
    assert lines
    assert [line for line in lines if line not in examples] == []
    assert RECORD_LINE in manual
