"""Contracts mined from wheels: does each package have what the others use?"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Finding, NotChecked, Remedy, derived
from ftenv.core.versions import nearest, only, outside, release_of
from ftenv.database.contracts import Contract
from ftenv.database.database import Database
from ftenv.database.stacks import CORE
from ftenv.judge.evaluator.subject import Results, Subject

_SHOWN = 4


def check_contracts(subject: Subject, told: Collection[str]) -> Results:
    """One finding for each pair of packages. `told` are the rules that already fired: they say it better."""
    database, environment = subject.database, subject.environment
    for name, version in newer_than_known(environment.packages, database).items():
        if name != "torch":  # which has its own check
            yield NotChecked(f"{name} {version}", f"the database ends with {database.mined[name].newest}")
    for name in filter(subject.releases.__contains__, CORE[1:]):
        if subject.releases[name] < (oldest := min(database.releases(name), default=Version("0"))):
            yield NotChecked(f"{name} {subject.version(name)}", f"the database starts with {oldest}")
    signatures = [signature for rule in database.rules if rule.id in told for signature in rule.signatures]
    groups = defaultdict(list)
    for contract in database.contracts:
        if not _holds(contract, subject.releases):
            continue
        # A partial list of pins leaves out most packages, so it says nothing of an undeclared one.
        if contract.kind == "undeclared" and (contract.needs in environment.packages or not environment.complete):
            continue
        if not any(re.search(signature, error) for signature in signatures for error in contract.errors):
            groups[contract.id].append(contract)
    yield from (_finding(contracts, subject) for contracts in groups.values())


def newer_than_known(packages: Mapping[str, Version | None], database: Database) -> dict[str, Version]:
    known = ((name, version) for name, version in packages.items() if name in database.mined)
    return {name: version for name, version in known if version and release_of(version) > database.mined[name].newest}


def _holds(contract: Contract, releases: Mapping[str, Version], but: str = "") -> bool:
    return all(
        name == but or (name in releases and _within(releases[name], spans)) for name, spans in contract.when.items()
    )


def _within(version: Version, spans: Iterable[SpecifierSet]) -> bool:
    return any(version in span for span in spans)


def _finding(contracts: Sequence[Contract], subject: Subject) -> Finding:
    first, versions = contracts[0], subject.releases
    user, needs = f"{first.user} {subject.version(first.user)}", first.needs
    more = f", and {len(contracts) - 1} more" * (len(contracts) > 1)
    uses = "; ".join(f"{each.at} {each.describe()}" for each in contracts[:_SHOWN])
    fits = {
        name: _fitting(name, contracts, subject) for name in dict.fromkeys([needs, *first.when]) if name in versions
    }
    moves = {name: fitting for name, fitting in fits.items() if fitting}
    fixes = [f"use {name} {nearest(versions[name], fitting)}" for name, fitting in moves.items()]
    remedies = [Remedy(name, only(fitting, subject.database.releases(name))) for name, fitting in moves.items()]
    # Where no one move is enough, any stack that works still has one of the packages out of its range.
    spans = {name: next(span for span in spans if versions[name] in span) for name, spans in first.when.items()}
    remedies += [Remedy(name, way_out) for name, span in spans.items() for way_out in outside(span)]
    if first.kind == "undeclared":
        title = f"{user} needs {needs}, and does not declare it"
        cause = f"{uses}. Unless another package brings {needs}, the import fails."
        fixes.insert(0, f"install {needs}")
        remedies.insert(0, Remedy(needs, SpecifierSet(), install=True))
    else:
        verb = "refuses" if first.kind == "version" else "needs"
        lacks = "" if first.kind == "version" else f" {first.name}{more}, missing from"
        title = f"{user} {verb}{lacks} {needs} {subject.version(needs)}"
        cause = f"The two install together, but ordinary training fails: {uses}."
    fix = "; or ".join(fixes) or f"change {first.user} and {needs} together"
    names = {each.name for each in contracts}
    runs = [run for run in subject.database.reproductions if run.id == first.id and run.name in names]
    wheels = " and ".join(f"{name} {versions[name]}" for name in first.when)
    return Finding(
        first.id,
        "error",
        "version",
        title,
        cause,
        f"{fix[0].upper()}{fix[1:]}.",
        tuple(dict.fromkeys([first.user, needs, *first.when])),
        (*(run.evidence for run in runs if run.outcome == "held"), derived(f"the wheels of {wheels}")),
        tuple(remedies),
    )


def _fitting(package: str, broken: Sequence[Contract], subject: Subject) -> list[Version]:
    """The releases of `package` that break no contract between these packages, with the others as they are."""
    if not all(package in contract.when for contract in broken):
        return []
    involved = {name for contract in broken for name in (contract.needs, *contract.when)}
    forbidden = list(_forbidden(package, involved, subject))
    mined = subject.database.mined[package]
    return [each for each in mined.releases if each not in mined.yanked and not _within(each, forbidden)]


def _forbidden(package: str, involved: set[str], subject: Subject) -> Iterator[SpecifierSet]:
    for contract in subject.database.contracts:
        is_met = contract.kind == "undeclared" and contract.needs in subject.environment.packages
        is_relevant = package in contract.when and {contract.user, contract.needs} <= involved and not is_met
        if is_relevant and _holds(contract, subject.releases, but=package):
            yield from contract.when[package]
