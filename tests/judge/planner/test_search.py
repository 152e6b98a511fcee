"""Whatever is asked, the search ends, and its answer keeps the pins and breaks no rule. Real uv, tiny wheels."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

from ftenv.core.errors import NoSolutionError
from ftenv.core.indexes import Indexes
from ftenv.core.reporter import Reporter
from ftenv.core.requirements import Requirements
from ftenv.database.database import load_database
from ftenv.judge.planner import questions
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.questions import MAX_SOLVES
from ftenv.judge.planner.relax import relax
from ftenv.judge.planner.search import Search
from ftenv.system.solvers.uv import Uv
from support.judge import judge, target
from support.servers import serve
from support.wheels import RELEASES, build_all


@st.composite
def specs(draw):
    name = draw(st.sampled_from(["torch", "transformers", "accelerate", "peft", "bitsandbytes", "numpy"]))
    operator = draw(st.sampled_from(["==", "<=", ">="]))
    version = draw(st.sampled_from(list(RELEASES[name])))
    return f"{name}{operator}{version}"


requests = (
    st.lists(specs(), min_size=1, max_size=4),
    st.sets(st.sampled_from(["fsdp", "zero3", "qlora", "grad-accum"])),
    st.sampled_from([("V100", "580"), ("A100", "535"), ("H100", "580")]),
    st.booleans(),
)
SLOW_IS_FINE = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]


class Counting:
    def __init__(self, solver):
        self.solver = solver
        self.solves = 0

    def solve(self, problem):
        self.solves += 1
        return self.solver.solve(problem)


def goal_for(asked, features, machine, latest):
    database = load_database()
    where = target(gpu=machine[0], driver=machine[1], python_version="3.11")
    wanted = Requirements(tuple(map(Requirement, asked)))
    return Goal(wanted, database.features.expand(features), where, database, latest=latest)


def search(goal, url):
    solver = Counting(Uv(goal.target, Indexes(index_url=f"{url}/simple"), goal.database.packages))
    try:
        return Search(goal, solver, lambda: f"{url}/whl", Reporter()).run()
    except NoSolutionError as refusal:
        return refusal
    finally:
        assert solver.solves <= MAX_SOLVES


def assert_right(result, goal, machine):
    assert all(result.version(spec.name) in spec.specifier for spec in goal.wanted.requirements)
    pins = " ".join(pin.requirement for pin in result.pins)
    flags = {"gpu": machine[0], "driver": machine[1], "python_version": "3.11"}
    assert judge(pins, complete=True, features=goal.features, **flags).errors == ()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """PyTorch's index has a page for every build here, with nothing on it."""
    root = tmp_path_factory.mktemp("search")
    build_all(root / "simple", RELEASES)
    for build in load_database().torch:
        (root / "whl" / build.variant / "torch").mkdir(parents=True, exist_ok=True)
    with serve(root) as server:
        yield server.url


@settings(max_examples=15, suppress_health_check=SLOW_IS_FINE)
@given(*requests)
def test_an_answer_is_right_and_a_refusal_has_a_reason(url, asked, features, machine, latest):
    goal = goal_for(asked, features, machine, latest)
    result = search(goal, url)
    if isinstance(result, NoSolutionError):
        assert result.findings or "contradict" in str(result) or "Because" in str(result)
    else:
        assert_right(result, goal, machine)


@pytest.mark.slow
@settings(max_examples=100, suppress_health_check=SLOW_IS_FINE)
@given(*requests)
def test_a_relaxed_answer_is_right_and_changes_no_more_than_it_must(url, asked, features, machine, latest):
    def strictly(goal):
        result = search(goal, url)
        if isinstance(result, NoSolutionError):
            raise result
        return result

    goal = goal_for(asked, features, machine, latest)
    result = search(goal, url)
    if not isinstance(result, NoSolutionError):
        assert_right(result, goal, machine)
    elif way := relax(goal, result, strictly, Reporter()):
        assert_right(way.result, way.goal, machine)
        broken = {spec.name for spec in goal.wanted.requirements if way.result.version(spec.name) not in spec.specifier}
        assert broken == way.changes.keys()


def test_the_search_stops_at_its_bound(url, monkeypatch):
    monkeypatch.setattr(questions, "MAX_SOLVES", 1)
    refusal = search(goal_for(["torch==2.2.2", "numpy"], (), ("A100", "535"), latest=True), url)
    assert "in 1 tries" in str(refusal)
