"""Mistakes in `ledger/` that no schema can see."""

from collections.abc import Iterator, Mapping, Sequence

from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.database.database import Database
from ftenv.database.declared import Declared
from ftenv.database.ledger import LEDGER_FOLDER, Ledger, LedgerEntry
from ftenv.database.rules import Rule


def lint_ledgers(database: Database) -> Iterator[str]:
    """Yield a line for each mistake."""
    try:
        ledgers = database.ledgers
    except InputError as error:
        yield str(error)
        return
    rules = {rule.id: rule for rule in database.rules}
    for package, ledger in ledgers.items():
        listing = database.declared(package)
        problems = _problems(package, ledger, listing, rules) if listing else [f"no releases of {package} are listed"]
        for problem in problems:
            yield f"{LEDGER_FOLDER}/{package}.toml: {problem}"


def _problems(package: str, ledger: Ledger, listing: Declared, rules: Mapping[str, Rule]) -> Iterator[str]:
    for release, day in ledger.lacks(listing).items():
        if day <= ledger.through:
            yield f"{release} has no entry"

    releases = list(listing.releases)
    for release, entry in ledger.releases.items():
        if release not in releases:
            yield f"there is no release {release}"
            continue
        for problem in _form(entry):
            yield f"{release} {problem}"
        position = releases.index(release)
        with_neighbours = releases[max(position - 1, 0) : position + 2]
        for name in entry.rules:
            if name not in rules:
                yield f"{release} names {name}, which is no rule"
            elif not _has_boundary(rules[name], package, with_neighbours):
                yield f"{release} names {name}, which has no boundary at that release"


def _form(entry: LedgerEntry) -> Iterator[str]:
    if bool(entry.unaffected) == bool(entry.rules or entry.narrow):
        yield "needs either `unaffected`, or `rules` or `narrow`"
    if (entry.unaffected or entry.narrow) and not entry.evidence:
        yield "needs evidence"
    if any(evidence.kind == "reproduced" for evidence in entry.evidence):
        yield "cannot be reproduced: only a run earns that label"


def _has_boundary(rule: Rule, package: str, releases: Sequence[str]) -> bool:
    """Return whether the rule holds some of the releases, and not all."""
    spans = rule.when.packages.get(package, ())
    held = [any(Version(release) in span for span in spans) for release in releases]
    return any(held) and not all(held)
