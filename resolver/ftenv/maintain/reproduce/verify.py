"""Choosing what to verify, and keeping the results."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import tomlkit

from ftenv.core.errors import InputError, suggest
from ftenv.core.files import read_toml, validate
from ftenv.core.record import to_data
from ftenv.core.reporter import Reporter
from ftenv.core.writing import write_together
from ftenv.database.database import Database
from ftenv.database.reproductions import REPRODUCTIONS_NAME, Reproduction, Reproductions
from ftenv.maintain.reproduce.contracts import verify_contract
from ftenv.maintain.reproduce.rules import script_of, verify_rule


def verify_boundaries(
    database: Database, ids: Sequence[str], sample: int, seed: int, reporter: Reporter
) -> Iterator[Reproduction]:
    """Verify the rules and contracts with these `ids`, and a random `sample` of contracts.

    With neither, verify every rule that has a reproduction.
    """
    _check_choice(database, ids, sample)

    if ids or sample:
        rules_by_id = {rule.id: rule for rule in database.rules}
        rules = [rules_by_id[name] for name in ids if name in rules_by_id]
    else:
        rules = [rule for rule in database.rules if script_of(rule, database).exists()]
    for rule in rules:
        reporter.progress(f"Verifying {rule.id}")
        yield verify_rule(rule, database, reporter)

    contracts = [contract for contract in database.contracts if contract.id in ids]
    contracts += random.Random(seed).sample(database.contracts, sample)
    for contract in contracts:
        reporter.progress(f"Verifying that {contract.at} {contract.describe()}")
        yield verify_contract(contract, database, reporter)


def _check_choice(database: Database, ids: Sequence[str], sample: int) -> None:
    rules = {rule.id: rule for rule in database.rules}
    known = rules.keys() | {contract.id for contract in database.contracts}
    for name in ids:
        if name not in known:
            raise InputError(f"no rule or contract has the id {name!r}.{suggest(name, known)}")
        if name in rules and not script_of(rules[name], database).exists():
            raise InputError(f"{name} has no reproduction: there is no {name}.py beside it")
    if sample > len(database.contracts):
        raise InputError(f"there are only {len(database.contracts)} contracts")


def record_reproduction(folder: Path, run: Reproduction) -> None:
    """Write `run` to the database in `folder`, in place of any earlier result for the same rule or contract."""
    path = folder / REPRODUCTIONS_NAME
    runs = {}
    if path.exists():
        earlier = validate(read_toml(path), Reproductions, path)
        runs = {_identity(each): each for each in earlier.runs}
    runs[_identity(run)] = run
    in_order = tuple(runs[key] for key in sorted(runs))
    text = tomlkit.dumps(to_data(Reproductions(in_order)))
    write_together({path: f"# Written by: ftenv matrix verify\n{text}"})


def _identity(run: Reproduction) -> tuple[str, str, tuple[str, ...]]:
    """Return what tells one result from another. Contracts share an id, so their name and bad side count too."""
    if run.name:
        return run.id, run.name, run.bad
    return run.id, "", ()
