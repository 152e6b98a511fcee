"""Old code gets the releases of its own time. These plans are made offline, from the bundled database."""

from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import Version

from ftenv.core.pin import Pin
from ftenv.core.requirements import Requirements
from ftenv.database.database import load_database
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.lessons import Lessons
from ftenv.judge.planner.solution import best_solution
from support.code import needs
from support.judge import target

OLD_TRL = "import trl, peft\ntrl.SFTTrainer(dataset_text_field='text')"


def goal_for(script, *specs):
    where = target(gpu="A100", driver="580.65.06", python_version="3.11")
    wanted = Requirements(tuple(map(Requirement, specs)))
    return Goal(wanted, frozenset(), where, load_database(), code=needs(script))


def plan(goal):
    return best_solution(goal, Lessons()).versions


def test_an_old_trl_gets_no_new_major_version_beneath_it():
    versions = plan(goal_for(OLD_TRL))
    assert versions["trl"] < Version("0.13")
    assert Version("4.45") <= versions["transformers"] < Version("4.52")
    assert versions["datasets"].major == 3


def test_a_pin_dates_the_code_too():
    versions = plan(goal_for("import trl", "trl==0.8.6"))
    assert versions["transformers"] < Version("4.52")


def test_a_newer_need_moves_the_time_on():
    versions = plan(goal_for(OLD_TRL + "\nfrom transformers import Qwen3Config"))
    assert versions["transformers"] >= Version("4.51")
    assert versions["trl"] < Version("0.13")


def test_gemma_3_on_an_old_torch_gets_a_transformers_that_can_mask_for_it():
    loads = "import transformers as t\nt.AutoModel.from_pretrained('google/gemma-3-4b-it')"
    assert Version("4.50") <= plan(goal_for(loads, "torch==2.5.1"))["transformers"] < Version("4.53")
    assert plan(goal_for(loads))["transformers"].major == 5


def test_an_existing_pin_comes_first():
    goal = replace(goal_for(OLD_TRL), kept=(Pin("datasets", Version("5.2.0")),))
    assert plan(goal)["datasets"] == Version("5.2.0")


def test_code_that_fits_the_newest_changes_nothing():
    goal = goal_for("import trl, peft\ntrl.SFTConfig(learning_rate=1)", "trl", "peft", "transformers")
    assert plan(goal) == plan(replace(goal, code=None))
