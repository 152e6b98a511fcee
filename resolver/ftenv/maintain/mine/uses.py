"""What one module's code uses, and under which conditions."""

import ast
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from msgspec import Struct

from ftenv.maintain.mine.flow import SOMETIMES, Guards, forgives, guards_after, with_guard, with_test
from ftenv.maintain.mine.references import with_attributes
from ftenv.maintain.mine.syntax import DefinitionNode, FunctionNode, ImportNode, dotted, imported_names

MODULE_SCOPE = ""
_UNKNOWN = ""
"""What a name refers to when that cannot be told."""


class Use(Struct, frozen=True, array_like=True):
    kind: Literal["import", "attribute", "call", "raise", "require"]
    reference: str
    """`module:name`; `self.name` or `super.name` in a method; for `require`, a requirement."""
    guards: Guards
    keywords: tuple[str, ...] = ()
    """Those that a call passes."""


def read_uses(tree: ast.Module, module: str, package: str, checkers: Collection[str] = ()) -> dict[str, list[Use]]:
    """Return the uses in each scope: the module's own, and that of each `function` or `Class.method`.

    `checkers` are the functions that, like `require_version`, raise unless their first argument is met.
    """
    defined = {}
    for node in ast.walk(tree):
        if isinstance(node, DefinitionNode):
            defined[node.name] = f"{module}:{node.name}"
    imports_future = any(isinstance(node, ast.ImportFrom) and node.module == "__future__" for node in tree.body)

    top = _Scope(package, defined, checkers, evaluates_annotations=not imports_future)
    top.read_block(tree.body, ())
    uses = {MODULE_SCOPE: top.uses}
    for name, (function, guards) in top.functions.items():
        uses[name] = top.uses_in(function, guards)
    return uses


