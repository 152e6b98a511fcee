"""Broken contracts between two packages: which releases fit, and the finding with its remedies.

`doctor`, `explain` and the matrix page each word the finding for their own reader, and take all else from here.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Evidence, Finding, Remedy, derived
from ftenv.core.versions import outside, specifier_for
from ftenv.database.contracts import Contract
from ftenv.database.database import Database
from ftenv.judge.evaluator.conditions import match_packages, matching_span
from ftenv.judge.evaluator.subject import Subject


@dataclass(frozen=True)
class Move:
    """The known releases of one package, divided by whether they break the contracts."""

    breaking: tuple[Version, ...]
    fitting: tuple[Version, ...]
    """A yanked release is not among these."""


@dataclass(frozen=True)
class Breach:
    contracts: Sequence[Contract]
    """They share one id."""
    moves: Mapping[str, Move]
    """By package, with the provider first."""
    remedies: tuple[Remedy, ...]
    evidence: tuple[Evidence, ...]

    def finding(self, *, title: str, cause: str, fix: str) -> Finding:
        first = self.contracts[0]
        return Finding(
            id=first.id,
            severity="error",
            category="version",
            title=title,
            cause=cause,
            fix=fix,
            packages=tuple(dict.fromkeys([first.user, first.needs, *first.when])),
            evidence=self.evidence,
            remedies=self.remedies,
            other_fix="",
        )


def certain_breach(contracts: Sequence[Contract], subject: Subject) -> Breach:
    """Return the breach of contracts that the subject's versions all break.

    A release fits if it breaks no contract between these packages, with the others as they are.
    """
    first = contracts[0]
    database = subject.database
    moves = {}
    for name in _provider_first(first):
        if all(name in contract.when for contract in contracts):
            moves[name] = _move(name, _in_the_way(name, contracts, subject), database)

    remedies = []
    if first.kind == "undeclared":
        remedies.append(Remedy(first.needs, SpecifierSet(), install=True))
    remedies += _remedies(moves, database)
    # Where no one move is enough, any stack that works still has one of the packages out of its range.
    match = match_packages(first.when, subject)
    assert match is not None
    for name, span in match.spans.items():
        remedies += [Remedy(name, way_out) for way_out in outside(span)]

    wheels = " and ".join(_wheels_read(name, subject) for name in first.when)
    evidence = (*_reproductions(contracts, database), derived(f"the wheels of {wheels}"))
    return Breach(contracts, moves, tuple(remedies), evidence)


def possible_breach(contracts: Sequence[Contract], database: Database) -> Breach:
    """Return the breach of any one of these contracts, at versions that need not be known.

    A release fits if it is outside the ranges of them all.
    """
    first = contracts[0]
    moves = {}
    if first.kind != "undeclared":  # which is mended by installing the package
        moves = {name: _move(name, contracts, database) for name in _provider_first(first)}
    moves = {name: move for name, move in moves.items() if move.breaking}
    return Breach(contracts, moves, tuple(_remedies(moves, database)), (general_evidence(first),))


def general_evidence(contract: Contract) -> Evidence:
    """Return how a contract is known, without naming the versions of any one environment."""
    return derived(f"the wheels of {' and '.join(contract.when)}")


def _wheels_read(package: str, subject: Subject) -> str:
    release = subject.releases[package]
    if not subject.database.is_unread(package, release):
        return f"{package} {release}"
    earlier, later = subject.database.mined[package].around(release)
    return f"{package} {earlier} and {later}"


def _provider_first(contract: Contract) -> list[str]:
    return list(dict.fromkeys([contract.needs, *contract.when]))


def _move(package: str, contracts: Iterable[Contract], database: Database) -> Move:
    spans = [span for contract in contracts for span in contract.when.get(package, ())]
    breaking = []
    fitting = []
    for release in database.releases(package):
        if matching_span(spans, [release]) is not None:
            breaking.append(release)
        elif release not in database.mined[package].yanked:
            fitting.append(release)
    return Move(tuple(breaking), tuple(fitting))


def _remedies(moves: Mapping[str, Move], database: Database) -> list[Remedy]:
    return [
        Remedy(name, specifier_for(move.fitting, database.releases(name)))
        for name, move in moves.items()
        if move.fitting
    ]


def _in_the_way(package: str, broken: Sequence[Contract], subject: Subject) -> list[Contract]:
    """Return the contracts between these packages that some release of `package` would break."""
    involved = {name for contract in broken for name in (contract.needs, *contract.when)}
    found = []
    for contract in subject.database.contracts_of(involved):
        if package not in contract.when or contract.needs not in involved:
            continue
        if contract.kind == "undeclared" and subject.lacks(contract.needs) is False:
            continue
        others = {name: spans for name, spans in contract.when.items() if name != package}
        match = match_packages(others, subject)
        if match and match.is_certain:
            found.append(contract)
    return found


def _reproductions(contracts: Sequence[Contract], database: Database) -> list[Evidence]:
    names = {contract.name for contract in contracts}
    runs = [run for run in database.reproductions if run.id == contracts[0].id and run.name in names]
    return [run.evidence for run in runs if run.outcome == "held"]
