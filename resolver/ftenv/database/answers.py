"""General answers, which the code chooses and the database words."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ftenv.core.errors import InputError
from ftenv.core.finding import Category, Evidence, Finding
from ftenv.core.record import Record
from ftenv.database.rules import Id, Text

PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z_][a-z0-9_]*)\}")


class GeneralAnswer(Record, frozen=True):
    """The usual causes of something, for when nothing more particular is known."""

    id: Id
    category: Category
    title: Text
    cause: Text
    fix: Text
    evidence: Annotated[tuple[Evidence, ...], Meta(min_length=1)]

    @property
    def placeholders(self) -> set[str]:
        return set(PLACEHOLDER.findall(f"{self.title} {self.cause} {self.fix}"))

    def finding(self, /, **values: object) -> Finding:
        """Return the answer with its {placeholders} filled. One that has no value stays as it is."""

        def filled(text: str) -> str:
            return PLACEHOLDER.sub(lambda placeholder: str(values.get(placeholder[1], placeholder[0])), text)

        return Finding(
            id=self.id,
            severity="error",
            category=self.category,
            title=filled(self.title),
            cause=filled(self.cause),
            fix=filled(self.fix),
            evidence=self.evidence,
        )


def check_patterns(patterns: Iterable[str], path: Path) -> None:
    """Raises InputError for one that is no regular expression."""
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise InputError(f"{path}: pattern {pattern!r}: {error}") from None
