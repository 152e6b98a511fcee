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
    request = LockRequest(["torch==2.2.2", "numpy", "left"], flags=A100, latest=True)
    origin, asked, target, *search, first_file, second_file = details_of(request)
    assert origin == "Requirements from the command line"
    assert asked == "Asking for left, numpy, torch==2.2.2"
    assert target.startswith("Target: 1 x A100, driver 580.65.06")

    question, answer, objection, next_question, next_answer = search
    assert question.startswith("Question 1: the default wheel of torch")
    assert answer == "Answer 1: torch 2.2.2 (3 packages in all)"
    assert objection.startswith("Objection torch-numpy2-unavailable: ")
    assert "It becomes the constraint numpy<2" in objection
    assert next_question.startswith("Question 2: ")
    assert "with numpy<2" in next_question
    assert next_answer.startswith("Answer 2: torch 2.2.2")

    assert first_file == "Wrote requirements.lock.txt"
    assert second_file == "Wrote ftenv.lock"


def test_a_refusal_reports_its_dead_end_and_the_searches_for_advice(index):
    reporter = Recording()
    with pytest.raises(NoSolutionError):
        lock(LockRequest(["transformers==4.46.2"], features=["fsdp"], flags=A100), reporter)
    told = "\n".join(reporter.details)
    assert "Objection transformers-fsdp-no-sync-inverted: " in told
    assert "No constraint clears it here." in told
    assert "Searching again with no limit on transformers" in told
    assert "Wrote" not in told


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
