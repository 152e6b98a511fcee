"""lock --verify, with real torch. A stand-in release of accelerate that cannot be imported is the planted fault."""

import tomllib
from pathlib import Path

import pytest

from support.wheels import build_wheel

pytestmark = pytest.mark.slow


@pytest.fixture
def broken(tmp_path):
    # It also prints a frame of another package, as a second rank does into the shared log.
    noise = 'Traceback (most recent call last):\n  File "site-packages/transformers/trainer.py", line 1\n'
    files = {"accelerate/__init__.py": f"print({noise!r}, flush=True)\nraise RuntimeError('planted')"}
    build_wheel(tmp_path / "wheels", "accelerate", "99.0", files=files)
    Path("requirements.in").write_text("--find-links ./wheels\ntransformers\naccelerate")


def test_it_steps_back_from_what_fails_and_records_the_run(ftenv, broken):
    ran = ftenv("lock", "-r", "requirements.in", "--gpu", "cpu", "--latest", "--verify", "--json")
    assert ran.status == 0, ran.err
    assert "Candidate 2 of at most 3" in ran.err, ran.err
    (decision,) = (each for each in ran.json["decisions"] if each.get("rule") == "failed-smoke-train")
    assert decision["package"] == "accelerate"
    assert decision["instead_of"] == "99.0"
    assert "RuntimeError: planted" in decision["reason"]
    proof = tomllib.loads(Path("ftenv.lock").read_text())["verification"]
    assert proof["level"] == "trained"
    assert proof["trained_on"][0].startswith("cpu-gloo x2")
    assert ftenv("lock", "--json").json["verification"]["level"] == "trained"
    assert ftenv("lock", "transformers", "peft", "--json").json["verification"]["level"] != "trained"


@pytest.mark.weekly
def test_it_gives_up_and_writes_nothing(ftenv, broken):
    ran = ftenv("lock", "-r", "requirements.in", "accelerate==99.0", "torch==2.16.0", "--gpu", "cpu", "--verify")
    assert ran.status == 1
    assert ran.err.count("Candidate ") == 3
    assert not Path("ftenv.lock").exists()
    assert "no candidate trained" in ran.err
