"""Putting checked changes into findings' fixes."""

from collections.abc import Mapping
from dataclasses import replace

from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, Report
from ftenv.core.target import Target
from ftenv.core.versions import variant_of
from ftenv.database.database import Database
from ftenv.judge.fixes.moves import rebuilt
from ftenv.judge.fixes.search import is_about_versions, repair, smallest_change

_TRIES_FOR_A_WARNING = 20
_CHECKED = ". Checked against "


def with_checked_fixes(report: Report, environment: Environment, target: Target, database: Database) -> Report:
    """Return the report, with a command that was checked added to each fix that has one.

    The errors share one change, so their fixes cannot contradict one another. A warning's change adds to it.
    """
    shared_change, cleared = repair(report.errors, environment, target, database)
    findings = []
    for finding in report.findings:
        change = shared_change if finding in cleared else None
        if _is_fixable_warning(finding, environment):
            change = smallest_change(
                [finding], environment, target, database, start=shared_change, tries=_TRIES_FOR_A_WARNING
            )
        findings.append(_with_change(finding, change, environment))
    return replace(report, findings=tuple(findings))


def install_command(change: Mapping[str, Version], environment: Environment) -> str:
    """Return the command that makes the change. It is pip's, unless it needs a flag that only uv has."""
    pins = " ".join(f"{name}=={version}" for name, version in sorted(change.items()))
    flags = [f"--reinstall-package {name}" for name in rebuilt(change, environment)]
    variants = {variant_of(version) for version in change.values()}
    flags += sorted(f"--torch-backend {variant}" for variant in variants if variant)
    if not flags:
        return f"pip install {pins}"
    return f"uv pip install {pins} {' '.join(flags)}"


def _is_fixable_warning(finding: Finding, environment: Environment) -> bool:
    if finding.severity != "warning" or not is_about_versions(finding):
        return False
    # A warning about a package that is not listed may not apply at all.
    to_install = {remedy.package for remedy in finding.remedies if remedy.install}
    return all(name in environment.packages or name in to_install for name in finding.packages)


def _with_change(finding: Finding, change: Mapping[str, Version] | None, environment: Environment) -> Finding:
    was_searched_for = finding.severity == "error" and bool(finding.remedies) and is_about_versions(finding)
    if change:
        outcome = install_command(change, environment)
    elif environment.complete and was_searched_for:
        outcome = "no versions were found that clear it and break nothing else; `ftenv lock` picks a whole stack."
    else:
        return finding
    general_fix = finding.fix.partition(_CHECKED)[0].rstrip(".")
    scope = "the whole environment" if environment.complete else "the other versions given"
    return replace(finding, fix=f"{general_fix}{_CHECKED}{scope}: {outcome}")
