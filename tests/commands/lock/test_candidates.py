"""How lock --verify goes from one candidate to the next, with a stand-in for the trial."""

from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from ftenv.commands.lock import verify
from ftenv.core.solving import UnbuildableError
from ftenv.system.smoke.result import Scenario, SmokeResult
from ftenv.system.smoke.verdict import smoke_result
from ftenv.system.solvers.uv_failures import FailedBuildError

TRACEBACK = 'File "site-packages/transformers/trainer.py"\nFile "site-packages/accelerate/state.py"\n'
IMPORT_ONLY = """
evidence = [{ kind = "derived", source = "its wheel" }]
why_untrained = "it cannot"
imports = [{ modules = ["accelerate"] }]
"""


class TrialThatOneReleaseFails:
    interpreter = SimpleNamespace(python="3.11.7")

    def install_lock(self, lock, folder, packages, *, base):
        self.fails = any(pin.requirement == "accelerate==1.16.0" for pin in lock.packages)

    def run_smoke(self, plan, *, scenarios, launches):
        error = "RuntimeError: planted" if self.fails else None
        return SmokeResult(plan, 1, passed=("single",), error=error, traceback=TRACEBACK, log=Path("smoke.log"))


@pytest.fixture(autouse=True)
def stand_in(monkeypatch, index):
    monkeypatch.setattr(verify, "Trial", lambda reporter: nullcontext(TrialThatOneReleaseFails()))


def test_the_innermost_package_steps_back(ftenv):
    ran = ftenv("lock", "accelerate", "--gpu", "cpu", "--verify", "--json")
    assert ran.status == 0, ran.err
    (decision,) = (each for each in ran.json["decisions"] if each.get("rule") == "failed-smoke-train")
    assert decision["package"] == "accelerate"
    assert decision["instead_of"] == "1.16.0"
    assert ran.json["verification"]["level"] == "trained"
    (run,) = ran.json["verification"]["trained_on"]
    assert run.startswith("cpu-gloo x2, ")


def skip_in_trial(monkeypatch, *skipped):
    def run_smoke(self, plan, *, scenarios, launches):
        ended = [Scenario(name, "skipped" if name in skipped else "passed", "it cannot: here") for name in scenarios]
        return smoke_result(ended, plan, 1, None, has_peft=False)

    monkeypatch.setattr(TrialThatOneReleaseFails, "run_smoke", run_smoke)


@pytest.mark.lengthy
def test_a_lock_whose_framework_was_skipped_is_only_partly_trained(ftenv, monkeypatch):
    Path("mine/smoke").mkdir(parents=True)
    Path("mine/smoke/accelerate.toml").write_text(IMPORT_ONLY)
    skip_in_trial(monkeypatch, "framework:accelerate", "sft")
    words = ["lock", "accelerate", "--gpu", "cpu", "--matrices", "mine"]
    ran = ftenv(*words, "--verify")
    assert ran.status == 0, ran.err
    assert "Partly trained" in ran.out
    assert "framework:accelerate: it cannot: here" in ran.out

    verification = ftenv(*words, "--json").json["verification"]
    assert verification["level"] == "partly-trained"
    assert verification["untrained"] == {"framework:accelerate": "it cannot: here"}
    assert verification["trained_on"][0].endswith("without training framework:accelerate")


@pytest.mark.lengthy
def test_only_the_models_that_trained_count_as_trained(ftenv, monkeypatch):
    def verification(model_type, *flags):
        Path(model_type).mkdir(exist_ok=True)
        Path(model_type, "config.json").write_text(f'{{"model_type": "{model_type}"}}')
        ran = ftenv("lock", "transformers", "--gpu", "cpu", "--model", f"./{model_type}", "--json", *flags)
        assert ran.status == 0, ran.err
        return ran.json["verification"]

    skip_in_trial(monkeypatch, "model:vit")
    assert verification("vit", "--verify")["untrained"] == {"model:vit": "it cannot: here"}
    assert verification("llama")["untrained"] == {"model:llama": "it was added after the lock was verified"}
    assert verification("llama", "--verify")["level"] == "trained"


def test_it_gives_up_when_nothing_may_move(ftenv):
    ran = ftenv("lock", "accelerate==1.16.0", "torch==2.16.0", "--gpu", "cpu", "--verify", "--json")
    assert ran.status == 1
    assert ran.json["error"] == (
        "no candidate trained, so nothing was written:\n"
        "  accelerate==1.16.0, torch==2.16.0: RuntimeError: planted (see smoke.log)"
    )
    assert not Path("ftenv.lock").exists()


def test_a_lock_with_a_flaw_is_not_written(ftenv, monkeypatch):
    def run_smoke(self, plan, *, scenarios, launches):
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
