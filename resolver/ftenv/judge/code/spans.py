"""Sets of releases as unbroken runs, and in words."""

from collections.abc import Collection, Sequence
from itertools import groupby

from packaging.version import Version

from ftenv.core.code import CodeContract, CodeNeeds, Misfit


def runs(chosen: Collection[Version], known: Sequence[Version]) -> list[tuple[Version, Version]]:
    """Return the first and the last release of each run of `known` that is `chosen`."""
    found = []
    for is_chosen, group in groupby(known, key=chosen.__contains__):
        if is_chosen:
            run = list(group)
            found.append((run[0], run[-1]))
    return found


def fitting(contract: CodeContract, misfit: Misfit, code: CodeNeeds) -> list[Version]:
    """Return the releases of the misfit's package that are not in it, nor fail the contract by themselves."""
    failing = set(misfit.releases[misfit.package])
    for other in contract.misfits:
        if other.releases.keys() == {misfit.package}:
            failing |= other.releases[misfit.package]
    return [release for release in code.known_releases[misfit.package] if release not in failing]


def describe_fit(contract: CodeContract, misfit: Misfit, code: CodeNeeds) -> str:
    """Return words such as "transformers up to 4.45.2"."""
    known = code.known_releases[misfit.package]
    parts = []
    for first, last in runs(set(fitting(contract, misfit, code)), known):
        if first == last:
            parts.append(str(first))
        elif first == known[0]:
            parts.append(f"up to {last}")
        elif last == known[-1]:
            parts.append(f"from {first}")
        else:
            parts.append(f"{first} to {last}")
    if parts:
        return f"{misfit.package} {' or '.join(parts)}"
    others = [name for name in misfit.releases if name != misfit.package]
    return f"another {' or '.join(others or [misfit.package])}"