class _Scope:
    """Reads the code of a module or of one function, in the order in which it runs."""

    def __init__(
        self, package: str, references: Mapping[str, str], checkers: Collection[str], *, evaluates_annotations: bool
    ) -> None:
        self._package = package
        self._checkers = checkers
        self._references = dict(references)  # what each name refers to, at the place being read
        self._evaluates_annotations = evaluates_annotations
        self._imported: set[str] = set()
        self._class_prefix = ""
        self._uses: list[Use] = []
        self.functions: dict[str, tuple[FunctionNode, Guards]] = {}
        """Those that it defines. Their bodies are not read along with the scope."""

    @property
    def uses(self) -> list[Use]:
        """Each use once, in order."""
        return list(dict.fromkeys(self._uses))

    def uses_in(self, function: FunctionNode, guards: Guards) -> list[Use]:
        """Return the uses in a function that this scope defines, with those of the functions nested in it."""
        scope = _Scope(self._package, self._references, self._checkers, evaluates_annotations=False)
        for parameter in _named_parameters(function):
            scope._references.pop(parameter.arg, None)
        scope.read_block(function.body, guards)
        for nested, nested_guards in scope.functions.values():
            scope._uses += scope.uses_in(nested, (*nested_guards, SOMETIMES))
        return scope.uses

    def read_block(self, body: Iterable[ast.stmt], guards: Guards) -> None:
        for node in body:
            self._read_statement(node, guards)
            guards = guards_after(node, guards)

    def _read_statement(self, node: ast.stmt, guards: Guards) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                self._read_import(node, guards)
            case ast.If():
                self._read_if(node, guards)
            case ast.Try():
                self._read_try(node, guards)
            case ast.With(items) if any("suppress" in ast.dump(item) for item in items):
                self._forget_imports(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._read_header(node, guards)
                self.functions[self._class_prefix + node.name] = (node, guards)
            case ast.ClassDef():
                self._read_class(node, guards)
            case ast.Raise():
                self._uses.append(Use("raise", "", guards))
            case ast.AnnAssign():
                self._read_expressions([node.value, node.target], guards)
                if self._evaluates_annotations:
                    self._read_expression(node.annotation, guards)
            case ast.Match():
                self._read_expression(node.subject, guards)
                for case in node.cases:
                    self.read_block(case.body, with_guard(guards, SOMETIMES))
            case _:
                parts = [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.stmt)]
                self._read_expressions(reversed(parts), guards)  # a value before the name that it is assigned to
                self.read_block(getattr(node, "body", ()), guards)

    def _read_import(self, node: ImportNode, guards: Guards) -> None:
        for item in imported_names(node, self._package):
            name = item.local_name
            # A name that branches bind differently could be either.
            is_ambiguous = name in self._imported and self._references.get(name) != item.bound_to
            self._references[name] = _UNKNOWN if is_ambiguous else item.bound_to
            self._imported.add(name)
            self._uses.append(Use("import", item.imported, guards))

    def _read_if(self, node: ast.If, guards: Guards) -> None:
        self._read_expression(node.test, guards)
        is_false_on_import = dotted(node.test).endswith("TYPE_CHECKING") or "__main__" in ast.dump(node.test)
        if is_false_on_import:
            self.read_block(node.orelse, guards)
            return
        self.read_block(node.body, with_test(guards, node.test, holds=True))
        self.read_block(node.orelse, with_test(guards, node.test, holds=False))

    def _read_try(self, node: ast.Try, guards: Guards) -> None:
        if any(forgives(handler) for handler in node.handlers):
            self._forget_imports(node)
        else:
            self.read_block([*node.body, *node.orelse], guards)
        self.read_block(node.finalbody, guards)

    def _forget_imports(self, node: ast.stmt) -> None:
        """Pass over code that is allowed to fail. Nothing can be said of the names that it imports."""
        for inner in ast.walk(node):
            if not isinstance(inner, ImportNode):
                continue
            for item in imported_names(inner, self._package):
                if self._references.get(item.local_name) != item.bound_to:
                    self._references[item.local_name] = _UNKNOWN

    def _read_header(self, node: FunctionNode, guards: Guards) -> None:
        """Read the parts of a function that run as it is defined."""
        self._read_expressions(node.decorator_list, guards)
        self._read_expressions(node.args.defaults, guards)
        self._read_expressions(node.args.kw_defaults, guards)
        if self._evaluates_annotations:
            annotations = [parameter.annotation for parameter in _named_parameters(node)]
            self._read_expressions([node.returns, *annotations], guards)

    def _read_class(self, node: ast.ClassDef, guards: Guards) -> None:
        self._read_expressions([*node.bases, *node.decorator_list], guards)
        outer_prefix = self._class_prefix
        outer_references = dict(self._references)
        self._class_prefix = f"{outer_prefix}{node.name}."
        self.read_block(node.body, guards)
        self._class_prefix = outer_prefix
        self._references = outer_references

    def _read_expressions(self, nodes: Iterable[ast.AST | None], guards: Guards) -> None:
        for node in nodes:
            if node is not None:
                self._read_expression(node, guards)

    def _read_expression(self, node: ast.AST, guards: Guards) -> None:
        match node:
            case ast.Name(id=name, ctx=ast.Store()):
                self._references.pop(name, None)
            case ast.Name() | ast.Constant():
                pass
            case ast.Attribute(ctx=ast.Load()) if dotted(node):
                reference = self._resolve(dotted(node))
                if reference:
                    self._uses.append(Use("attribute", reference, guards))
            case ast.Call():
                self._note_call(node, guards)
                keyword_values = [keyword.value for keyword in node.keywords]
                self._read_expressions([node.func, *node.args, *keyword_values], guards)
            case ast.IfExp():
                self._read_expression(node.test, guards)
                self._read_expression(node.body, with_test(guards, node.test, holds=True))
                self._read_expression(node.orelse, with_test(guards, node.test, holds=False))
            case ast.BoolOp():
                goes_on_if_true = isinstance(node.op, ast.And)
                for value in node.values:
                    self._read_expression(value, guards)
                    guards = with_test(guards, value, holds=goes_on_if_true)
            case ast.Lambda() | ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                outer_references = dict(self._references)
                parts = list(ast.iter_child_nodes(node))
                self._read_expressions(reversed(parts), with_guard(guards, SOMETIMES))
                self._references = outer_references
            case _:
                self._read_expressions(ast.iter_child_nodes(node), guards)

    def _note_call(self, node: ast.Call, guards: Guards) -> None:
        name = dotted(node.func)
        is_checker = "require_version" in name or name.rpartition(".")[2] in self._checkers
        match node:
            case ast.Call(args=[ast.Constant(str(requirement)), *_]) if is_checker:
                self._uses.append(Use("require", requirement, guards))
                return
            case ast.Call(func=ast.Attribute(ast.Call(ast.Name("super")), method)):
                reference = f"super.{method}"
            case _ if name.startswith("self."):
                reference = name
            case _:
                reference = self._resolve(name)
        if reference:
            keywords = tuple(keyword.arg for keyword in node.keywords if keyword.arg)
            self._uses.append(Use("call", reference, guards, keywords))

    def _resolve(self, dotted_name: str) -> str:
        """Return the reference that a name like `nn.Linear` stands for here, or an empty string if that is unknown."""
        first, *attributes = dotted_name.split(".")
        start = self._references.get(first, _UNKNOWN)
        if start == _UNKNOWN:
            return _UNKNOWN
        return with_attributes(start, attributes)


def _named_parameters(function: FunctionNode) -> list[ast.arg]:
    arguments = function.args
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
