"""How lock --verify goes from one candidate to the next, with a stand-in for the trial."""

from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from ftenv.commands.lock import verify
from ftenv.core.solving import UnbuildableError
from ftenv.system.solvers.uv_failures import FailedBuildError

TRACEBACK = 'File "site-packages/transformers/trainer.py"\nFile "site-packages/accelerate/state.py"\n'


class TrialThatOneReleaseFails:
    interpreter = None

    def install_lock(self, lock, folder, packages, *, base):
        self.fails = any(pin.requirement == "accelerate==1.16.0" for pin in lock.packages)

    def run_smoke(self, plan, *, scenarios):
        error = "RuntimeError: planted" if self.fails else None
        return SimpleNamespace(error=error, traceback=TRACEBACK, log="smoke.log", has_only_flaws=False)


@pytest.fixture(autouse=True)
def stand_in(monkeypatch, index):
    monkeypatch.setattr(verify, "Trial", lambda reporter: nullcontext(TrialThatOneReleaseFails()))
    monkeypatch.setattr(verify, "as_run", lambda *_: "a run")


def test_the_innermost_package_steps_back(ftenv):
    ran = ftenv("lock", "accelerate", "--gpu", "cpu", "--verify", "--json")
    assert ran.status == 0, ran.err
    (decision,) = (each for each in ran.json["decisions"] if each.get("rule") == "failed-smoke-train")
    assert decision["package"] == "accelerate"
    assert decision["instead_of"] == "1.16.0"
    assert ran.json["verification"]["level"] == "trained"
    assert ran.json["verification"]["trained_on"] == ["a run"]


def test_it_gives_up_when_nothing_may_move(ftenv):
    ran = ftenv("lock", "accelerate==1.16.0", "torch==2.16.0", "--gpu", "cpu", "--verify", "--json")
    assert ran.status == 1
    assert ran.json["error"] == (
        "no candidate trained, so nothing was written:\n"
        "  accelerate==1.16.0, torch==2.16.0: RuntimeError: planted (see smoke.log)"
    )
    assert not Path("ftenv.lock").exists()


def test_a_lock_with_a_flaw_is_not_written(ftenv, monkeypatch):
    def run_smoke(self, plan, *, scenarios):
        assert "sft-eos" in scenarios
        return SimpleNamespace(error="sft-eos: planted", has_only_flaws=True)

    monkeypatch.setattr(TrialThatOneReleaseFails, "run_smoke", run_smoke)
    ran = ftenv("lock", "accelerate", "--gpu", "cpu", "--verify")
    assert ran.status == 1
    assert ran.err.count("Candidate ") == 1
    assert "trains wrongly in some uses" in ran.err
    assert "sft-eos: planted" in ran.err
    assert not Path("ftenv.lock").exists()


def test_an_sdist_that_fails_to_build_gives_way_to_another_release(ftenv, monkeypatch):
    def install_lock(self, lock, folder, packages, *, base):
        self.fails = False
        for pin in lock.packages:
            if pin.requirement == "numpy==2.4.6":
                raise FailedBuildError("uv failed", UnbuildableError(pin, "  no compiler", ""))

    monkeypatch.setattr(TrialThatOneReleaseFails, "install_lock", install_lock)
    ran = ftenv("lock", "numpy", "--gpu", "cpu", "--verify", "--json")
    assert ran.status == 0, ran.err
    (decision,) = (each for each in ran.json["decisions"] if each.get("rule") == "failed-build")
    assert decision["version"] == "1.26.4"

    ran = ftenv("lock", "numpy==2.4.6", "--gpu", "cpu", "--verify")
    assert ran.status == 1
    assert "no compiler" in ran.err
