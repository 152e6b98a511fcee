"""Each step of a lock goes to the reporter as a detail, which --verbose shows."""

from dataclasses import replace
from pathlib import Path

import pytest

from ftenv.commands.lock.command import lock
from ftenv.commands.lock.request import LockRequest
from ftenv.core.errors import NoSolutionError
from ftenv.core.reporter import Reporter
from ftenv.core.target_flags import TargetFlags

A100 = TargetFlags(gpu="A100", driver="580.65.06", python_version="3.11")


class Recording(Reporter):
    def __init__(self):
        self.details = []

    def detail(self, text):
        self.details.append(text)


def details_of(request):
    reporter = Recording()
    lock(request, reporter)
    return reporter.details


def test_each_step_is_reported_in_order(index):
    request = LockRequest(["transformers<4.50", "left"], flags=A100)
    origin, asked, target, *dialogue, first_file, second_file = details_of(request)
    assert origin == "Requirements from the command line"
    assert asked == "Asking for left, transformers<4.50, accelerate, torch"
    assert target.startswith("Target: 1 x A100, driver 580.65.06")

    plan, question, answer, *_ = dialogue
    assert plan.startswith("Plan: torch ")
    assert question == "Question 1 to the solver"
    assert answer.startswith("Answer 1: torch ")
    assert answer.endswith("(5 packages in all)")

    assert first_file == "Wrote requirements.lock.txt"
    assert second_file == "Wrote ftenv.lock"


def test_what_an_answer_teaches_is_reported_before_the_next_plan(index):
    details = details_of(LockRequest(["torch<2.10"], flags=A100))
    learned = details.index("Learned: the index does not have torch 2.9.0 to 2.9.1")
    assert details[learned + 1].startswith("Plan: torch ")


def test_a_refusal_reports_the_planning_for_its_advice(index):
    reporter = Recording()
    with pytest.raises(NoSolutionError):
        lock(LockRequest(["transformers==4.46.2"], features=["fsdp"], flags=A100), reporter)
    again = reporter.details.index("Planning again without the limits on transformers")
    assert "transformers 4.46.3" in reporter.details[again + 1]
    assert not [detail for detail in reporter.details if detail.startswith("Wrote")]


def test_a_conflict_is_reported_as_the_solvers_answer(index):
    reporter = Recording()
    with pytest.raises(NoSolutionError):
        lock(LockRequest(["nonesuch"], flags=A100), reporter)
    assert any(detail.startswith("Answer 1: no solution. ") for detail in reporter.details)


def test_a_check_reports_the_origin_and_the_target(index):
    request = LockRequest(["left"], flags=A100)
    details_of(request)
    origin, target = details_of(replace(request, specs=(), check=True))
    assert origin == "Requirements from ftenv.lock"
    assert target.startswith("Target: 1 x A100")


def test_no_detail_holds_a_login(index):
    private = f"{index.url}/private".replace("//", "//me:s3cret@")
    Path("r.txt").write_text(f"left @ {private}/left/left-1.0-py3-none-any.whl")
    told = "\n".join(details_of(LockRequest(["r.txt"], flags=A100)))
    assert "left-1.0-py3-none-any.whl" in told
    assert "s3cret" not in told
