"""Which of a name's bindings can be in force where it is used."""

import ast
from bisect import bisect_left

from ftenv.readers.code.scopes import Binding, Branch, CodeScope, Site

MAX_BINDINGS = 12
"""How many of a name's bindings are looked at, so that the work grows only with the length of the file."""


def bindings_of(name: str, site: Site) -> tuple[CodeScope | None, list[Binding]]:
    """Return the scope that binds the name, and the bindings that may reach `site`, the latest first."""
    scope: CodeScope | None = site.scope
    while scope:
        is_visible = scope is site.scope or not scope.is_class
        if is_visible and name in scope.bindings:
            if scope is not site.scope:
                return scope, final_bindings(scope.bindings[name])
            bindings = scope.bindings[name]
            count = bisect_left(bindings, True, key=lambda binding: not is_before(binding.site.node, site.node))
            if count or not scope.is_class:
                end = count or len(bindings)  # in a loop, a later binding may come first
                return scope, _until_one_is_certain(bindings[max(end - MAX_BINDINGS, 0) : end], site.branch)
        scope = scope.parent
    return None, []


def final_bindings(bindings: list[Binding]) -> list[Binding]:
    """Return those that may be in force once their scope has run, the latest first."""
    return _until_one_is_certain(bindings[-MAX_BINDINGS:], None)


def is_before(first: ast.AST, second: ast.AST) -> bool:
    """Return whether `first` ends before `second` starts."""
    end = (getattr(first, "end_lineno", 0), getattr(first, "end_col_offset", 0))
    start = (getattr(second, "lineno", 0), getattr(second, "col_offset", 0))
    return end <= start


def encloses(outer: Branch | None, inner: Branch | None) -> bool:
    """Return whether lines in `inner` run only after those in `outer` could."""
    while outer and outer.kind in ("after", "main"):
        outer = outer.parent
    return outer is None or (inner is not None and outer in inner.outwards())


def _until_one_is_certain(bindings: list[Binding], branch: Branch | None) -> list[Binding]:
    found = []
    for binding in reversed(bindings):
        found.append(binding)
        if encloses(binding.site.branch, branch):
            break
    return found
