"""The edits that would free a project to use the newest releases."""

from collections.abc import Mapping
from dataclasses import dataclass

from packaging.version import Version

from ftenv.core.code import CodeContract, CodeNeeds


@dataclass(frozen=True)
class WayForward:
    newest: Mapping[str, Version]
    """The releases that the code does not fit."""
    edits: tuple[CodeContract, ...]
    """The lines that stand in their way, in the order of the files."""


def way_forward(code: CodeNeeds) -> WayForward | None:
    newest = {name: releases[-1] for name, releases in code.known_releases.items()}
    packages = set()
    edits = []
    for contract in code.contracts:
        misfit = contract.misfit_with(newest)
        if misfit and contract.place:
            packages.add(misfit.package)
            edits.append(contract)
    if not edits:
        return None
    edits.sort(key=lambda edit: edit.place.order if edit.place else ())
    return WayForward({name: newest[name] for name in sorted(packages)}, tuple(edits))
