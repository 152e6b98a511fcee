from pathlib import Path

import pytest

from ftenv.database.database import load_database
from ftenv.database.ledger_lint import lint_ledgers

EVIDENCE = 'evidence = [{ kind = "derived", source = "the wheels" }]'
RULE = f"""
id = "ours"
severity = "error"
category = "version"
title = "t"
cause = "c"
fix = "f"
when.packages.peft = [">=0.7,<0.8.1"]
{EVIDENCE}
"""


def problems(entries, through="2024-01-31"):
    """peft 0.8.1 came out on 2024-01-30, and 0.8.2 two days later."""
    for folder in ("ledger", "rules"):
        Path("ours", folder).mkdir(parents=True)
    Path("ours/rules/ours.toml").write_text(RULE)
    Path("ours/ledger/peft.toml").write_text(f"through = {through}\n[releases]\n{entries}")
    return [line.removeprefix("ledger/peft.toml: ") for line in lint_ledgers(load_database(Path("ours")))]


def test_each_swept_package_and_torch_has_a_ledger_that_is_complete_to_the_end_of_2026():
    database = load_database()
    assert database.ledgers.keys() == {"torch", *database.packages.swept}
    assert all(str(ledger.through) >= "2026-12-31" for ledger in database.ledgers.values())


def test_a_patch_needs_an_entry_only_up_to_the_ledgers_day():
    assert problems('"0.8.1" = { rules = ["ours"] }') == []


@pytest.mark.parametrize(
    ("entries", "problem"),
    [
        ("", "0.8.1 has no entry"),
        ('"0.8.1" = {}', "0.8.1 needs either `unaffected`, or `rules` or `narrow`"),
        ('"0.8.1" = { unaffected = "Only the docs change." }', "0.8.1 needs evidence"),
        ('"0.8.1" = { rules = ["gone"] }', "0.8.1 names gone, which is no rule"),
        (
            '"0.8.1" = { rules = ["ours"] }\n"0.8.2" = { rules = ["ours"] }',
            "0.8.2 names ours, which has no boundary at that release",
        ),
        ('"0.8.1" = { rules = ["ours"] }\n"0.8.77" = { rules = ["ours"] }', "there is no release 0.8.77"),
    ],
)
def test_a_mistake_is_named(entries, problem):
    assert problems(entries) == [problem]


def test_a_yanked_release_needs_an_entry_though_it_is_no_patch():
    database = load_database()
    ledger = database.ledgers["transformers"]
    without = type(ledger)(ledger.through, {name: each for name, each in ledger.releases.items() if name != "4.46.0"})
    assert "4.46.0" in without.lacks(database.declared("transformers"))


def test_matrix_show_says_what_the_ledger_has_for_a_release(ftenv):
    assert "transformers-ddp-no-sync-inverted" in ftenv("matrix", "show", "transformers==4.46.3").out
    entries = ftenv("matrix", "show", "transformers==4.46.3", "--json").json["ledger"]
    assert "transformers-ddp-no-sync-inverted" in entries["transformers"]["rules"]
