"""Mistakes in `models.toml` that its schema cannot see."""

import re
from collections import Counter
from collections.abc import Iterator

from packaging.utils import is_normalized_name

from ftenv.database.models import ModelTable, whole_words


def lint_models(table: ModelTable) -> Iterator[str]:
    """Yield a line for each mistake."""
    broken = list(_patterns(table))
    yield from broken
    if not broken:
        yield from _examples(table)
    yield from _quantizations(table)


def _patterns(table: ModelTable) -> Iterator[str]:
    patterns = [name for family in table.families for name in family.names]
    patterns += [word for suffix in table.suffixes for word in suffix.words]
    for pattern in patterns:
        try:
            re.compile(whole_words(pattern))
        except re.error as error:
            yield f"pattern {pattern!r}: {error.msg}"


def _examples(table: ModelTable) -> Iterator[str]:
    for family in table.families:
        for example in family.examples:
            guess = table.guess(example)
            if guess is None:
                yield f"{example} matches no family, and is an example of {family.model_type}"
            elif guess.model_type != family.model_type:
                yield f"{example} matches {guess.model_type}, and is an example of {family.model_type}"


def _quantizations(table: ModelTable) -> Iterator[str]:
    named = {suffix.quantization for suffix in table.suffixes}
    named |= {row.method for row in table.quantizations}
    general_rows = Counter(row.method for row in table.quantizations if row.transformers is None)
    for method in sorted(filter(None, named)):
        if general_rows[method] != 1:
            yield f"quantization {method} needs one row without `transformers`, and has {general_rows[method]}"
    for row in table.quantizations:
        for package in row.packages:
            if not is_normalized_name(package):
                yield f"{package} is not a normalized package name"
