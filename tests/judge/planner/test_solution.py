"""Plans on the bundled database. No solver is asked."""

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from ftenv.core.requirements import Requirements
from ftenv.database.database import load_database
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.lessons import Lessons
from ftenv.judge.planner.solution import best_solution
from support.judge import target

STACK = ("transformers", "accelerate", "peft", "trl", "datasets", "bitsandbytes", "deepspeed")


def solution_for(*specs):
    where = target(gpu="A100", driver="580.65.06", python_version="3.11")
    wanted = Requirements(tuple(map(Requirement, specs)))
    return best_solution(Goal(wanted, frozenset(), where, load_database()), Lessons())


@pytest.mark.parametrize("minor", range(17))
def test_each_torch_gets_a_stack_that_passed_the_proofs_of_accumulation_and_the_last_label(minor):
    stack = solution_for(f"torch==2.{minor}.*", *STACK).stack
    assert stack
    assert {"accumulation", "accum-plain", "sft-eos"} <= set(stack.runs[-1].passed)


def test_a_lock_for_gpus_avoids_what_would_crash_its_smoke_train_on_a_cpu():
    assert solution_for("torch==2.6.0", "trl==1.15.0").versions["numpy"] < Version("2.4")
    assert solution_for("torch==2.6.0", "trl==1.16.0").versions["numpy"] >= Version("2.4")


def test_a_triton_that_imports_setuptools_gets_it():
    assert "setuptools" in solution_for("torch==2.6.0").additions
    assert "setuptools" not in solution_for("torch==2.10.0").versions
