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
    """The errors share one change, so their fixes cannot contradict one another. A warning's adds to it."""
    common, cleared = repair(report.errors, environment, target, database)
    scope = "the whole environment" if environment.complete else "the other versions given"

    def worded(finding: Finding) -> Finding:
        change = common if finding in cleared else None
        # A warning about a package that is not listed may not apply at all.
        listed = {*environment.packages, *(remedy.package for remedy in finding.remedies if remedy.install)}
        if finding.severity == "warning" and is_about_versions(finding) and listed.issuperset(finding.packages):
            change = smallest_change([finding], environment, target, database, common, _TRIES_FOR_A_WARNING)
        if change:
            verdict = install_command(change, environment)
        elif environment.complete and finding.severity == "error" and finding.remedies and is_about_versions(finding):
            verdict = "no versions were found that clear it and break nothing else; `ftenv lock` picks a whole stack."
        else:
            return finding
        general = finding.fix.partition(_CHECKED)[0].rstrip(".")
        return replace(finding, fix=f"{general}{_CHECKED}{scope}: {verdict}")

    return replace(report, findings=tuple(map(worded, report.findings)))


def install_command(change: Mapping[str, Version], environment: Environment) -> str:
    pins = " ".join(f"{name}=={version}" for name, version in sorted(change.items()))
    flags = [f"--reinstall-package {name}" for name in rebuilt(change, environment)]
    flags += {f"--torch-backend {variant}" for variant in map(variant_of, change.values()) if variant}
    return f"uv pip install {pins} {' '.join(flags)}" if flags else f"pip install {pins}"
