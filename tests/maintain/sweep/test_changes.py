import datetime
import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftenv.database.sweeps import Boundary, SweptStack
from ftenv.maintain.sweep.changes import OutcomeChange, outcome_changes


def stack(number, passed="", **failed):
    day = datetime.date(2026, 1, 1) + datetime.timedelta(days=number)
    return SweptStack(f"tool=={number}", day, f"tool=={number}", passed, failed)


def described(stacks):
    return [(each.scenario, each.passing.release, each.failing.release) for each in outcome_changes(stacks)]


def test_a_fault_and_its_fix_are_two_changes_and_a_skip_is_looked_past():
    stacks = [stack(1, "ddp"), stack(2), stack(3, ddp="drift"), stack(4, ddp="drift"), stack(5, "ddp")]
    assert described(stacks) == [("ddp", "tool==1", "tool==3"), ("ddp", "tool==5", "tool==4")]


def test_scenarios_that_break_together_are_bisected_once_for_each_error():
    broken = stack(2, ddp="rank 0: off by 0.5", lora="rank 1: off by 0.25", sft="TypeError")
    assert [name for name, *_ in described([stack(1, "ddp lora sft"), broken])] == ["ddp", "sft"]


@pytest.mark.parametrize(
    ("passing", "failing", "error", "is_done"),
    [
        (1, 9, "off by 2", True),
        (4, 5, "off by 3", True),
        (4, 5, "TypeError", False),
        (6, 7, "off by 2", False),
        (7, 5, "off by 2", False),
    ],
)
def test_a_boundary_is_not_looked_for_again_between_other_stacks(passing, failing, error, is_done):
    boundary = Boundary("ddp", "tool==1", "tool==9", good="tool==4", bad="tool==5")
    change = OutcomeChange("ddp", stack(passing, "ddp"), stack(failing, ddp=error))
    assert change.is_bisected_by(boundary, [stack(1, "ddp"), stack(9, ddp="off by 2")]) == is_done


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["passed", "failed", "skipped"]), max_size=12))
def test_there_is_one_change_between_each_two_runs_of_like_outcomes(outcomes):
    stacks = []
    for number, outcome in enumerate(outcomes):
        failed = {"ddp": "drift"} if outcome == "failed" else {}
        stacks.append(stack(number, "ddp" if outcome == "passed" else "", **failed))
    random.Random(0).shuffle(stacks)
    runs = list(itertools.groupby(outcome for outcome in outcomes if outcome != "skipped"))

    changes = outcome_changes(stacks)

    assert len(changes) == max(len(runs) - 1, 0)
    for change in changes:
        assert change.passing.outcome("ddp") is True
        assert change.failing.outcome("ddp") is False
