import json

import pytest

from ftenv.database.database import load_database

RULE = """\
id = "our-rule"
severity = "error"
category = "version"
{effect}
title = "Our export gets an empty adapter"
cause = "With peft 0.14, export.py is handed no LoRA weights."
fix = "Use another release of peft."
signatures = ['ExportError: the adapter has \\d+ weights']
evidence = [{{ kind = "reported", source = "https://tracker.example/issues/1" }}]
when = {{ packages = {{ peft = [">=0.14,<0.15"] }} }}
"""


def write_rule(tmp_path, effect):
    rules = tmp_path / "ours" / "rules"
    rules.mkdir(parents=True)
    line = f"effect = {json.dumps(effect)}" if effect else ""
    (rules / "our-rule.toml").write_text(RULE.format(effect=line))
    return rules.parent


def our_finding(ran):
    (finding,) = [finding for finding in ran.json["findings"] if finding["id"] == "our-rule"]
    return finding


def test_every_bundled_rule_states_its_effect():
    assert [rule.id for rule in load_database().rules if rule.effect is None] == []


def test_a_bundled_rule_that_says_there_is_no_error_is_a_wrong_result():
    silent = [rule for rule in load_database().rules if "no error" in rule.cause or "silently" in rule.cause]
    assert {rule.effect for rule in silent} == {"wrong-result"}


@pytest.mark.parametrize("effect", ["slow", None])
def test_a_finding_has_the_effect_of_its_rule_if_that_states_one(ftenv, tmp_path, effect):
    folder = write_rule(tmp_path, effect)
    ran = ftenv("matrix", "show", "peft==0.14.0", "--matrices", folder, "--json")
    assert our_finding(ran)["effect"] == effect


@pytest.mark.parametrize("versions", ["", "peft==0.14.0\n"])
def test_explain_gives_the_effect_with_or_without_versions(ftenv, tmp_path, versions):
    folder = write_rule(tmp_path, "crash")
    log = tmp_path / "train.log"
    log.write_text(f"{versions}ExportError: the adapter has 0 weights\n")
    ran = ftenv("explain", log, "--matrices", folder, "--json")
    assert our_finding(ran)["effect"] == "crash"


def test_an_unknown_effect_is_refused(ftenv, tmp_path):
    ran = ftenv("matrix", "show", "peft==0.14.0", "--matrices", write_rule(tmp_path, "loud"))
    assert ran.status == 2
    assert "effect" in ran.err
