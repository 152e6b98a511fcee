"""Config files, in JSON or YAML, with the line of each key."""

import re
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path
from typing import Any

from ftenv.core.documents import MAX_DEPTH, parse_document, too_deep
from ftenv.core.errors import InputError
from ftenv.core.files import read_limited
from ftenv.core.run.setting import UNKNOWN, Place, Setting, Table

MAX_KB = 64
MAX_KEYS = 2000


def read_document(path: Path) -> Table:
    text = read_limited(path, MAX_KB)
    data = parse_document(text, path)
    if not isinstance(data, dict):
        raise InputError(f"{path} holds no settings; give an accelerate YAML or a DeepSpeed JSON file")
    return _Locator(text, path).table(data, Place(str(path), 1), depth=1)


class _Locator:
    """Both parsers keep the keys in the file's order, so each is looked for after the one before."""

    def __init__(self, text: str, path: Path) -> None:
        self.path, self.line, self.keys = path, 1, 0
        self.lines: dict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(text.split("\n"), start=1):
            for name in re.findall(r"(?<![\w-])([\w-]+)[\"']? *:", "" if line.lstrip().startswith("#") else line):
                self.lines[name].append(number)

    def table(self, data: dict[Any, Any], place: Place, depth: int) -> Table:
        self.keys += len(data)
        if depth > MAX_DEPTH:
            raise too_deep(self.path)
        if self.keys > MAX_KEYS:
            raise InputError(f"{self.path} has more than the limit of {MAX_KEYS} settings")
        table = Table(place)
        for key, value in data.items():
            if isinstance(key, str):
                own = self._place(key) or place
                table.entries[key] = Setting(self._value(value, own, depth), own)
        return table

    def _value(self, value: object, place: Place, depth: int) -> object:
        if isinstance(value, dict):
            return self.table(value, place, depth + 1)
        return UNKNOWN if isinstance(value, int) and value.bit_length() > 64 else value

    def _place(self, key: str) -> Place | None:
        lines = self.lines[key]
        index = bisect_left(lines, self.line)
        if index == len(lines):
            return None
        self.line = lines.pop(index)
        return Place(str(self.path), self.line)
