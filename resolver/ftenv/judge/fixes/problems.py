"""Which findings a change of versions is to clear, and which it must not cause."""

from collections.abc import Iterable

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, Report
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.evaluator.requirements import is_declared


def is_about_versions(finding: Finding) -> bool:
    """Return whether other versions may clear the finding. That includes a wheel that does not suit the machine."""
    if finding.category not in ("version", "hardware"):
        return False
    return bool(finding.remedies) or finding.packages == ("torch",)


def faults(findings: Iterable[Finding]) -> list[Finding]:
    """Return what one fix is to clear: the errors, and then what the code and the training stack may lack."""
    candidates = [finding for finding in findings if is_about_versions(finding)]
    errors = [finding for finding in candidates if finding.severity == "error"]
    warnings = [finding for finding in candidates if finding.severity == "warning"]
    return errors + [finding for finding in warnings if is_a_misfit(finding) or is_declared(finding)]


def is_a_misfit(finding: Finding) -> bool:
    """Return whether the finding is that a release lacks what the user's code or model uses."""
    return finding.id.startswith("code-") and any(not remedy.install for remedy in finding.remedies)


def evaluate_versions(environment: Environment, target: Target, database: Database) -> Report:
    """Evaluate without the checks of a run. Their findings have no remedies, so they would only block a fix."""
    return evaluate(environment, target, database, run_checks=False)


def new_problems(before: Report, after: Report) -> list[Finding]:
    """Return the errors, and the unmet requirements, that only `after` has."""
    old_errors = {finding.id for finding in before.errors}
    old_findings = {finding.id for finding in before.findings}
    problems = [finding for finding in after.errors if finding.id not in old_errors]
    return problems + [each for each in after.findings if is_declared(each) and each.id not in old_findings]
