"""Is the installation whole: one copy of each package, and all that each declares?"""

from collections.abc import Iterable

from packaging.requirements import Requirement
from packaging.version import Version

from ftenv.core.finding import Finding, Remedy, derived
from ftenv.core.versions import release_of, spelled
from ftenv.judge.evaluator.subject import Results, Subject

_PREFIX = "requirement-"


def check_requirements(subject: Subject) -> Results:
    packages = subject.environment.packages
    unmet = [
        (user, requirement)
        for user, requirements in subject.requirements.items()
        for requirement in requirements
        if requirement.name not in packages or not _admits(requirement, packages[requirement.name])
    ]
    stack = needed_by(subject.database.covered, subject) if unmet else set()
    for user, requirement in unmet:
        name, found = requirement.name, subject.version(requirement.name)
        wanted, who = f"{name}{spelled(requirement.specifier)}", f"{user} {subject.version(user) or ''}".strip()
        yield Finding(
            f"{_PREFIX}{user}-{name}",
            "warning" if user in stack else "info",
            "version",
            f"{who} requires {wanted}, and {found or 'none'} is installed",
            "An installer looks only at the packages that it is asked for, so a later install can undo an earlier one.",
            f"Install {wanted}, or {'change' if user in stack else 'uninstall'} {user}.",
            (name, user),
            (derived(f"the metadata of {who}"),),
            (Remedy(name, requirement.specifier, install=found is None),),
        )


def check_duplicates(subject: Subject) -> Results:
    installation = subject.environment.installation
    for name, (first, *hidden) in installation.duplicates.items() if installation else ():
        if name not in subject.database.covered:
            continue
        if all(copy.folder == first.folder for copy in hidden):
            title = f"{name} is installed as both {' and '.join(sorted(copy.version for copy in (first, *hidden)))}"
            cause = (
                f"{first.folder} has the metadata of each, after an install that was cut short or made by two "
                "tools. Its files may be of either, and version checks may read the wrong one."
            )
            fix = f"Repeat `pip uninstall {name}` until none is left, then install the one that you want."
        else:
            title = f"{name} {first.version} hides this environment's {hidden[-1].version}"
            cause = f"Python looks in {first.folder} before {hidden[-1].folder}."
            fix = "Uninstall that copy, take its folder off PYTHONPATH, or for a user site set PYTHONNOUSERSITE=1."
        evidence = derived("the environment's installed packages")
        yield Finding(f"duplicate-{name}", "warning", "version", title, cause, fix, (name,), (evidence,))


def is_declared(finding: Finding) -> bool:
    """Whether it is about a requirement that an installer would hold to."""
    return finding.id.startswith(_PREFIX) or finding.id == "triton-torch-mismatch"


def _admits(requirement: Requirement, version: Version | None) -> bool:
    # A vendor's 2.6.0a0 is 2.6.0 to a package that asks for torch>=2.6.
    readings = (version, release_of(version)) if version else ()
    return not readings or any(requirement.specifier.contains(each, prereleases=True) for each in readings)


def needed_by(packages: Iterable[str], subject: Subject) -> set[str]:
    """Those of `packages` that are installed, and all that they need."""
    found = set()
    pending = [name for name in packages if name in subject.environment.packages]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += (requirement.name for requirement in subject.requirements.get(name, ()))
    return found
