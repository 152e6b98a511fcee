from ftenv.core.environment import Environment
from ftenv.core.target import Target
from ftenv.database.database import load_database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.system.smoke.scenarios import SCENARIOS


def test_a_rule_stands_against_each_scenario_that_a_stack_failed():
    known = load_database()
    failures = [(stack, name) for stack in known.stacks for run in stack.runs for name in run.failed]
    assert failures
    for stack, name in failures:
        environment = Environment(stack.packages, complete=True, features=known.features.expand(SCENARIOS[name]))
        assert evaluate(environment, Target(gpus=()), known).errors, (stack.id, name)
