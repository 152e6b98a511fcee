"""transformers 4.46.2's drift, found with real torch and no rule.

Each freeze is what `uv pip compile --exclude-newer DAY` gives for torch, transformers, accelerate, peft, trl and
datasets on Python 3.11. In that of September, torch and Triton are exempt, so that only one torch is installed.
"""

from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.weekly]
HERE = Path(__file__).parent


def find_the_drift(ftenv, day):
    good = HERE / f"{day}.txt"
    bad = HERE / "2024-11-15.txt"
    assert len(ftenv("diff", good, bad, "--json").json["packages"]) >= 8
    ran = ftenv("bisect", "--good", good, "--bad", bad, "--no-rules", "--python-version", "3.11", "--json")
    assert ran.status == 0, ran.err
    (culprit,) = ran.json["culprits"]
    assert (culprit["name"], culprit["from"], culprit["to"]) == ("transformers", "4.46.1", "4.46.2")
    return ran.json


def test_the_default_smoke_train_finds_the_drift_in_ten_trials(ftenv):
    result = find_the_drift(ftenv, "2024-10-30")
    assert len(result["trials"]) <= 10
    assert 'effect = "wrong-result"' in Path(result["rule"]).read_text()

    assert ftenv("lock", "--check", "-o", "ftenv-bisect").status == 0
    verified = ftenv("matrix", "verify", Path(result["rule"]).stem, "--matrices", "ftenv-bisect/draft")
    assert "held" in verified.out, verified.out + verified.err


def test_another_bug_between_the_ends_does_not_mislead_it(ftenv):
    """transformers 4.46 crashes beside September's accelerate, which neither end shows."""
    result = find_the_drift(ftenv, "2024-09-01")
    assert any("fails in another way" in trial["detail"] for trial in result["trials"])
