"""Why the scenarios that failed did."""

from dataclasses import replace

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.judge.diagnosis.verdict import explain_text
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.system.smoke.result import SmokeResult
from ftenv.system.smoke.scenarios import SCENARIOS


def failure_causes(
    result: SmokeResult, environment: Environment, target: Target, database: Database
) -> tuple[Finding, ...]:
    """What `explain` makes of each failure, then what the database has against its features.

    Wrong training raises nothing of its own, so only the latter can name its cause.
    """
    found: dict[str, Finding] = {}
    for scenario in result.failed:
        uses = SCENARIOS[scenario.name]
        is_plain = result.plan.world > 1 and not any(name.startswith(("fsdp", "zero", "data")) for name in uses)
        tried = replace(environment, features=database.features.expand([*uses, *["ddp"] * is_plain]))
        logs = sorted(result.log.parent.glob(f"{scenario.name}.*.log")) if result.log else []
        text = scenario.traceback or "\n".join(log.read_text(errors="replace") for log in logs)
        for finding in (
            *explain_text(text, tried, target, database).findings,
            *evaluate(tried, target, database).errors,
        ):
            found.setdefault(finding.id, finding)
    return tuple(found.values())
