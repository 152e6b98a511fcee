"""How sure each module, class and function is to be used by the programs."""

import ast
from collections.abc import Iterator, Mapping

from ftenv.readers.code.guards import Odds
from ftenv.readers.code.resolver import Resolver
from ftenv.readers.code.scopes import CodeScope, Site, last_name

Step = tuple[CodeScope, Odds]


def reach(programs: Mapping[CodeScope, Odds], resolver: Resolver) -> dict[CodeScope, Odds]:
    """Return the odds of all that is used. To mention a function counts as running it, since it may be handed on."""
    steps = _Steps(resolver)
    found: dict[CodeScope, Odds] = {}
    pending: list[Step] = []
    for program, odds in programs.items():
        pending.append((program, odds))
        # What a program never mentions may still be started, by a decorator or from the command line.
        mentioned = {last_name(site.node) for scope in program.with_descendants() for site in scope.mentions}
        pending += [(scope, Odds.MAYBE) for scope in program.children if scope.name not in mentioned]
    while pending:
        scope, odds = pending.pop()
        if odds > found.get(scope, Odds.NONE):
            found[scope] = odds
            pending += [(following, min(odds, its_odds)) for following, its_odds in steps.after(scope)]
    return found


class _Steps:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._guards = resolver.guards
        self._steps: dict[CodeScope, list[Step]] = {}
        self._names: set[str] = set()
        """All that a function or class may be called."""
        for scope in resolver.project.scopes:
            self._names.add(scope.name)
            self._names.update(site.node.asname or "" for _, site in scope.imports if isinstance(site.node, ast.alias))

    def after(self, scope: CodeScope) -> list[Step]:
        if scope not in self._steps:
            self._steps[scope] = [*self._imported(scope), *self._members(scope)]
            for site in scope.mentions:
                if last_name(site.node) in self._names:
                    self._steps[scope] += self._mention(site)
        return self._steps[scope]

    def _imported(self, scope: CodeScope) -> Iterator[Step]:
        for imported, site in scope.imports:
            for module in self._resolver.project.modules_run_by(imported, scope.module):
                odds = self._guards.odds(site.branch, "import")
                if site.branch and site.branch.kind == "try":  # the project's own modules are meant to be there
                    odds = max(odds, Odds.MAYBE)
                yield module, odds

    def _members(self, scope: CodeScope) -> Iterator[Step]:
        """Whoever has an instance may call any method, as a library does with a callback."""
        if not scope.is_class:
            return
        for method in scope.children:
            is_constructor = method.name in ("__init__", "__post_init__")
            odds = self._guards.odds(method.branch, "call")
            yield method, odds if is_constructor else min(odds, Odds.MAYBE)
        for ancestor in self._resolver.classes.lineage(scope):
            if isinstance(ancestor, CodeScope):
                yield ancestor, Odds.SURE

    def _mention(self, site: Site) -> Iterator[Step]:
        odds = self._guards.odds(site.branch, "call")
        for value, value_odds in self._resolver.values(site).items():
            if isinstance(value, CodeScope):
                yield value, min(odds, value_odds)
