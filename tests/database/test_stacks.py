import datetime

import pytest
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.target import Target
from ftenv.database.database import load_database
from ftenv.database.scenarios import SCENARIOS
from ftenv.database.stacks import SmokeRun, Stack, failed_and_needed, fails_with, trained_packages
from ftenv.judge.evaluator.evaluate import evaluate

CORE = ("torch", "transformers", "accelerate")


def stack_that_failed(*failures_of_each_run):
    day = datetime.date(2026, 1, 1)
    runs = [SmokeRun(day, "cpu-gloo x2", "3.11", "x86_64", ("ddp",), failed=each) for each in failures_of_each_run]
    return Stack("mine", tuple(runs), {})


def test_a_rule_stands_against_each_scenario_that_a_stack_failed():
    database = load_database()
    failures = []
    for stack in database.stacks:
        for run in stack.runs:
            failures += [(stack, scenario) for scenario in run.failed]
    assert failures
    for stack, scenario in failures:
        features = database.features.expand(SCENARIOS[scenario].features)
        environment = Environment(stack.packages, complete=True, features=features)
        report = evaluate(environment, Target(gpus=()), database)
        against = report.errors
        if scenario in ("accum-plain", "sft-eos"):
            against += tuple(finding for finding in report.warnings if finding.effect == "wrong-result")
        assert against, (stack.id, scenario)


@pytest.mark.parametrize(
    ("scenario", "packages", "is_needed"),
    [
        ("resume", (), True),
        ("accum-plain", (), True),
        ("fsdp1", (), True),
        ("of-a-later-release", (), True),
        ("zero2", ("trl", "peft"), False),
        ("zero2", ("deepspeed",), True),
        ("sft", ("peft",), False),
        ("sft-eos", (), False),
        ("sft-eos", ("trl",), True),
        ("fsdp-qlora", ("peft",), False),
        ("fsdp-qlora", ("bitsandbytes",), False),
        ("fsdp-qlora", ("peft", "bitsandbytes"), True),
    ],
)
def test_only_a_missing_package_rules_a_failure_out(scenario, packages, is_needed):
    needed = failed_and_needed(stack_that_failed((scenario,)), load_database().features, {*CORE, *packages})
    assert needed == ((scenario,) if is_needed else ())


def test_the_failures_of_every_run_count_once():
    stack = stack_that_failed(("resume", "zero3"), (), ("resume", "fsdp1"))
    assert failed_and_needed(stack, load_database().features, CORE) == ("resume", "fsdp1")


def test_the_scenarios_name_real_features():
    named = {feature for uses in SCENARIOS.values() for feature in uses.features}
    assert named <= set(load_database().features.features)


@pytest.mark.parametrize(
    ("passed", "failed", "spoken_for"),
    [
        ("single ddp lora sft zero2", "", "torch accelerate numpy peft trl deepspeed"),
        ("single ddp lora sft", "sft-eos fsdp1", "torch accelerate numpy peft"),
        ("single lora sft zero2", "ddp", ""),
        ("sft", "", ""),
    ],
)
def test_a_stack_speaks_only_for_the_packages_whose_scenarios_passed(passed, failed, spoken_for):
    day = datetime.date(2026, 1, 1)
    run = SmokeRun(day, "cpu-gloo x2", "3.11", "x86_64", tuple(passed.split()), failed=tuple(failed.split()))
    packages = dict.fromkeys(["torch", "accelerate", "numpy", "peft", "trl", "deepspeed"], Version("1"))
    assert trained_packages(Stack("mine", (run,), packages), load_database().features) == set(spoken_for.split())


def test_a_failure_counts_only_for_the_features_that_its_scenario_tries():
    stack = stack_that_failed(("zero2", "sft"))
    assert fails_with(stack, {"zero2", "deepspeed", "bf16"})
    assert not fails_with(stack, {"zero3", "deepspeed"})
    assert not fails_with(stack, set())
