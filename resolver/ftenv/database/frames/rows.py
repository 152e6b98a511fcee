"""Reading the rows of one table, each of which holds in some releases."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from ftenv.database.frames.schema import Spans, Words, parse_spans

ReleaseSet = frozenset[Version]


class RowReader:
    def __init__(self, path: Path, releases: Sequence[Version]) -> None:
        self._path = path
        self._releases = releases
        self._spans: dict[Spans, ReleaseSet] = {}
        self._indexes: dict[int, dict[str, Spans]] = {}

    def _with(self, word: str, rows: Words) -> ReleaseSet:
        """Return the releases of the row that lists `word`."""
        if not rows:
            return frozenset()
        # The rows belong to the table, so their identity lasts as long as this reader.
        if id(rows) not in self._indexes:
            self._indexes[id(rows)] = {listed: spans for spans, words in rows.items() for listed in words.split()}
        return self._in(self._indexes[id(rows)].get(word, ""))

    def _starting(self, prefix: str, rows: Words) -> Iterator[tuple[str, ReleaseSet]]:
        """Yield each word that starts with `prefix`, with its releases."""
        for spans, words in rows.items():
            for word in words.split():
                if word.startswith(prefix):
                    yield word, self._in(spans)

    def _in(self, spans: Spans) -> ReleaseSet:
        if spans not in self._spans:
            self._spans[spans] = frozenset(parse_spans(spans, self._releases, self._path))
        return self._spans[spans]
