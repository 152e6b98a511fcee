import pytest

from ftenv.database.database import load_database
from ftenv.database.lint import lint_database
from ftenv.database.patterns import literals
from support.explain import traceback

SYMPTOM = r"""
id = "quota-spent"
category = "config"
title = "The quota of {team} is spent"
cause = "c"
fix = "f"
confidence = "certain"
signatures = ['no quota left for (?P<team>\w+)']
unless = ['retrying']
examples = ["QuotaError: no quota left for vision"]
evidence = [{ kind = "reported", source = "https://tracker.example/1" }]
"""


def folder_with(text, tmp_path):
    (tmp_path / "symptoms").mkdir()
    (tmp_path / "symptoms/quota-spent.toml").write_text(text)
    return tmp_path


@pytest.mark.lengthy
def test_a_team_adds_a_symptom_of_its_own(ftenv, tmp_path):
    words = ("explain", "-", "--json", "--matrices", folder_with(SYMPTOM, tmp_path))
    log = traceback("QuotaError: no quota left for speech").encode()
    assert ftenv(*words, stdin=log).json["findings"][0]["title"] == "The quota of speech is spent"
    assert ftenv(*words, stdin=log + b"retrying").ids == []


@pytest.mark.lengthy
def test_lint_finds_what_the_schema_cannot(tmp_path):
    text = SYMPTOM.replace("{team}", "{group}").replace("no quota left for vision", "retrying")
    problems = lint_database(load_database(folder_with(text, tmp_path)))
    assert [problem.removeprefix("symptom quota-spent: ") for problem in problems] == [
        r"signature 'no quota left for (?P<team>\\w+)' has no group for {group}",
        "no signature matches example 1",
        "example 1 is excluded by 'retrying'",
    ]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"no \w+ named\.", [" named."]),
        (r"colou?r (red|a longer blue)", ["colo"]),
        (r"first|[|(]second\d{2}", ["first", "second"]),
        (r"abcd{0,3}", ["abc"]),
        (r"(?i)anything", [""]),
    ],
)
def test_literals_are_what_every_match_contains(pattern, expected):
    assert literals(pattern) == expected
