"""The settings in a YAML or JSON file that the code loads, or that is named on its command line."""

from dataclasses import replace
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.run.setting import Table
from ftenv.readers.code.guards import Odds
from ftenv.readers.code.project import Project
from ftenv.readers.code.values import Constant, Entries, Entry, Items, Known, only
from ftenv.readers.run.documents import MAX_KB, read_document

CONFIG_SUFFIXES = (".yaml", ".yml", ".json")


def config_entries(name: str, beside: Path, project: Project) -> Entries | None:
    """Return the settings in the file that the code calls `name`, if there is such a file.

    Code loads its data in the same way, so JSON that holds no settings is passed over in silence.
    """
    path = project.layout.find(name, beside) if name.lower().endswith(CONFIG_SUFFIXES) else None
    if path is None:
        return None
    return read_config_file(path, project, is_expected=path.suffix.lower() != ".json")


def read_config_file(path: Path, project: Project, *, is_expected: bool) -> Entries | None:
    """With `is_expected`, a file that cannot be read is listed as not checked."""
    try:
        if not is_expected and path.stat().st_size > MAX_KB * 1024:
            return None
        return _entries(read_document(path), project.label(path))
    except (InputError, OSError) as error:
        if is_expected:
            project.note_unread(path, error)
        return None


def _entries(table: Table, label: str) -> Entries:
    entries = []
    for key, setting in table.entries.items():
        value = only(_as_known(setting.value, label))
        entries.append(Entry(key, replace(setting.place, file=label), Odds.SURE, value))
    return Entries(tuple(entries))


def _as_known(value: object, label: str) -> Known:
    if isinstance(value, Table):
        return _entries(value, label)
    if isinstance(value, list):
        return Items(tuple(only(Constant(item)) for item in value if isinstance(item, str)))
    return Constant(value if isinstance(value, str | int | float) else None)
