"""Real uv and real runs, on a private rule about a tiny package."""

import sys
from pathlib import Path

import pytest

from ftenv.database.database import load_database
from support.wheels import build_wheel

RULE = """
id = "tool-divides-by-zero"
severity = "error"
category = "version"
title = "It divides by zero"
cause = "tool 2 does."
fix = "Use tool 3."
signatures = ["ZeroDivisionError"]
when = { packages = { tool = [">=2,<3"] } }
evidence = [{ kind = "derived", source = "the wheels" }]
"""
SCRIPT = """\
# /// script
# requires-python = "=={python}.*"
# [tool.ftenv]
# bad = ["tool=={bad}"]
# good = ["tool=={good}"]
# ///
import tool
"""
SOURCES = {
    "1.0": "import absent",
    "2.0": "1 / 0",
    "2.1": "",
    "2.2": "print('Warning: ZeroDivisionError'); import absent",
    "3.0": "",
}


@pytest.fixture
def private(tmp_path, monkeypatch):
    for version, source in SOURCES.items():
        build_wheel(tmp_path / "wheels", "tool", version, files={"tool/__init__.py": source})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))
    (tmp_path / "private/rules").mkdir(parents=True)

    def write(bad, good, rule=RULE):
        script = SCRIPT.format(python=f"3.{sys.version_info.minor}", bad=bad, good=good)
        Path("private/rules/tool-divides-by-zero.toml").write_text(rule)
        Path("private/rules/tool-divides-by-zero.py").write_text(script)
        return tmp_path / "private"

    return write


@pytest.mark.parametrize(
    ("bad", "good", "outcome", "seen"),
    [
        ("2.0", "3.0", "held", "ZeroDivisionError"),
        ("2.1", "3.0", "refuted", "the bad side passes"),
        ("2.2", "3.0", "untested", "fails in another way"),
        ("2.0", "1.0", "untested", "the good side fails"),
        ("2.0", "2.1", "untested", "the rule matches the good side"),
        ("2.9", "3.0", "untested", "cannot be installed"),
    ],
)
@pytest.mark.lengthy
def test_only_both_sides_earn_the_label(ftenv, private, bad, good, outcome, seen):
    folder = private(bad, good)
    ran = ftenv("matrix", "verify", "tool-divides-by-zero", "--matrices", folder, "-o", folder, "--json")
    (run,) = ran.json["runs"]
    assert ran.status == (0 if outcome == "held" else 1)
    assert run["outcome"] == outcome
    assert seen in run["seen"]
    assert outcome in (folder / "reproductions.toml").read_text()
    if outcome in ("held", "refuted"):
        rule = next(rule for rule in load_database(folder).rules if rule.id == run["id"])
        assert (rule.evidence[0].kind == "reproduced") == (outcome == "held")


@pytest.mark.lengthy
def test_the_script_is_taken_to_have_the_rules_settings(ftenv, private):
    rule = RULE.replace('[">=2,<3"] }', '[">=2,<3"] }, settings = { "trainer.save_on_each_node" = true }')
    ran = ftenv("matrix", "verify", "tool-divides-by-zero", "--matrices", private("2.0", "3.0", rule), "--json")
    assert ran.json["runs"][0]["outcome"] == "held"


@pytest.mark.lengthy
def test_the_label_cannot_be_typed_in(ftenv, private):
    ran = ftenv("matrix", "check", private("2.0", "3.0", RULE.replace("derived", "reproduced")), "--json")
    assert ran.json["problems"] == ["rule tool-divides-by-zero: only `ftenv matrix verify` earns the label reproduced"]


@pytest.mark.parametrize(("name", "said"), [("torch-numpy2", "Did you mean"), ("flash-attn-needs-ampere", "no reprod")])
def test_what_cannot_be_verified(ftenv, name, said):
    ran = ftenv("matrix", "verify", name)
    assert ran.status == 2
    assert said in ran.err


@pytest.mark.slow
def test_a_bundled_rule_still_holds(ftenv):
    assert ftenv("matrix", "verify", "datasets-pyarrow-pyextensiontype").status == 0
