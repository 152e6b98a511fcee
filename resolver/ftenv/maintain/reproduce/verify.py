"""Choosing what to verify, and keeping the results."""

import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import tomlkit

from ftenv.core.errors import InputError, suggest
from ftenv.core.files import read_toml, validate
from ftenv.core.record import to_data
from ftenv.core.writing import write_together
from ftenv.database.database import Database
from ftenv.database.reproductions import REPRODUCTIONS_NAME, Reproduction, Reproductions
from ftenv.maintain.reproduce.contracts import verify_contract
from ftenv.maintain.reproduce.rules import script_of, verify_rule


def verify_boundaries(
    database: Database, ids: Sequence[str], sample: int, seed: int, say: Callable[[str], None]
) -> Iterator[Reproduction]:
    """The rules or contracts with these `ids`, and a `sample` of contracts; with neither, every rule that can be."""
    rules = {rule.id: rule for rule in database.rules}
    known = rules.keys() | {contract.id for contract in database.contracts}
    for name in ids:
        if name not in known:
            raise InputError(f"no rule or contract has the id {name!r}.{suggest(name, known)}")
        if name in rules and not script_of(rules[name], database).exists():
            raise InputError(f"{name} has no reproduction: there is no {name}.py beside it")
    if sample > len(database.contracts):
        raise InputError(f"there are only {len(database.contracts)} contracts")
    scripted = [name for name, rule in rules.items() if script_of(rule, database).exists()]
    for name in filter(rules.__contains__, ids if ids or sample else scripted):
        say(f"Verifying {name}")
        yield verify_rule(rules[name], database)
    named = [contract for contract in database.contracts if contract.id in ids]
    for contract in (*named, *random.Random(seed).sample(database.contracts, sample)):
        say(f"Verifying that {contract.at} {contract.describe()}")
        yield verify_contract(contract, database)


def record_reproduction(folder: Path, run: Reproduction) -> None:
    """Replaces any earlier result for the same rule or contract."""
    path = folder / REPRODUCTIONS_NAME
    earlier = validate(read_toml(path), Reproductions, path).runs if path.exists() else ()
    runs = {(each.id, each.name or "", each.bad if each.name else ()): each for each in (*earlier, run)}
    data = to_data(Reproductions(tuple(runs[key] for key in sorted(runs))))
    write_together({path: f"# Written by: ftenv matrix verify\n{tomlkit.dumps(data)}"})
