"""Which rules and contracts account for what the sweep saw."""

import re
from collections.abc import Mapping

from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.database.scenarios import scenario_packages, scenario_uses
from ftenv.database.sweeps import Boundary, SweptStack
from ftenv.judge.evaluator.evaluate import evaluate

_EXCEPTION = re.compile(r"(?<!Proof)(Error|Exception)\b")


def known_causes(scenario: str, message: str, versions: Mapping[str, Version], database: Database) -> list[str]:
    """Return the ids of the findings that say that these versions fail the scenario on a CPU.

    A warning counts only if it is about what the scenario tries, and has the effect that the message shows.
    """
    effect = "crash" if _EXCEPTION.search(message) else "wrong-result"
    own_features = database.features.expand(scenario_uses(scenario).features)
    in_use = own_features or database.features.expand(["ddp"])
    report = evaluate(Environment(versions, features=in_use), Target(gpus=()), database)
    own_packages = scenario_packages(scenario, database.features)
    rules = {rule.id: rule for rule in database.rules}

    def is_about_the_scenario(warning: Finding) -> bool:
        rule = rules.get(warning.id)
        if rule is None or rule.effect != effect or not in_use.issuperset(rule.when.features):
            return False
        return not own_features.isdisjoint(rule.when.features) or not own_packages.isdisjoint(rule.when.packages)

    findings = [*report.errors, *filter(is_about_the_scenario, report.warnings)]
    return list(dict.fromkeys(finding.id for finding in findings))


def causes_at(boundary: Boundary, failing: SweptStack, database: Database) -> list[str]:
    """Return the ids of the findings that the bad side of the boundary has, and the good side has not."""
    good, bad = boundary.sides(failing)
    message = failing.failed[boundary.scenario]
    on_the_good_side = known_causes(boundary.scenario, message, good, database)
    on_the_bad_side = known_causes(boundary.scenario, message, bad, database)
    return [name for name in on_the_bad_side if name not in on_the_good_side]
