import re
import shutil
from pathlib import Path

import pytest

from ftenv.database.database import load_database
from ftenv.database.folders import bundled_folder
from ftenv.maintain.sweep.causes import causes_at, known_causes

RULE = "transformers-deepspeed-model-not-prepared"


def swept(database):
    return {stack.release: stack for file in database.sweeps for stack in file.stacks}


@pytest.fixture
def forgetful():
    """A database that has not swept transformers 5.1.0, and has no rule for its fault.

    To save time, it keeps the boundaries of the scenarios other than zero2.
    """
    folder = Path(shutil.copytree(bundled_folder(), "forgetful"))
    for path in (*folder.glob(f"rules/{RULE}.*"), *folder.glob("ledger/*")):
        path.unlink()
    for path in folder.glob("sweeps/*.toml"):
        lines = r'.*\{ (release = "transformers==5\.1\.0"|scenario = "zero2".*transformers==5\.1\.0).*\n'
        path.write_text(re.sub(lines, "", path.read_text()))
    return folder


def test_a_rule_stands_against_each_failure_of_the_bundled_sweeps():
    database = load_database()
    failures = [(stack, scenario) for stack in swept(database).values() for scenario in stack.failed]
    assert failures
    for stack, scenario in failures:
        assert known_causes(scenario, stack.failed[scenario], stack.packages, database), (stack.release, scenario)


def test_a_rule_has_each_boundary_of_the_bundled_sweeps():
    database = load_database()
    boundaries = [boundary for file in database.sweeps for boundary in file.boundaries]
    assert boundaries
    for boundary in boundaries:
        assert causes_at(boundary, swept(database)[boundary.failing], database), boundary


def test_a_rule_about_another_use_or_effect_does_not_account_for_a_failure():
    database = load_database()
    versions = swept(database)["transformers==5.1.0"].packages
    assert known_causes("zero3", "rank 0: RuntimeError: sizes differ", versions, database) == [RULE]
    assert known_causes("lora", "rank 0: RuntimeError: sizes differ", versions, database) == []


@pytest.mark.lengthy
def test_no_error_stands_against_a_scenario_that_the_sweep_saw_pass():
    """Such a rule would keep a lock from releases that work."""
    database = load_database()
    crashes = {rule.id for rule in database.rules if rule.severity == "error" and not rule.when.features}
    for stack in swept(database).values():
        if "ddp" in stack.passed.split():
            assert crashes.isdisjoint(known_causes("ddp", "", stack.packages, database)), stack.release


@pytest.mark.lengthy
def test_a_dry_run_lists_what_is_left_and_writes_nothing(ftenv, forgetful):
    ran = ftenv("matrix", "sweep", "transformers", "--matrices", forgetful, "-o", "ours", "--dry-run", "--json")
    assert "transformers==5.1.0" in ran.json["releases_left"]
    assert "transformers==5.0.0" not in ran.json["releases_left"]
    assert not Path("ours").exists()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["transformer"], "Did you mean transformers?"),
        (["numpy"], "is not among the swept packages"),
        (["--torch", "2.5.7"], "the database has no torch '2.5.7'"),
        (["--since", "yesterday"], "--since"),
    ],
)
def test_bad_input_is_refused_before_anything_is_installed(ftenv, words, said):
    ran = ftenv("matrix", "sweep", "-o", "ours", *words)
    assert ran.status == 2
    assert said in ran.err


@pytest.mark.slow
@pytest.mark.weekly
def test_it_finds_a_real_fault_that_no_rule_knows_and_reproduces_it(ftenv, forgetful):
    ran = ftenv("matrix", "sweep", "transformers", "--torch", "2.9.1", "--matrices", forgetful, "-o", "ours", "--json")

    assert ran.status == 1, ran.err
    stacks = {stack["release"]: stack for stack in ran.json["stacks"]}
    assert "zero2" in stacks["transformers==5.1.0"]["failed"]
    found = ran.json["boundaries"]
    assert [each["boundary"]["scenario"] for each in found] == ["zero2", "zero2"]
    assert {each["boundary"]["good"] for each in found} == {"transformers==5.0.0", "transformers==5.2.0"}
    for each in found:
        assert each["boundary"]["bad"] == "transformers==5.1.0"
        assert each["known"] == []
        assert each["reproduction"]["outcome"] == "held"
    assert ftenv("matrix", "check", "ours/drafts").status == 0
    assert not Path("ours/rules").exists()
