"""Config files, in JSON or YAML, with the line of each key."""

import re
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path
from typing import Any

from ftenv.core.documents import MAX_DEPTH, parse_document, too_deep
from ftenv.core.errors import InputError
from ftenv.core.files import read_limited
from ftenv.core.place import Place
from ftenv.core.run.setting import UNKNOWN, Setting, Table

MAX_KB = 64
MAX_KEYS = 2000

_KEY = re.compile(r"(?<![\w-])([\w-]+)[\"']? *:")


def read_document(path: Path) -> Table:
    """Return the settings in a JSON or YAML file."""
    text = read_limited(path, MAX_KB)
    data = parse_document(text, path)
    if not isinstance(data, dict):
        raise InputError(f"{path} holds no settings; give a framework's or accelerate's YAML, or DeepSpeed's JSON")
    return _Locator(text, path).table(data, Place(str(path), 1), depth=1)


class _Locator:
    """Finds the line of each key. Both parsers keep the file's order, so each is looked for after the one before."""

    def __init__(self, text: str, path: Path) -> None:
        self._path = path
        self._current_line = 1
        self._keys_seen = 0
        self._lines_of_key: dict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(text.split("\n"), start=1):
            if line.lstrip().startswith("#"):
                continue
            for key in _KEY.findall(line):
                self._lines_of_key[key].append(number)

    def table(self, data: dict[Any, Any], place: Place, depth: int) -> Table:
        """Return `data` as a table. A key whose line is not found is put at the table's own `place`."""
        self._keys_seen += len(data)
        if depth > MAX_DEPTH:
            raise too_deep(self._path)
        if self._keys_seen > MAX_KEYS:
            raise InputError(f"{self._path} has more than the limit of {MAX_KEYS} settings")
        table = Table(place)
        for key, value in data.items():
            if not isinstance(key, str):
                continue
            key_place = self._next_place(key) or place
            table.entries[key] = Setting(self._value(value, key_place, depth), key_place)
        return table

    def _value(self, value: object, place: Place, depth: int) -> object:
        if isinstance(value, dict):
            return self.table(value, place, depth + 1)
        if isinstance(value, int) and value.bit_length() > 64:
            return UNKNOWN
        return value

    def _next_place(self, key: str) -> Place | None:
        """Move on to the next line that has `key`, and return its place."""
        lines = self._lines_of_key[key]
        index = bisect_left(lines, self._current_line)
        if index == len(lines):
            return None
        self._current_line = lines.pop(index)
        return Place(str(self._path), self._current_line)
