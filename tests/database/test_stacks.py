from ftenv.core.environment import Environment
from ftenv.core.target import Target
from ftenv.database.database import load_database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.system.smoke.scenarios import SCENARIOS


def test_a_rule_stands_against_each_scenario_that_a_stack_failed():
    database = load_database()
    failures = []
    for stack in database.stacks:
        for run in stack.runs:
            failures += [(stack, scenario) for scenario in run.failed]
    assert failures
    for stack, scenario in failures:
        features = database.features.expand(SCENARIOS[scenario])
        environment = Environment(stack.packages, complete=True, features=features)
        assert evaluate(environment, Target(gpus=()), database).errors, (stack.id, scenario)
