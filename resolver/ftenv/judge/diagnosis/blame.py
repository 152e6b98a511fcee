"""Which packages a failure implicates. No other may be blamed for it."""

import re

from ftenv.judge.diagnosis.case import Case

_WORD = re.compile(r"[A-Za-z][\w-]*")


def involved_packages(case: Case, line: str = "") -> set[str]:
    """Return the packages that the root failure passes through, and those that it or `line` names."""
    frames = case.log.root.frames if case.log.root else ()
    passed_through = {package for frame in frames if (package := case.package_at(frame.path))}
    messages = [line, *(raised.summary for raised in case.chain)]
    return passed_through | _named_in(" ".join(messages), case)


def _named_in(text: str, case: Case) -> set[str]:
    modules = {word.replace("-", "_") for word in set(_WORD.findall(text.lower()))}
    return {package for module in modules if (package := case.known_package(module))}


def with_requirements(packages: set[str], case: Case) -> set[str]:
    """Return `packages` and those that they cannot run without, whose versions can break them."""
    found = {"torch", *packages}
    for package in packages:
        if declared := case.database.declared(package):
            found.update(need.name for need in declared.requires if not need.under)
        if package in case.database.features.needs:
            found.update(case.database.features.needs[package].packages)
    return found


def frameworks_in_use(case: Case) -> list[str]:
    """Return the frameworks that the failure passes through, and then those that the log names anywhere."""
    involved = involved_packages(case)
    named = _named_in(case.log.text, case) | case.environment.packages.keys()
    frameworks = [name for name in case.database.packages.frameworks if name in involved or name in named]
    return sorted(frameworks, key=lambda name: name not in involved)
