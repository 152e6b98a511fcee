"""Draft rules pass `matrix check`, and their patterns know the error that they came from."""

import datetime
import random
import re

import pytest
from packaging.version import Version

from ftenv.core.writing import write_together
from ftenv.database.database import load_database
from ftenv.database.patterns import search_signature
from ftenv.judge.drafts.draft import BadReleases, BothSides, draft_rule
from ftenv.judge.drafts.signature import pattern_for
from ftenv.judge.drafts.smoke import smoke_fault
from ftenv.maintain.reproduce.rules import lint_reproductions

SIDES = BothSides(
    bad=["peft==0.14.0"],
    good=["peft==0.13.2"],
    shared=["torch==2.5.1", "transformers==4.46.3"],
    python="3.11.7",
    date=datetime.date(2025, 1, 2),
    seen_by="ftenv bisect on cpu-gloo x2",
    as_of=datetime.date(2024, 12, 6),
)
PEFT = BadReleases("peft", Version("0.14.0"), Version("0.15.1"))


def test_a_draft_loads_with_its_reproduction(tmp_path):
    fault = smoke_fault(["lora"], "lora: TypeError: f() takes 2 of '''\"\"\" in /home/me/x.py\nmore")
    draft = draft_rule([PEFT], fault, SIDES)
    write_together(draft.files(tmp_path))

    database = load_database(tmp_path)
    assert draft.rule in database.rules
    assert [problem for problem in lint_reproductions(database) if draft.rule.id in problem] == []
    assert draft.rule.id == "peft-0-14-0-fails-lora"
    assert '">=0.14.0,<=0.15.1"' in draft.rule_text
    assert "/home/me" not in draft.rule_text + draft.script_text
    compile(draft.script_text, "script", "exec")


@pytest.mark.parametrize(
    ("scenarios", "message", "effect", "features", "has_signature"),
    [
        (["ddp"], "ddp: rank 1: ProofError: the ranks differ by 0.02", "wrong-result", ("ddp",), False),
        (["qlora", "fsdp-qlora"], "qlora, fsdp-qlora: rank 0: KeyError: 'x'", "crash", ("qlora",), True),
        (["single", "ddp"], "single: rank 0 was killed by SIGSEGV; ddp: KeyError: 'x'", "crash", (), False),
    ],
)
def test_the_failure_decides_the_effect_and_the_features(scenarios, message, effect, features, has_signature):
    fault = smoke_fault(scenarios, message)
    assert fault.effect == effect
    assert fault.features == features
    assert bool(fault.signatures) == has_signature
    assert re.search(fault.fails_with, message)


def test_a_pattern_matches_the_same_error_with_other_numbers_and_paths():
    words = ["f()", "[x]", "a.b", "Qwen2", "*", "(?", "'k'", "{number}", "({number},", "{path}", "'{path}'"]
    for seed in range(100):
        generator = random.Random(seed)
        template = " ".join(["ValueError:", *generator.choices(words, k=generator.randint(1, 25))])
        pattern = pattern_for(template.format(number="0.25", path="/a/b.py"))
        other = template.format(number="3e-05", path="/c/d/e.py")
        assert search_signature(pattern, other), seed
        assert not search_signature(pattern, other.replace("ValueError", "KeyError")), seed
