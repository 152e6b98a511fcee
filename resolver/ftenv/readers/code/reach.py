"""Which modules, classes and functions lead to which. To mention a function counts as running it."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ftenv.readers.code.guards import Odds
from ftenv.readers.code.resolver import Resolver
from ftenv.readers.code.scopes import Branch, CodeScope, Site, last_name


class _Step(NamedTuple):
    to: CodeScope
    odds: Odds
    is_the_programs: bool = False
    """Whether it is taken only when its file is the one that is run."""


class Reach:
    def __init__(self, programs: Iterable[CodeScope], resolver: Resolver) -> None:
        self._resolver = resolver
        self._guards = resolver.guards
        self._programs = dict.fromkeys(programs)
        self._steps: dict[CodeScope, list[_Step]] = {}
        self._names: set[str] = set()
        """All that a function or class may be called."""
        for scope in resolver.project.scopes:
            self._names.add(scope.name)
            self._names.update(site.node.asname or "" for _, site in scope.imports if isinstance(site.node, ast.alias))

        self.odds: dict[CodeScope, Odds] = {}
        """How sure each scope is to be used, when every program is run."""
        pending = [(program, Odds.SURE) for program in self._programs]
        while pending:
            scope, odds = pending.pop()
            if odds > self.odds.get(scope, Odds.NONE):
                self.odds[scope] = odds
                pending += [(step.to, min(odds, step.odds)) for step in self._steps_from(scope)]

    def programs_leading_to(self, ends: Iterable[CodeScope]) -> set[CodeScope]:
        """Return the programs that may get to one of `ends` when they are run alone."""
        before = defaultdict(set)
        for scope, steps in self._steps.items():
            for step in steps:
                if step.odds != Odds.NONE and not step.is_the_programs:
                    before[step.to].add(scope)
        leading = set(ends)
        pending = list(leading)
        while pending:
            new = before[pending.pop()] - leading
            leading |= new
            pending += new
        return {each for each in self._programs if any(step.to in leading for step in self._steps[each])}

    def _steps_from(self, scope: CodeScope) -> list[_Step]:
        if scope not in self._steps:
            steps = [*self._imported(scope), *self._members(scope), *self._unmentioned(scope)]
            for site in scope.mentions:
                if last_name(site.node) in self._names:
                    steps += self._mention(site)
            self._steps[scope] = list(dict.fromkeys(steps))
        return self._steps[scope]

    def _imported(self, scope: CodeScope) -> Iterator[_Step]:
        for imported, site in scope.imports:
            for module in self._resolver.project.modules_run_by(imported, scope.module):
                odds = self._guards.odds(site.branch, "import")
                if site.branch and site.branch.kind == "try":  # the project's own modules are meant to be there
                    odds = max(odds, Odds.MAYBE)
                yield _Step(module, odds, _is_under_main(site.branch))

    def _members(self, scope: CodeScope) -> Iterator[_Step]:
        """Whoever has an instance may call any method, as a library does with a callback."""
        if not scope.is_class:
            return
        for method in scope.children:
            is_constructor = method.name in ("__init__", "__post_init__")
            odds = self._guards.odds(method.branch, "call")
            yield _Step(method, odds if is_constructor else min(odds, Odds.MAYBE))
        for ancestor in self._resolver.classes.own_lineage(scope):
            yield _Step(ancestor, Odds.SURE)

    def _unmentioned(self, scope: CodeScope) -> Iterator[_Step]:
        """What a program never mentions may still be started, by a decorator or from the command line."""
        if scope in self._programs:
            mentioned = {last_name(site.node) for each in scope.with_descendants() for site in each.mentions}
            for child in scope.children:
                if child.name not in mentioned:
                    yield _Step(child, Odds.MAYBE, is_the_programs=True)

    def _mention(self, site: Site) -> Iterator[_Step]:
        for value, odds in self._resolver.values(site).items():
            if isinstance(value, CodeScope):
                yield _Step(value, min(odds, self._guards.odds(site.branch, "call")), _is_under_main(site.branch))


def _is_under_main(branch: Branch | None) -> bool:
    return branch is not None and any(each.kind == "main" for each in branch.outwards())
