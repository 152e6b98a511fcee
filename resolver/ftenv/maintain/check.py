"""The `matrix check` command."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.reporter import Reporter
from ftenv.database.database import load_database
from ftenv.database.evidence_lint import lint_evidence
from ftenv.database.frames.lint import lint_frames
from ftenv.database.launches_lint import lint_launches
from ftenv.database.ledger_lint import lint_ledgers
from ftenv.database.lint import lint_database
from ftenv.maintain.reproduce.rules import lint_reproductions

_LINTS = {
    "the tables and rules": lint_database,
    "the frames": lint_frames,
    "the frameworks' launches": lint_launches,
    "the reproductions": lint_reproductions,
    "the evidence": lint_evidence,
    "the ledger": lint_ledgers,
}


@dataclass(frozen=True)
class CheckRequest:
    folder: Path | None = None
    """By default, the bundled database."""


@dataclass(frozen=True)
class CheckResult:
    problems: tuple[str, ...]
    counts: Mapping[str, int] = field(default_factory=dict)
    """Empty if the database does not load."""


def check_database(request: CheckRequest, reporter: Reporter) -> CheckResult:
    """Check every file against its schema, and the files against one another."""
    if request.folder and not request.folder.is_dir():
        raise InputError(f"{request.folder} is not a folder")
    try:
        database = load_database(request.folder)
        _ = database.trained_stacks  # these and the evidence are read when first asked for
    except InputError as error:
        return CheckResult((str(error),))

    problems: list[str] = []
    for subject, lint in _LINTS.items():
        reporter.detail(f"Checking {subject}")
        problems += lint(database)
    counts = {
        "gpus": len(database.hardware.gpus),
        "instances": len(database.hardware.instances),
        "torch_builds": len(database.torch),
        "rules": len(database.rules),
        "contracts": len(database.contracts),
        "stacks": len(database.stacks),
        "swept_stacks": len(database.swept_stacks),
        "evidence_files": len(database.evidence),
        "stacks_proven_on_a_gpu": sum(bool(stack.gpu_proofs) for stack in database.stacks),
    }
    return CheckResult(tuple(problems), counts)
