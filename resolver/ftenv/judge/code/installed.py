"""An installed package's own source, against the installed releases."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from packaging.version import Version

from ftenv.core.code import CodeContract, Misfit
from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, Remedy, Severity, derived
from ftenv.core.installed_code import InstalledCode
from ftenv.core.versions import nearest, public, specifier_for
from ftenv.judge.code.spans import describe_need

_ID_PREFIX = "installed-"
_MOST_LINES_SHOWN = 3
Broken = Sequence[tuple[CodeContract, Misfit]]


def installed_findings(code: InstalledCode, environment: Environment) -> Iterator[Finding]:
    """Yield a finding for each package of the stack that lacks something which this one uses.

    What its import gets to is an error, unless it only came with another package, which may never import it.
    """
    is_chosen = environment.installation is None or code.package not in environment.installation.brought
    for broken in misfits_by_package(code, environment).values():
        first, _ = broken[0]
        severity: Severity = "error" if first.is_sure and is_chosen else "info"
        yield misfit_finding(code, broken, environment, severity)


def misfits_by_package(code: InstalledCode, environment: Environment) -> dict[str, Broken]:
    """Return the lines that do not fit, by the package that lacks their names. The sure ones come first."""
    releases = _exact_releases(environment)
    broken = defaultdict(list)
    for contract in sorted(code.needs.contracts, key=lambda contract: not contract.is_sure):
        if misfit := contract.misfit_with(releases):
            broken[misfit.package].append((contract, misfit))
    return dict(broken)


def misfit_finding(code: InstalledCode, broken: Broken, environment: Environment, severity: Severity) -> Finding:
    """Return the finding for one package's `broken` lines, which is about the first of them."""
    first, misfit = broken[0]
    provider = misfit.package
    user = f"{code.package} {environment.packages.get(code.package) or ''}".strip()
    installed = f"{provider} {environment.packages[provider]}"
    title = f"{user} does not fit {installed}: {first}"
    if first.is_sure:
        title = f"{user} cannot be imported with {installed}: {first}"
    elif severity == "info":
        title = f"a part of {user} that may never run does not fit {installed}: {first}"

    cause = "; ".join(describe_need(contract, each, code.needs) for contract, each in broken[:_MOST_LINES_SHOWN])
    if len(broken) > _MOST_LINES_SHOWN:
        cause += f"; and {len(broken) - _MOST_LINES_SHOWN} more"

    other_fix = f"move {code.package} to a release that was made for {installed}"
    fix = other_fix
    remedies = []
    releases = _exact_releases(environment)
    choices = [code.needs.contracts]
    if severity != "info":
        choices += _most_needed(code, first)
    if fitting := _fitting(code, provider, choices, releases):
        remedies.append(Remedy(provider, specifier_for(fitting, code.needs.known_releases[provider])))
        fix = f"use {provider} {nearest(releases[provider], fitting)}; or {other_fix}"
    if severity == "info":
        fix = f"if your run gets there, {fix}"
    return Finding(
        id=f"{_ID_PREFIX}{code.package}-{provider}",
        severity=severity,
        category="version",
        title=title,
        cause=f"{cause}.",
        fix=f"{fix[0].upper()}{fix[1:]}.",
        packages=(provider, code.package),
        evidence=(derived(f"the installed source of {user}, and the names in the wheels of {provider}"),),
        remedies=tuple(remedies),
        other_fix=other_fix,
    )


def is_of_installed_source(finding: Finding) -> bool:
    return finding.id.startswith(_ID_PREFIX)


def _most_needed(code: InstalledCode, line: CodeContract) -> list[tuple[CodeContract, ...]]:
    """Return what the package's import gets to, with the rest of the line's file; and with that line alone."""
    sure = tuple(each for each in code.needs.contracts if each.is_sure)
    beside = [each for each in code.needs.contracts if each.place and line.place and each.place.file == line.place.file]
    return [(*sure, *beside), (*sure, line)]


def _fitting(
    code: InstalledCode, provider: str, choices: Sequence[Sequence[CodeContract]], releases: Mapping[str, Version]
) -> list[Version]:
    """Return the provider's releases that fit all of the first choice of uses that any release fits."""
    for contracts in choices:
        misfits = [misfit for contract in contracts for misfit in contract.misfits if provider in misfit.releases]
        fitting = []
        for release in code.needs.known_releases[provider]:
            tried = {**releases, provider: release}
            if not any(misfit.holds_for(tried) for misfit in misfits):
                fitting.append(release)
        if fitting:
            return fitting
    return []


def _exact_releases(environment: Environment) -> dict[str, Version]:
    """Return the versions of what came from an index. A checkout need not have the names of its release."""
    origins = environment.installation.origins if environment.installation else {}
    return {name: public(each) for name, each in environment.packages.items() if each and name not in origins}
