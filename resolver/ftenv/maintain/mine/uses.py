"""What one module's code uses, and under which conditions."""

import ast
import re
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

from ftenv.maintain.mine.outline import Definition, dotted, imported

MODULE_SCOPE = ""
SOMETIMES = "?"
"""A guard that depends on the run, not on what is installed."""

_ABOUT_PACKAGES = re.compile(r"availab|version|_greater|_less|_equal|find_spec|hasattr|signature|has_|\d_\d", re.I)
_CAUGHT = {"ImportError", "ModuleNotFoundError", "AttributeError", "TypeError", "Exception", "BaseException"}

Guards = tuple[str, ...]


class Use(Struct, frozen=True, array_like=True):
    kind: Literal["import", "attribute", "call", "raise", "require"]
    reference: str
    """`module:name`; `self.name` or `super.name` in a method; for `require`, a requirement."""
    guards: Guards
    """Python expressions that are all true where it stands."""
    keywords: tuple[str, ...] = ()


def uses(tree: ast.Module, module: str, package: str) -> dict[str, list[Use]]:
    """By scope: the module's own, and each `function` or `Class.method`."""
    defined = {node.name for node in ast.walk(tree) if isinstance(node, Definition | ast.ClassDef)}
    future = any(isinstance(node, ast.ImportFrom) and node.module == "__future__" for node in tree.body)
    top = _Scope(package, {name: f"{module}:{name}" for name in defined}, annotations=not future)
    top.block(tree.body, ())
    found = {MODULE_SCOPE: list(top.found)}
    for name, (node, guards) in top.functions.items():
        found[name] = list(top.inner(node, guards).found)
    return found


