"""Locking and building one image of a matrix, whatever becomes of it."""

import os
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec
import tomlkit

from ftenv.commands.build_image.builder import Builder, Built, inputs_tag
from ftenv.commands.build_image.matrix import Cell
from ftenv.commands.build_image.private import trusting
from ftenv.commands.build_image.recipe import Choices, recipe_for
from ftenv.commands.lock.command import lock_with
from ftenv.commands.lock.request import LockRequest
from ftenv.core.errors import FtenvError
from ftenv.core.finding import Finding
from ftenv.core.lock import Lock
from ftenv.core.record import to_data
from ftenv.core.reporter import Reporter
from ftenv.core.writing import refuse_foreign, write_together
from ftenv.database.database import Database
from ftenv.readers.config import CONFIG_NAME

_HEADER = "# Written by: ftenv build --matrix"


@dataclass(frozen=True)
class CellResult:
    cell: Cell
    status: Literal["built", "unchanged", "failed"]
    seconds: float = 0
    built: Built | None = None
    error: str | None = None
    findings: tuple[Finding, ...] = ()


def build_cell(cell: Cell, folder: Path, builder: Builder, choices: Choices, *, force: bool) -> CellResult:
    """`folder` gets the image's ftenv.toml and lock. A lock that is already there keeps its pins."""
    started = time.monotonic()
    try:
        result = _attempt(cell, folder, builder, replace(choices, base=choices.base or cell.base), force)
    except FtenvError as error:
        result = CellResult(cell, "failed", error=str(error), findings=error.findings)
    except OSError as error:
        result = CellResult(cell, "failed", error=str(error))
    return replace(result, seconds=time.monotonic() - started)


def lock_cell(cell: Cell, folder: Path, ca_bundle: Path | None, database: Database) -> Lock:
    home = f"./{Path(os.path.relpath(cell.home, folder)).as_posix()}/"
    moved = (re.sub(r"^(-e +)?(?=\.)", lambda start: start[0] + home, each) for each in cell.config.requirements)
    config = to_data(msgspec.structs.replace(cell.config, requirements=tuple(moved)))
    refuse_foreign(folder / CONFIG_NAME, _HEADER, "name another folder with -o")
    write_together({folder / CONFIG_NAME: f"{_HEADER}\n{tomlkit.dumps(config)}"})
    request = LockRequest(folder=folder, cert=trusting(ca_bundle).cert)
    return lock_with(database, request, Reporter()).lock


def _attempt(cell: Cell, folder: Path, builder: Builder, choices: Choices, force: bool) -> CellResult:
    lock = lock_cell(cell, folder, choices.ca_bundle, builder.database)
    recipe = recipe_for(lock, folder, choices, builder.database)
    inputs = builder.inputs(recipe)
    if not force and builder.is_unchanged(recipe, inputs, cell.tag):
        return CellResult(cell, "unchanged")
    built = builder.build(recipe, inputs, [cell.tag, *[inputs_tag(cell.tag, inputs)] * builder.settings.push])
    if error := built.validation.error:
        return CellResult(cell, "failed", built=built, error=error, findings=built.validation.report.errors)
    return CellResult(cell, "built", built=built)
