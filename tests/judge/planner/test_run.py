"""The planner acts on what a run's files reveal. Real uv, tiny wheels."""

from dataclasses import replace

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from ftenv.core.errors import NoSolutionError
from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.reporter import Reporter
from ftenv.core.requirements import Requirements
from ftenv.database.database import load_database
from ftenv.judge.planner.dialogue import Dialogue
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.planner import Planner
from ftenv.system.solvers.uv import Uv
from support.judge import target
from support.runs import plan, trainer

FSDP = "distributed_type: FSDP\nnum_processes: 1\n"
ZERO3 = {"zero_optimization": {"stage": 3}, "train_micro_batch_size_per_gpu": 1}


def goal_for(*specs, run=None, features=(), gpu="A100"):
    database = load_database()
    where = target(gpu=gpu, driver="580.65.06", python_version="3.11")
    wanted = Requirements(tuple(map(Requirement, specs)))
    return Goal(wanted, database.features.expand(features), where, database, run=run)


@pytest.fixture
def resolve(index):
    def run(goal):
        uv = Uv(goal.target, Indexes(), goal.database.packages)
        dialogue = Dialogue(uv, uv, lambda: f"{index.url}/whl", Reporter(), trusts_the_database=False)
        planner = Planner(dialogue, advises=False)
        return planner.resolve(goal, may_relax=False)

    return run


def versions(resolution):
    return {pin.name: str(pin.version) for pin in resolution.pins}


def test_a_release_that_is_forbidden_for_a_revealed_feature_is_avoided(resolve):
    goal = replace(goal_for("transformers>=4.46,<=4.46.2"), kept=(Pin("transformers", Version("4.46.2")),))
    assert versions(resolve(goal))["transformers"] == "4.46.2"

    resolution = resolve(replace(goal, run=plan(launch=FSDP)))
    assert versions(resolution)["transformers"] == "4.46.1"
    assert "transformers-fsdp-no-sync-inverted" in [decision.rule for decision in resolution.decisions]
    assert resolution.report.errors == ()


def test_a_pin_on_that_release_is_refused(resolve):
    with pytest.raises(NoSolutionError) as refusal:
        resolve(goal_for("transformers==4.46.2", run=plan(launch=FSDP)))
    assert [finding.id for finding in refusal.value.findings] == ["transformers-fsdp-no-sync-inverted"]


def test_a_revealed_feature_adds_its_packages_as_a_named_one_does(resolve):
    revealed = resolve(goal_for("transformers", run=plan(deepspeed=ZERO3)))
    named = resolve(goal_for("transformers", features=["zero3"]))
    assert "deepspeed" in versions(revealed)
    assert revealed.pins == named.pins
    assert revealed.decisions == named.decisions


def test_a_fault_of_the_runs_own_files_is_reported_and_changes_no_version(resolve):
    faulty = resolve(goal_for("transformers", run=plan(trainer("bf16=True, fp16=True"))))
    assert [error.id for error in faulty.report.errors] == ["run-two-precisions"]
    assert faulty.pins == resolve(goal_for("transformers")).pins


def test_such_a_fault_does_not_stop_the_planner_from_clearing_other_errors(resolve):
    run = plan(trainer("bf16=True, fp16=True"))
    resolution = resolve(goal_for("torch==2.2.2", "numpy", run=run))
    assert versions(resolution)["numpy"] == "1.26.4"
    assert [error.id for error in resolution.report.errors] == ["run-two-precisions"]


def test_an_error_with_no_remedy_that_is_not_the_runs_still_refuses(resolve):
    with pytest.raises(NoSolutionError) as refusal:
        resolve(goal_for("transformers", features=["flash-attn"], gpu="V100", run=plan(launch=FSDP)))
    assert [finding.id for finding in refusal.value.findings] == ["flash-attn-needs-ampere"]
