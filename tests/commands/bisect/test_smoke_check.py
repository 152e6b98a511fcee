"""How the smoke train's results become verdicts. test_drift.py has the same with real torch."""

from types import SimpleNamespace

import pytest

from ftenv.commands.bisect.check import WrongEndError
from ftenv.commands.bisect.smoke_check import SmokeCheck
from ftenv.core.errors import FtenvError
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.result import Scenario
from ftenv.system.smoke.verdict import smoke_result

PLAN = SmokePlan("cpu", 2)
DRIFT = "ProofError: the ranks differ by 0.25"


class Stack:
    """It fails the scenarios that it is given an error for, and skips those with an empty one."""

    interpreter = SimpleNamespace(packages=["torch", "transformers", "accelerate"])

    def __init__(self, **errors):
        self.errors = errors
        self.asked = ()

    def run_smoke(self, plan, *, scenarios, **_):
        self.asked = scenarios
        outcomes = {name: "failed" if error else "skipped" for name, error in self.errors.items()}
        ended = [Scenario(name, outcomes.get(name, "passed"), self.errors.get(name, "")) for name in scenarios]
        return smoke_result(ended, plan, 1, None, has_peft=False)


def checked(good, bad):
    check = SmokeCheck(PLAN, ["single", "ddp", "lora", "sft"], {}, 60)
    return check, check.check_ends(lambda end: check.run(good if end == "good" else bad))


def test_the_search_follows_the_first_scenario_that_only_the_bad_end_fails():
    check, notes = checked(Stack(single="KeyError: 1"), Stack(single="KeyError: 1", ddp=DRIFT, sft=DRIFT))
    assert "broke too: sft" in notes[0]
    assert "neither end: single" in notes[1]

    between = Stack(single="KeyError: 1")
    assert check.run(between).verdict == "good"
    assert between.asked == ("ddp",)
    assert check.run(Stack(ddp=DRIFT.replace("0.25", "3e-05"))).verdict == "bad"
    assert check.run(Stack(ddp="ImportError: no such name")).verdict == "skip"
    assert check.run(Stack(ddp="")).verdict == "skip"


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        (Stack(), Stack(), "the bad end passes"),
        (Stack(ddp=DRIFT), Stack(ddp=DRIFT), "the good end fails"),
        (Stack(ddp=""), Stack(ddp=DRIFT), "the good end cannot be tried"),
    ],
)
def test_the_ends_must_differ_in_some_scenario(good, bad, message):
    with pytest.raises(WrongEndError, match=message):
        checked(good, bad)


def test_a_scenario_in_which_the_time_for_all_ran_out_is_not_followed():
    with pytest.raises(FtenvError, match="say --scenario lora"):
        checked(Stack(), Stack(lora="no result within 60 s: no rank is behind the others"))
