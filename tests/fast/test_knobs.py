"""Knobs as people type them."""

import pytest

from hawkeye_mem.knobs import KNOBS
from hawkeye_mem.settings import Settings, read_settings
from tests.support.samples import settings_with


def read(name, text):
    return read_settings({f"HAWKEYE_MEM_{name}": text}, ram_mib=10_000)


@pytest.mark.parametrize(
    ("text", "mib"),
    [
        *(
            (text, 512)
            for text in ("512", "512M", " 512 mb ", "512MiB", "524288k", "'512'", "512 Megabytes", ".5g")
        ),
        *((text, 1536) for text in ("1.5g", "1.5 GB", '"1.5 GiB"', "1.5\tG", "1.5\u00a0GB")),
        *((text, 500) for text in ("5%", "5 %", '" 5.0% "', "5 percent")),
        ("0", 0),
        ("99%", 9_900),
    ],
)
def test_sizes(text, mib):
    settings = read("RESERVE", text)
    assert (settings.knobs.reserve_mib(10_000), settings.problems) == (mib, ())


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        *(("ENFORCE", text, True) for text in ("true", "True", "YES", '"on"', "1", "t")),
        *(("ENABLE", text, False) for text in ("FALSE", "no", "'off'", "0")),
        *(("SETTLE", text, 120) for text in ("120", "120s", "2m", "2 Minutes", '"120 sec"')),
        *(("HOLD_FACTOR", text, 1.5) for text in ("1.5", "1.5x", "150%", '"1.5"')),
        *(("HOLD_FACTOR", text, None) for text in ("off", "False", "0", "none", "", '""')),
    ],
)
def test_other_values(name, text, expected):
    (knob,) = (knob for knob in KNOBS if knob.name.endswith(f"MEM_{name}"))
    assert read(name, text) == settings_with(**{knob.field: expected})


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("RESERVE", "lots", "expected a size"),
        ("RESERVE", "1,5G", "ambiguous"),
        ("RESERVE", "-5", "expected a size"),
        ("RESERVE", "101%", "expected a size"),
        ("RESERVE", "512G", "this machine has only 10000 MB"),
        ("RESERVE", "10000", "this machine has only 10000 MB"),
        ("RESERVE", "100%", "nothing for jobs"),
        ("DESKTOP_RESERVE", "100 %", "nothing for jobs"),
        ("RESERVE", "0.1", "write a share as 10%"),
        ("RESERVE", "nan", "expected a size"),
        ("RESERVE", "2 * 1024", "expected a size"),
        ("INTERVAL", "0", "expected 1 to 3600 seconds"),
        ("ENFORCE", '"true', "expected true or false"),
        ("ENFORCE", "true || false", "expected true or false"),
        ("HOLD_FACTOR", "0.5", "from 1 to 1000"),
        ("HOLD_FACTOR", "true", "from 1 to 1000"),
    ],
)
def test_a_bad_value_is_named_and_the_default_applies(name, text, cause):
    settings = read(name, text)
    (problem,) = settings.problems
    assert problem.startswith(f"HAWKEYE_MEM_{name} = {text} is ignored")
    assert cause in problem
    assert settings_with(settings, mistakes=()) == Settings()


def test_settings_that_are_left_out_are_the_shipped_defaults():
    assert read_settings({}) == Settings()


def test_a_misspelt_name_is_named():
    assert read("RESERV", "1G").problems == ("HAWKEYE_MEM_RESERV is not a knob",)


@pytest.mark.parametrize(
    "knob",
    [knob for knob in KNOBS if knob.field not in ("reserve", "cooldown_s")],
    ids=lambda knob: knob.name,
)
def test_the_documented_default_is_the_real_one(knob):
    assert read_settings({knob.name: knob.default}) == Settings()


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        ('TARGET.Owner == "my.x // a" // theirs', 'Owner == "my.x // a"'),
        ("my.RequestGpus /* few */ >\n 0", "RequestGpus   > 0"),
        *((text, "false") for text in ("No", '"FALSE"', "off")),
    ],
)
def test_an_expression_is_over_the_job_however_it_is_scoped(text, expression):
    assert read("LEND_FROM", text).knobs.lend_from == expression


@pytest.mark.parametrize(
    ("text", "words"),
    [('"Owner == 1"', "without quotes"), ("A +" * 2000, "over 4,000"), ("A +", "not a ClassAd")],
)
def test_a_bad_expression_is_named_and_the_default_applies(text, words):
    knobs = read_settings({"HAWKEYE_MEM_EVICT_RANK": text}, parses=lambda text: not text.endswith("+")).knobs
    assert knobs.evict_rank == "0"
    assert words in knobs.mistakes[0]
