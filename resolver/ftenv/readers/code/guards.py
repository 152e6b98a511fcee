"""How sure a line is to run. Code that looks at versions, or catches their errors, has seen to them itself."""

import ast
import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import takewhile
from typing import Literal

from ftenv.readers.code.lookup import MAX_BINDINGS, bindings_of
from ftenv.readers.code.project import Project
from ftenv.readers.code.scopes import (
    Assignment,
    Binding,
    Branch,
    CodeScope,
    Import,
    Site,
    dotted,
    ends_the_program,
    last_name,
)


class Odds(IntEnum):
    NONE = 0
    """It is not run, or it is guarded. It binds nothing."""
    MAYBE = 1
    SURE = 2


Act = Literal["import", "call"]

_LOOKS_AT_VERSIONS = re.compile(
    r"(?i)(?:^|_)version|^(?:hasattr|signature|getfullargspec|fields|dir|find_spec|co_varnames|__dataclass_fields__)$"
    r"|^_?is_\w+_(?:available|greater\w*|less\w*)$"
)
_CATCHES: dict[Act, set[str]] = {
    "import": {"ImportError", "ModuleNotFoundError", "AttributeError", "RuntimeError"},
    "call": {"TypeError", "AttributeError"},
}
_CATCHES_ALL = {"Exception", "BaseException"}
_MAX_HOPS = 3
_SHORT_BLOCK = 3  # statements


class Guards:
    def __init__(self, project: Project, programs: set[CodeScope]) -> None:
        """`programs` are the modules that are run, and not only imported."""
        self._project = project
        self._programs = programs
        self._known: dict[tuple[Branch, Act], Odds] = {}
        self._version_checks: dict[tuple[ast.AST, int], bool] = {}

    def odds(self, branch: Branch | None, act: Act) -> Odds:
        """Return how sure it is that a failing import or call in `branch` stops the run, once its function runs."""
        if branch is None:
            return Odds.SURE
        if (branch, act) not in self._known:
            unknown = list(takewhile(lambda each: (each, act) not in self._known, branch.outwards()))
            for each in reversed(unknown):
                self._known[each, act] = min(self.own_odds(each, act), self.odds(each.parent, act))
        return self._known[branch, act]

    def own_odds(self, branch: Branch, act: Act) -> Odds:
        """Return the odds that this condition alone leaves."""
        match branch.kind:
            case "never":
                return Odds.NONE
            case "main":
                return Odds.SURE if branch.scope.module in self._programs else Odds.NONE
            case "try":
                return _odds_in_try(branch.node, act)
            case "handler":
                is_fallback = Odds.NONE in (_odds_in_try(branch.node, "import"), _odds_in_try(branch.node, "call"))
                return Odds.NONE if is_fallback else Odds.MAYBE
        if self._looks_at_versions(Site(branch.node, branch.scope, branch.parent), _MAX_HOPS):
            return Odds.NONE
        return Odds.SURE if branch.kind == "after" else Odds.MAYBE

    def _looks_at_versions(self, site: Site, hops: int) -> bool:
        if (site.node, hops) not in self._version_checks:
            self._version_checks[site.node, hops] = self._search(site, hops)
        return self._version_checks[site.node, hops]

    def _search(self, site: Site, hops: int) -> bool:
        nodes = list(ast.walk(site.node))
        if any(_is_about_versions(last_name(node)) for node in nodes):
            return True
        if hops == 0:
            return False
        # The `args` of `args.flag` is made of much else, so only its own assignment is looked at.
        owners = {node.value for node in nodes if isinstance(node, ast.Attribute | ast.Subscript)}
        for node in nodes:
            if isinstance(node, ast.Name):
                hops_left = 0 if node in owners else hops - 1
                _, bindings = bindings_of(node.id, site.at(node))
                if any(self._holds_a_check(binding, hops_left) for binding in bindings):
                    return True
        return False

    def _holds_a_check(self, binding: Binding, hops: int) -> bool:
        """Return whether a name is bound to the outcome of a check, or to a function that makes one."""
        site = binding.site
        match meaning := binding.meaning:
            case Assignment(ast.Constant(bool())) if site.branch:  # as in `except ImportError: HAS_IT = False`
                return site.branch.kind == "handler" and self.own_odds(site.branch, "import") == Odds.NONE
            case Assignment(value):
                return self._looks_at_versions(site.at(value), hops)
            case CodeScope() if not meaning.is_class:
                return any(self._looks_at_versions(returned, hops) for returned in meaning.returns[:MAX_BINDINGS])
            case Import() if hops:
                stem = self._project.stem(meaning, site.scope.module)
                module = self._project.module_at(stem) if stem else None
                there = module.bindings.get(meaning.name, []) if module else []
                return any(self._holds_a_check(each, hops - 1) for each in there)
        return False


@lru_cache(maxsize=4096)
def _is_about_versions(name: str) -> bool:
    return _LOOKS_AT_VERSIONS.search(name) is not None


def _odds_in_try(node: ast.AST, act: Act) -> Odds:
    if isinstance(node, ast.Call):  # contextlib.suppress
        suppressed = set(map(last_name, node.args))
        return Odds.NONE if suppressed & (_CATCHES[act] | _CATCHES_ALL) else Odds.SURE
    assert isinstance(node, ast.Try | ast.TryStar)
    odds = Odds.SURE
    for handler in node.handlers:
        if ends_the_program(handler.body):
            continue
        caught = set(_caught_by(handler))
        if caught & _CATCHES[act]:
            return Odds.NONE
        if caught & _CATCHES_ALL:
            # Around a whole run, such a handler only reports that the run has failed.
            is_meant = _is_about_imports(node.body) if act == "import" else _tries_again(node.body, handler)
            odds = min(odds, Odds.NONE if is_meant else Odds.MAYBE)
        elif "ImportError" in caught:  # what is called may not have been imported
            odds = min(odds, Odds.MAYBE)
    return odds


def _caught_by(handler: ast.ExceptHandler) -> Iterator[str]:
    if handler.type is None:
        yield "BaseException"
    elif isinstance(handler.type, ast.Tuple):
        yield from map(last_name, handler.type.elts)
    else:
        yield last_name(handler.type)


def _is_about_imports(body: list[ast.stmt]) -> bool:
    others = [statement for statement in body if not isinstance(statement, ast.Import | ast.ImportFrom)]
    return len(others) < len(body) and len(others) <= _SHORT_BLOCK


def _tries_again(body: list[ast.stmt], handler: ast.ExceptHandler) -> bool:
    """Return whether the handler assigns a variable from the same callee as the body does."""
    return not _callees_assigned(body).isdisjoint(_callees_assigned(handler.body))


def _callees_assigned(body: list[ast.stmt]) -> set[str]:
    callees = set()
    for statement in body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Assign | ast.Return) and isinstance(node.value, ast.Call):
                callees.add(dotted(node.value.func))
    return callees - {""}
