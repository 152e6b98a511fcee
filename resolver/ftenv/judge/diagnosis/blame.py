"""Which packages a failure implicates. No other may be blamed for it."""

import re

from ftenv.judge.diagnosis.case import Case

_WORD = re.compile(r"[A-Za-z][\w-]*")


def involved_packages(case: Case, line: str = "") -> set[str]:
    """Return the packages that the root failure passes through, and those that it or `line` names."""
    frames = case.log.root.frames if case.log.root else ()
    packages = {case.package_at(frame.path) for frame in frames}
    messages = [line, *(raised.summary for raised in case.chain)]
    for word in set(_WORD.findall(" ".join(messages))):
        packages.add(case.known_package(word.lower().replace("-", "_")))
    return {package for package in packages if package}


def with_requirements(packages: set[str], case: Case) -> set[str]:
    """Return `packages` and those that they cannot run without, whose versions can break them."""
    found = {"torch", *packages}
    for package in packages:
        if declared := case.database.declared(package):
            found.update(need.name for need in declared.requires if not need.under)
        if package in case.database.features.needs:
            found.update(case.database.features.needs[package].packages)
    return found
