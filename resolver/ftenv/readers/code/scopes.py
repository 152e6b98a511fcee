"""One pass over a file, which notes what each function binds, changes and mentions, and under which conditions."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from ftenv.core.place import Place
from ftenv.readers.code.files import SourceFile

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_EXITS = ("exit", "_exit", "quit", "error")


@dataclass(eq=False)
class Branch:
    """Lines that run only under a condition."""

    kind: Literal["if", "after", "try", "handler", "main", "never"]
    """`after` is what follows an `if` that returns. `main` runs only when the file is the program."""
    node: ast.AST
    """The test, or the `try` or `with` statement. The arms of one statement share it."""
    scope: "CodeScope"
    parent: "Branch | None"

    def outwards(self) -> "Iterator[Branch]":
        branch: Branch | None = self
        while branch:
            yield branch
            branch = branch.parent


class Site(NamedTuple):
    """A piece of syntax, and where it stands."""

    node: ast.AST
    scope: "CodeScope"
    branch: Branch | None

    def at(self, node: ast.AST) -> "Site":
        """Return the site of one of this node's parts."""
        return Site(node, self.scope, self.branch)

    @property
    def place(self) -> Place:
        return self.scope.source.place(getattr(self.node, "lineno", 1))


class Import(NamedTuple):
    module: str
    name: str = ""
    """Empty for `import module`."""
    level: int = 0
    """How many dots the module starts with."""


class Assignment(NamedTuple):
    value: ast.expr
    position: int | None = None
    """Which item of the value it gets, if that is unpacked."""


Meaning: TypeAlias = "Import | Assignment | CodeScope | ast.arg | None"


class Binding(NamedTuple):
    meaning: Meaning
    """None where it cannot be told, as for a loop's variable."""
    site: Site
    """The statement that binds the name."""


@dataclass(eq=False)
class CodeScope:
    """A module, a class or a function."""

    source: SourceFile
    node: ast.Module | ast.ClassDef | FunctionNode
    parent: "CodeScope | None" = None
    branch: Branch | None = None
    """Where in its parent it is defined."""
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    """A class also has what its methods assign to `self.name`, under that very text."""
    changes: dict[str, list[Site]] = field(default_factory=dict)
    """For each variable, the statements and calls that may change the dict that it holds."""
    imports: list[tuple[Import, Site]] = field(default_factory=list)
    calls: list[Site] = field(default_factory=list)
    mentions: list[Site] = field(default_factory=list)
    """The names and attributes that are read."""
    stored_attributes: set[str] = field(default_factory=set)
    returns: list[Site] = field(default_factory=list)
    children: "list[CodeScope]" = field(default_factory=list)

    @property
    def name(self) -> str:
        return "" if isinstance(self.node, ast.Module) else self.node.name

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def owner(self) -> "CodeScope | None":
        """The class whose method this is."""
        return self.parent if self.parent and self.parent.is_class else None

    @property
    def module(self) -> "CodeScope":
        return self.parent.module if self.parent else self

    @property
    def definition(self) -> Site:
        """The `def` or `class` statement."""
        return Site(self.node, self.parent or self, self.branch)

    def is_decorated(self, word: str) -> bool:
        decorators = [] if isinstance(self.node, ast.Module) else self.node.decorator_list
        return any(word in ast.unparse(decorator) for decorator in decorators)

    def with_descendants(self) -> "Iterator[CodeScope]":
        yield self
        for child in self.children:
            yield from child.with_descendants()


def read_scopes(source: SourceFile) -> CodeScope:
    module = CodeScope(source, source.tree)
    _Walker(module).block(source.tree.body, None)
    return module


