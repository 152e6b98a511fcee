"""The releases that fit a use, in words."""

from packaging.version import Version

from ftenv.core.code import CodeContract, CodeNeeds, Misfit
from ftenv.core.versions import runs


def describe_need(contract: CodeContract, misfit: Misfit, code: CodeNeeds) -> str:
    """Return the use, and the releases that it needs."""
    return f"{contract}, which needs {_describe_fit(contract, misfit, code)}"


def _fitting(contract: CodeContract, misfit: Misfit, code: CodeNeeds) -> list[Version]:
    """Return the releases of the misfit's package that are not in it, nor fail the contract by themselves."""
    failing = set(misfit.releases[misfit.package])
    for other in contract.misfits:
        if other.releases.keys() == {misfit.package}:
            failing |= other.releases[misfit.package]
    return [release for release in code.known_releases[misfit.package] if release not in failing]


def _describe_fit(contract: CodeContract, misfit: Misfit, code: CodeNeeds) -> str:
    """Return words such as "transformers up to 4.45.2"."""
    known = code.known_releases[misfit.package]
    parts = []
    for first, last in runs(set(_fitting(contract, misfit, code)), known):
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
