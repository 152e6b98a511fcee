"""Why the scenarios that failed did."""

from dataclasses import replace

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.judge.diagnosis.verdict import explain_text
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.system.smoke.result import Scenario, SmokeResult
from ftenv.system.smoke.scenarios import SCENARIOS


def failure_causes(
    result: SmokeResult, environment: Environment, target: Target, database: Database
) -> tuple[Finding, ...]:
    """Return what `explain` makes of each failure, then what the database has against the scenario's features.

    Wrong training raises nothing of its own, so only the latter can name its cause.
    """
    found: dict[str, Finding] = {}
    for scenario in result.failed:
        tried = replace(environment, features=database.features.expand(_features(scenario, result)))
        explained = explain_text(_failure_text(scenario, result), tried, target, database)
        judged = evaluate(tried, target, database)
        for finding in (*explained.findings, *judged.errors):
            found.setdefault(finding.id, finding)
    return tuple(found.values())


def _features(scenario: Scenario, result: SmokeResult) -> tuple[str, ...]:
    """On several ranks, a scenario with no strategy of its own trains with DDP."""
    features = SCENARIOS[scenario.name]
    has_strategy = any(name.startswith(("fsdp", "zero", "dataparallel")) for name in features)
    if result.plan.world > 1 and not has_strategy:
        return (*features, "ddp")
    return features


def _failure_text(scenario: Scenario, result: SmokeResult) -> str:
    if scenario.traceback or result.log is None:
        return scenario.traceback
    logs = sorted(result.log.parent.glob(f"{scenario.name}.*.log"))
    return "\n".join(log.read_text(errors="replace") for log in logs)
