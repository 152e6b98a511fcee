"""The `matrix contracts` command: who needs a name, and which releases lack it."""

from dataclasses import dataclass
from pathlib import Path

from ftenv.commands.database import open_database
from ftenv.core.reporter import Reporter
from ftenv.database.contracts import Contract


@dataclass(frozen=True)
class ContractsRequest:
    text: str
    """Part of a name, or a package."""
    matrices: Path | None = None


@dataclass(frozen=True)
class FoundContract:
    contract: Contract
    blocks: bool
    """Whether ordinary training reaches it."""


def find_contracts(request: ContractsRequest, reporter: Reporter) -> list[FoundContract]:
    database = open_database(request.matrices)
    every = [FoundContract(contract, blocks=True) for contract in database.contracts]
    every += [FoundContract(contract, blocks=False) for contract in database.other_contracts]
    reporter.detail(f"Searching {len(every)} contracts")
    return [each for each in every if _mentions(each.contract, request.text)]


def _mentions(contract: Contract, text: str) -> bool:
    return text in contract.name or text in (contract.user, contract.needs)