class _Scope:
    def __init__(self, package: str, names: Mapping[str, str], *, annotations: bool) -> None:
        self._package, self._names, self._annotations = package, dict(names), annotations
        self._imported: set[str] = set()
        self._owner = ""
        self.found: dict[Use, None] = {}
        self.functions: dict[str, tuple[Definition, Guards]] = {}

    def inner(self, node: Definition, guards: Guards) -> "_Scope":
        scope = _Scope(self._package, self._names, annotations=False)
        arguments = node.args
        for each in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs):
            scope._names.pop(each.arg, None)
        scope.block(node.body, guards)
        for nested, where in scope.functions.values():
            scope.found |= scope.inner(nested, (*where, SOMETIMES)).found
        return scope

    def block(self, body: Iterable[ast.stmt], guards: Guards) -> None:
        for node in body:
            self._statement(node, guards)
            if isinstance(node, ast.If) and not node.orelse and isinstance(node.body[-1], ast.Return | ast.Raise):
                otherwise = _guard(node.test, holds=False)
                # A check that raises is taken to pass in ordinary training.
                guards = _with(guards, otherwise) if isinstance(node.body[-1], ast.Return) else guards
            elif _may_leave(node):
                guards = _with(guards, SOMETIMES)

    def _statement(self, node: ast.stmt, guards: Guards) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                self._bind(node)
                self.found |= {Use("import", each, guards): None for _, _, each in imported(node, self._package)}
            case ast.If(test, body, orelse):
                self._expression(test, guards)
                if dotted(test).endswith("TYPE_CHECKING") or "__main__" in ast.dump(test):
                    self.block(orelse, guards)
                else:
                    self.block(body, _with(guards, _guard(test, holds=True)))
                    self.block(orelse, _with(guards, _guard(test, holds=False)))
            case ast.Try(body, handlers, orelse, finalbody):
                if any(map(_forgives, handlers)):
                    self._forget(node)
                else:
                    self.block((*body, *orelse), guards)
                self.block(finalbody, guards)
            case ast.With(items) if any("suppress" in ast.dump(item) for item in items):
                self._forget(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._header(node, guards)
                self.functions[f"{self._owner}{node.name}"] = node, guards
            case ast.ClassDef(name, bases, _, body, decorators):
                self._expressions((*bases, *decorators), guards)
                outer, self._owner, names = self._owner, f"{self._owner}{name}.", dict(self._names)
                self.block(body, guards)
                self._owner, self._names = outer, names
            case ast.Raise():
                self.found[Use("raise", "", guards)] = None
            case ast.AnnAssign(target, annotation, value):
                self._expressions((value, target, annotation if self._annotations else None), guards)
            case ast.Match():
                self._expression(node.subject, guards)
                for case in node.cases:
                    self.block(case.body, _with(guards, SOMETIMES))
            case _:
                parts = [each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.stmt)]
                self._expressions(reversed(parts), guards)  # a value before the name that it is assigned to
                self.block(getattr(node, "body", ()), guards)

    def _bind(self, node: ast.Import | ast.ImportFrom) -> None:
        for name, reference, _ in imported(node, self._package):
            # A name that branches bind differently could be either.
            is_ambiguous = name in self._imported and self._names.get(name) != reference
            self._names[name] = "" if is_ambiguous else reference
            self._imported.add(name)

    def _forget(self, node: ast.stmt) -> None:
        """Code that is allowed to fail: nothing can be said of the names that it imports."""
        for each in ast.walk(node):
            if isinstance(each, ast.Import | ast.ImportFrom):
                names = [name for name, bound, _ in imported(each, self._package) if self._names.get(name) != bound]
                self._names |= dict.fromkeys(names, "")

    def _header(self, node: Definition, guards: Guards) -> None:
        arguments = node.args
        self._expressions((*node.decorator_list, *arguments.defaults, *arguments.kw_defaults), guards)
        if self._annotations:
            named = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
            self._expressions((node.returns, *(each.annotation for each in named)), guards)

    def _expressions(self, nodes: Iterable[ast.AST | None], guards: Guards) -> None:
        for node in nodes:
            if node is not None:
                self._expression(node, guards)

    def _expression(self, node: ast.AST, guards: Guards) -> None:
        match node:
            case ast.Constant():
                pass
            case ast.Name(name, ast.Store()):
                self._names.pop(name, None)
            case ast.Name():
                pass
            case ast.Attribute(_, _, ast.Load()) if dotted(node):
                if reference := self._reference(dotted(node)):
                    self.found[Use("attribute", reference, guards)] = None
            case ast.Call(callee, arguments, keywords):
                self._call(node, guards)
                self._expressions((callee, *arguments, *(each.value for each in keywords)), guards)
            case ast.IfExp(test, body, orelse):
                self._expression(test, guards)
                self._expression(body, _with(guards, _guard(test, holds=True)))
                self._expression(orelse, _with(guards, _guard(test, holds=False)))
            case ast.BoolOp(operator, values):
                for value in values:
                    self._expression(value, guards)
                    guards = _with(guards, _guard(value, holds=isinstance(operator, ast.And)))
            case ast.Lambda() | ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                names = dict(self._names)
                self._expressions(reversed(list(ast.iter_child_nodes(node))), _with(guards, SOMETIMES))
                self._names = names
            case _:
                self._expressions(ast.iter_child_nodes(node), guards)

    def _call(self, node: ast.Call, guards: Guards) -> None:
        name = dotted(node.func)
        match node:
            case ast.Call(_, [ast.Constant(str(requirement)), *_]) if "require_version" in name:
                self.found[Use("require", requirement, guards)] = None
                return
            case ast.Call(ast.Attribute(ast.Call(ast.Name("super")), method)):
                reference = f"super.{method}"
            case _:
                reference = name if name.startswith("self.") else self._reference(name)
        if reference:
            self.found[Use("call", reference, guards, tuple(each.arg for each in node.keywords if each.arg))] = None

    def _reference(self, name: str) -> str:
        first, _, rest = name.partition(".")
        start = self._names.get(first, "")
        return start and f"{start}{'.' * bool(rest and not start.endswith(':'))}{rest}"


def _guard(test: ast.expr, *, holds: bool) -> str:
    names = (each.id if isinstance(each, ast.Name) else getattr(each, "attr", "") for each in ast.walk(test))
    if not _ABOUT_PACKAGES.search(" ".join(names)):
        return SOMETIMES
    return ast.unparse(test if holds else ast.UnaryOp(ast.Not(), test))


def _with(guards: Guards, guard: str) -> Guards:
    return guards if guard in guards else (*guards, guard)


def _forgives(handler: ast.ExceptHandler) -> bool:
    caught = (
        {dotted(each) for each in ast.walk(handler.type) if isinstance(each, ast.Name)} if handler.type else _CAUGHT
    )
    is_last_word = isinstance(handler.body[-1], ast.Raise)
    return not is_last_word and any(name in _CAUGHT or "NotAvailable" in name for name in caught)


def _may_leave(node: ast.stmt) -> bool:
    """Whether the statements after `node` may be skipped."""
    if isinstance(node, Definition | ast.ClassDef):
        return False
    inner = (*getattr(node, "body", ()), *getattr(node, "orelse", ()))
    inner += tuple(line for handler in getattr(node, "handlers", ()) for line in handler.body)
    if isinstance(node, ast.For | ast.While):
        return any(isinstance(each, ast.Return) for line in inner for each in ast.walk(line))
    return isinstance(node, ast.Return | ast.Continue | ast.Break) or any(map(_may_leave, inner))
