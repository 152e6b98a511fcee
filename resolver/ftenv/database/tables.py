"""Reading the files that hold arrays of rows, each of which says how it is known."""

from pathlib import Path
from types import GenericAlias
from typing import Any

from msgspec import defstruct

from ftenv.core.errors import InputError
from ftenv.core.finding import Evidence
from ftenv.core.record import Record
from ftenv.database.parsed import read_one
from ftenv.database.sourced import Sourced


def read_table(path: Path, name: str, schema: type[Sourced]) -> tuple[Any, ...]:
    """Return the rows of a file that has one array, `name`."""
    return read_tables(path, {name: schema})[name]


def read_tables(path: Path, schemas: dict[str, type[Sourced]]) -> dict[str, tuple[Any, ...]]:
    """Return the file's arrays by name. The `sources` that a row names are added to its evidence."""
    file = read_one(path, _file_schema(schemas))
    tables = {}
    for name in schemas:
        try:
            tables[name] = tuple(row.resolved(file.sources) for row in getattr(file, name))
        except KeyError as error:
            raise InputError(f"{path}: source {error} is not in [sources]") from None

    for name, rows in tables.items():
        for index, row in enumerate(rows):
            if not row.evidence:
                raise InputError(f"{path}: {name}[{index}] does not say how it is known")
    return tables


def _file_schema(schemas: dict[str, type[Sourced]]) -> type[Any]:
    """Return the schema of a file with these arrays and an optional `[sources]`."""
    arrays = [(name, GenericAlias(tuple, (schema, ...))) for name, schema in schemas.items()]
    sources: tuple[str, Any, Any] = ("sources", dict[str, Evidence], {})
    return defstruct("File", [*arrays, sources], bases=(Record,))
