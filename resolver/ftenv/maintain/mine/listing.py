"""The names that one module of a release has."""

from typing import NamedTuple

from ftenv.database.frames.schema import Indexed
from ftenv.maintain.mine.definitions import Definitions


class Listing(NamedTuple):
    """Submodules are left out, since all modules are listed apart."""

    names: frozenset[str] = frozenset()
    optional: frozenset[str] = frozenset()
    """Those that it binds under a condition, such as that another package is installed."""
    doubtful: frozenset[str] = frozenset()
    """The further names that it may have."""
    is_open: bool = False
    """It may have any name."""


def list_module(definitions: Definitions, module: str, indexed: Indexed) -> Listing:
    release = definitions.names.release
    outline = release.outline(module)
    bindings = definitions.bindings(module)
    listed = definitions.names.of_module(module)
    names = set(listed.certain)
    doubtful = listed.doubtful | definitions.bindings(definitions.top).given_to_others
    if module == definitions.top:
        for source in indexed.hints:
            if f"{module}.{source}" in release.modules:
                doubtful |= release.outline(f"{module}.{source}").words

    if not outline.is_lazy and not outline.stars:
        names -= bindings.for_type_checkers
    # A star brings a private name only if `__all__` has it, and a lazy module serves only what it is told of.
    uncertain = {name for name in names if name.startswith("_") and name not in outline.bindings}
    uncertain |= names & bindings.deleted
    uncertain |= (names & bindings.for_type_checkers) - outline.words
    if outline.is_lazy:
        uncertain -= listed.gathered
    names -= uncertain
    doubtful |= uncertain

    optional = (names & outline.bindings.keys()) - bindings.unconditional - listed.starred - listed.gathered

    def tidy(words: set[str]) -> frozenset[str]:
        ordinary = (word for word in words if word.isidentifier() and not word.endswith("__"))
        return frozenset(word for word in ordinary if f"{module}.{word}" not in release.modules)

    is_open = listed.has_unknown_stars or (outline.is_open and bindings.reaches_itself)
    return Listing(tidy(names - optional), tidy(optional), tidy(doubtful - names), is_open)