def dotted(node: ast.AST) -> str:
    """Return the text of an expression like `a.b.c`, and an empty string for any other kind."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return ""


def last_name(node: ast.AST) -> str:
    """Return `name` for both `name` and `anything.name`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def ends_the_program(body: Sequence[ast.stmt]) -> bool:
    match body[-1]:
        case ast.Raise():
            return True
        case ast.Expr(ast.Call(function)):
            # A logger's `error` returns, and a parser's does not.
            name = last_name(function)
            return name in _EXITS and (name != "error" or "parser" in dotted(function))
    return False


class _Walker:
    def __init__(self, scope: CodeScope) -> None:
        self._scope = scope

    def block(self, body: Sequence[ast.stmt], branch: Branch | None) -> None:
        for statement in body:
            self._statement(Site(statement, self._scope, branch))
            if isinstance(statement, ast.If) and isinstance(statement.body[-1], ast.Return | ast.Continue):
                branch = Branch("after", statement.test, self._scope, branch)

    def _statement(self, site: Site) -> None:
        branch = site.branch
        match node := site.node:
            case ast.Import() | ast.ImportFrom():
                self._import(node, site)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._definition(node, site)
            case ast.If():
                self._if(node, branch)
            case ast.Try() | ast.TryStar():
                self._try(node, branch)
            case ast.With() | ast.AsyncWith():
                self._with(node, site)
            case ast.For() | ast.AsyncFor():
                self._expression(node.iter, branch)
                self._assign(node.target, None, site.at(node.iter))
                self.block([*node.body, *node.orelse], branch)
            case ast.While():
                self._expression(node.test, branch)
                self.block([*node.body, *node.orelse], branch)
            case ast.Match():
                self._expression(node.subject, branch)
                for case in node.cases:
                    self.block(case.body, Branch("if", node.subject, self._scope, branch))
            case ast.Assign():
                self._expression(node.value, branch)
                for target in node.targets:
                    self._assign(target, Assignment(node.value), site)
            case ast.AnnAssign():
                if node.value:
                    self._expression(node.value, branch)
                if node.value or self._scope.is_class:
                    self._assign(node.target, Assignment(node.value) if node.value else None, site)
            case ast.AugAssign(target, ast.BitOr()):
                self._expression(node.value, branch)
                self._change(target, site)
            case ast.AugAssign():
                self._expression(node.value, branch)
                self._assign(node.target, None, site)
            case ast.Delete():
                for target in node.targets:
                    if isinstance(target, ast.Subscript):
                        self._change(target.value, site.at(target))
            case ast.Expr(value):
                self._expression(value, branch)
            case ast.Return(value) if value:
                self._expression(value, branch)
                self._scope.returns.append(site.at(value))
            case _:
                self._expression(node, branch)

    def _import(self, node: ast.Import | ast.ImportFrom, site: Site) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                imported = Import(node.module or "", alias.name, node.level)
                self._bind(alias.asname or alias.name, imported, site)
            else:
                imported = Import(alias.name)
                top = alias.name.partition(".")[0]
                self._bind(alias.asname or top, imported if alias.asname else Import(top), site)
            self._scope.imports.append((imported, site.at(alias)))

    def _definition(self, node: ast.ClassDef | FunctionNode, site: Site) -> None:
        inner = CodeScope(self._scope.source, node, self._scope, site.branch)
        self._scope.children.append(inner)
        self._bind(node.name, inner, site)
        evaluated_here = list(node.decorator_list)
        if isinstance(node, ast.ClassDef):
            evaluated_here += node.bases
        else:
            evaluated_here += [default for default in [*node.args.defaults, *node.args.kw_defaults] if default]
            for parameter in ast.iter_child_nodes(node.args):
                if isinstance(parameter, ast.arg):
                    inner.bindings[parameter.arg] = [Binding(parameter, Site(parameter, inner, None))]
        for expression in evaluated_here:
            self._expression(expression, site.branch)
        _Walker(inner).block(node.body, None)

    def _if(self, node: ast.If, branch: Branch | None) -> None:
        self._expression(node.test, branch)
        scope = self._scope
        match node.test:
            case ast.Compare(ast.Name("__name__"), [ast.Eq()]):
                self.block(node.body, Branch("main", node.test, scope, branch))
            case ast.Constant(False) | ast.Name("TYPE_CHECKING") | ast.Attribute(_, "TYPE_CHECKING"):
                self.block(node.body, Branch("never", node.test, scope, branch))
                self.block(node.orelse, branch)
            case _:
                self.block(node.body, Branch("if", node.test, scope, branch))
                self.block(node.orelse, Branch("if", node.test, scope, branch))

    def _try(self, node: ast.Try | ast.TryStar, branch: Branch | None) -> None:
        self.block([*node.body, *node.orelse], Branch("try", node, self._scope, branch))
        for handler in node.handlers:
            self.block(handler.body, Branch("handler", node, self._scope, branch))
        self.block(node.finalbody, branch)

    def _with(self, node: ast.With | ast.AsyncWith, site: Site) -> None:
        branch = site.branch
        for item in node.items:
            self._expression(item.context_expr, site.branch)
            if item.optional_vars:
                self._assign(item.optional_vars, Assignment(item.context_expr), site.at(item.context_expr))
            if isinstance(item.context_expr, ast.Call) and last_name(item.context_expr.func) == "suppress":
                branch = Branch("try", item.context_expr, self._scope, branch)
        self.block(node.body, branch)

    def _assign(self, target: ast.expr, value: Assignment | None, site: Site) -> None:
        match target:
            case ast.Name(name):
                self._bind(name, value, site)
            case ast.Tuple(parts) | ast.List(parts):
                is_plain = not any(isinstance(part, ast.Starred) for part in parts)
                for index, part in enumerate(parts):
                    item = value._replace(position=index) if value and value.position is None and is_plain else None
                    self._assign(part, item, site)
            case ast.Subscript():
                self._expression(target.value, site.branch)
                self._change(target.value, site)
            case ast.Attribute(owner, name):
                self._expression(owner, site.branch)
                self._scope.stored_attributes.add(name)
                if self._scope.owner and dotted(owner) == "self":
                    self._scope.owner.bindings.setdefault(f"self.{name}", []).append(Binding(value, site))

    def _bind(self, name: str, meaning: Meaning, site: Site) -> None:
        self._scope.bindings.setdefault(name, []).append(Binding(meaning, site))

    def _change(self, variable: ast.expr, site: Site) -> None:
        if name := dotted(variable):
            self._scope.changes.setdefault(name, []).append(site)

    def _expression(self, root: ast.AST, branch: Branch | None) -> None:
        """Note the calls and mentions in an expression. Most of a file's nodes pass through here."""
        scope = self._scope
        pending = [root]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Constant):
                continue
            if isinstance(node, ast.Name):
                scope.mentions.append(Site(node, scope, branch))
            elif isinstance(node, ast.Attribute):
                scope.mentions.append(Site(node, scope, branch))
                pending.append(node.value)
            elif isinstance(node, ast.Call):
                self._call(node, Site(node, scope, branch))
                pending.append(node.func)
                pending += node.args
                pending += [keyword.value for keyword in node.keywords]
            elif isinstance(node, ast.IfExp):
                pending.append(node.test)
                self._expression(node.body, Branch("if", node.test, scope, branch))
                self._expression(node.orelse, Branch("if", node.test, scope, branch))
            elif isinstance(node, ast.BoolOp):
                pending.append(node.values[0])
                for later in node.values[1:]:
                    self._expression(later, Branch("if", node, scope, branch))
            elif isinstance(node, ast.Subscript):
                pending += (node.value, node.slice)
            elif isinstance(node, ast.Tuple | ast.List):
                pending += node.elts
            else:
                pending += ast.iter_child_nodes(node)

    def _call(self, node: ast.Call, site: Site) -> None:
        self._scope.calls.append(site)
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("update", "setdefault", "pop", "clear"):
            self._change(node.func.value, site)
