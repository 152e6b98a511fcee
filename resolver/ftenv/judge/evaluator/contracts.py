"""Contracts mined from wheels: does each package have what the others use?"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from packaging.version import Version

from ftenv.core.finding import Finding, NotChecked
from ftenv.core.versions import nearest, release_of
from ftenv.database.contracts import Contract
from ftenv.database.database import Database
from ftenv.database.patterns import search_signature
from ftenv.judge.evaluator.breach import Breach, certain_breach
from ftenv.judge.evaluator.conditions import match_contract, matching_span
from ftenv.judge.evaluator.subject import Results, Subject

_MOST_USES_SHOWN = 4


def check_contracts(subject: Subject, fired: Collection[str]) -> Results:
    """Yield one finding for each pair of packages.

    `fired` holds the ids of the errors that were already found. A rule among them that is about the same error
    message says it better, and the contract is left out.
    """
    yield from _outside_the_database(subject)
    signatures = [signature for rule in subject.database.rules if rule.id in fired for signature in rule.signatures]
    broken = defaultdict(list)
    for contract in subject.database.contracts_of(subject.possible_releases):
        # A partial list of pins leaves out most packages, so what is only possible is not worth reporting.
        match = match_contract(contract, subject)
        if not match or not match.is_certain or _has_signature(contract, signatures):
            continue
        if not _may_differ_from_its_release(contract, subject):
            broken[contract.id].append(contract)
    for contracts in broken.values():
        yield _finding(contracts, subject)


def newer_than_known(packages: Mapping[str, Version | None], database: Database) -> dict[str, Version]:
    """Return those of `packages` that were released after the newest release that the database has."""
    newer = {}
    for name, version in packages.items():
        if version and name in database.mined and release_of(version) > database.mined[name].newest:
            newer[name] = version
    return newer


def _outside_the_database(subject: Subject) -> Iterator[NotChecked]:
    """Yield the releases that were not mined. torch is left to its own check."""
    database = subject.database
    for name, version in newer_than_known(subject.environment.packages, database).items():
        if name != "torch":
            yield NotChecked(f"{name} {version}", f"the database ends with {database.mined[name].newest}")
    for name in (*database.packages.core, *database.packages.frameworks):
        if name == "torch" or name not in subject.releases:
            continue
        oldest = min(database.releases(name), default=Version("0"))
        if subject.releases[name] < oldest:
            yield NotChecked(f"{name} {subject.version(name)}", f"the database starts with {oldest}")
    for name, release in subject.releases.items():
        if database.is_unread(name, release):
            earlier, later = database.mined[name].around(release)
            reason = f"the database has the code of {earlier} and {later}, and of no release between them"
            yield NotChecked(f"{name} {subject.version(name)}", reason)


def _may_differ_from_its_release(contract: Contract, subject: Subject) -> bool:
    """Return whether the user is a framework's development build, of whose two neighbours only one has the contract.

    Frameworks are often run from a checkout, which keeps one number for months.
    """
    version = subject.version(contract.user)
    if version is None or not version.is_prerelease or contract.user not in subject.database.packages.frameworks:
        return False
    earlier = [release for release in subject.database.releases(contract.user) if release < version]
    neighbours = (max(earlier, default=release_of(version)), release_of(version))
    return not all(matching_span(contract.when[contract.user], [release]) for release in neighbours)


def _has_signature(contract: Contract, signatures: Sequence[str]) -> bool:
    return any(search_signature(signature, error) for signature in signatures for error in contract.errors)


def _finding(contracts: Sequence[Contract], subject: Subject) -> Finding:
    breach = certain_breach(contracts, subject)
    first = contracts[0]
    uses = "; ".join(f"{contract.at} {contract.describe()}" for contract in contracts[:_MOST_USES_SHOWN])
    if first.kind == "undeclared":
        cause = f"{uses}. Unless another package brings {first.needs}, the import fails."
    else:
        cause = f"The two install together, but ordinary training fails: {uses}."
    for name in first.when:
        if subject.database.is_unread(name, subject.releases[name]):
            cause += f" {name} {subject.releases[name]} itself was not read: this holds of the releases on both sides."
    return breach.finding(title=_title(contracts, subject), cause=cause, fix=_fix(breach, subject))


def _title(contracts: Sequence[Contract], subject: Subject) -> str:
    first = contracts[0]
    user = f"{first.user} {subject.version(first.user)}"
    if first.kind == "undeclared":
        return f"{user} needs {first.needs}, and does not declare it"
    provider = f"{first.needs} {subject.version(first.needs)}"
    if first.kind == "version":
        return f"{user} refuses {provider}"
    more = f", and {len(contracts) - 1} more" if len(contracts) > 1 else ""
    return f"{user} needs {first.name}{more}, missing from {provider}"


def _fix(breach: Breach, subject: Subject) -> str:
    first = breach.contracts[0]
    ways = [f"install {first.needs}"] if first.kind == "undeclared" else []
    for name, move in breach.moves.items():
        if move.fitting:
            ways.append(f"use {name} {nearest(subject.releases[name], move.fitting)}")
    text = "; or ".join(ways) or f"change {first.user} and {first.needs} together"
    return f"{text[0].upper()}{text[1:]}."
