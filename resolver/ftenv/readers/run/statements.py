"""A script's statements in order, into its own functions and down both sides of what cannot be decided."""

import ast
from collections import ChainMap, Counter
from collections.abc import Sequence
from dataclasses import replace

from ftenv.core.run.setting import UNKNOWN, Call, Setting, Symbol, Table
from ftenv.readers.run.expressions import Expressions, wording

# With this cap the work is linear in the script, however its functions call one another.
_MAX_ENTRIES = 3
_MAX_STACK = 12
_LAUNCHERS = ("Fire", "run", "spawn", "notebook_launcher")


class Statements(Expressions):
    def __init__(self, file: str) -> None:
        super().__init__(file)
        self.environ: dict[str, Setting] = {}
        self._functions: dict[ast.FunctionDef, ChainMap[str, Setting]] = {}
        self._entries: Counter[ast.FunctionDef] = Counter()
        self._returns: list[list[Setting]] = []
        self._globals: set[str] = set()

    def read(self, module: ast.Module) -> None:
        self._globals = {
            name for node in ast.walk(module) if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names
        }
        self._block(module.body)
        # What is never called by name may be handed to a launcher, be a method, or be dead.
        handed = (call.argument(0, "function").value for call in self.calls if call.sure and call.last in _LAUNCHERS)
        launched = {each for each in handed if isinstance(each, ast.FunctionDef)}
        while pending := [function for function in self._functions if not self._entries[function]]:
            for function in reversed(pending):
                if not self._entries[function]:
                    self.sure = function in launched
                    self.enter(function, Call(self.place(function), is_open=True))

    def enter(self, function: ast.FunctionDef, call: Call) -> Setting:
        unknown = Setting(UNKNOWN, call.place)
        if self._entries[function] >= _MAX_ENTRIES or len(self._returns) >= _MAX_STACK:
            return unknown
        self._entries[function] += 1
        outer, sure = self.scope, self.sure
        self.scope = self._functions[function]
        self.scope = self.scope.new_child(self._parameters(function, call))
        self._returns.append([])
        self._block(function.body)
        returned = self._returns.pop()
        self.scope, self.sure = outer, sure
        return returned[0] if len(returned) == 1 else unknown

    def _parameters(self, function: ast.FunctionDef, call: Call) -> dict[str, Setting]:
        """A decorator, like a launcher, may pass anything, so the defaults are then only likely."""
        arguments, unknown = function.args, Setting(UNKNOWN, call.place)
        names = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
        defaults = dict(zip(reversed(names), reversed(arguments.defaults), strict=False))
        bound = {each.arg: unknown for each in ast.iter_child_nodes(arguments) if isinstance(each, ast.arg)}
        exact = not call.is_open and not function.decorator_list
        bound |= {name: self.evaluate(node).given(exact) for name, node in defaults.items()}
        if not call.is_open:
            bound |= zip(names, call.positional, strict=False)
        return bound | {name: each for name, each in call.entries.items() if name in bound}

    def _block(self, body: Sequence[ast.stmt]) -> bool:
        """Whether it ends by leaving: nothing after it runs."""
        return any(self._statement(statement) for statement in body)

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Import(names):
                self.imports |= {each.asname: each.name for each in names if each.asname}
            case ast.ImportFrom(module, names):
                self.imports |= {each.asname or each.name: f"{module or '?'}.{each.name}" for each in names}
            case ast.Assign(targets, value):
                found = self.evaluate(value)
                for target in targets:
                    self._assign(target, found)
            case ast.AnnAssign(target, _, value) if value:
                self._assign(target, self.evaluate(value))
            case ast.FunctionDef(name):
                self._functions[node] = self.scope
                self.scope[name] = Setting(node, self.place(node))
            case ast.ClassDef():
                self._class(node)
            case ast.Return(value):
                if self._returns:
                    self._returns[-1].append(self.evaluate(value) if value else Setting(None, self.place(node)))
                return True
            case ast.Raise():
                return True
            case ast.If(test, body, otherwise):
                condition = self.evaluate(test)
                if condition.is_literal and condition.sure:
                    return self._block(body if condition.value else otherwise)
                self._either(body, otherwise)
            case ast.With(items, body):
                for item in items:
                    self.evaluate(item.context_expr)
                    self._forget(item.optional_vars)
                return self._block(body)
            case ast.Try(body, handlers, otherwise, final):
                if any(not isinstance(handler.body[-1], ast.Raise) for handler in handlers):
                    self._either([*body, *otherwise], *(handler.body for handler in handlers))
                elif self._block([*body, *otherwise]):
                    return True
                return self._block(final)
            case ast.For() | ast.While():
                self._forget(node)
                self.evaluate(node.iter if isinstance(node, ast.For) else node.test)
                self._either(node.body, node.orelse)
            case ast.Match(_, cases):
                self._forget(node)
                self._either(*(case.body for case in cases))
            case ast.Expr(value):
                self.evaluate(value)
            case ast.AugAssign(target) | ast.Delete([target]):
                self._assign(target, Setting(UNKNOWN, self.place(node)))
        return False

    def _either(self, *branches: Sequence[ast.stmt]) -> None:
        """Whatever a branch assigns is unknown after it. If one returns, the rest may not run."""
        outer, sure, returns = self.scope, self.sure, len(self._returns[-1]) if self._returns else 0
        assigned: dict[str, Setting] = {}
        for branch in branches:
            self.scope, self.sure = outer.new_child(), False
            if not self._block(branch):
                assigned |= self.scope.maps[0]
        outer.update(
            {name: replace(each, value=UNKNOWN) for name, each in assigned.items() if name not in self.imports}
        )
        self.scope, self.sure = outer, sure and not (self._returns and len(self._returns[-1]) > returns)

    def _forget(self, node: ast.AST | None) -> None:
        for each in ast.walk(node) if node else ():
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
                self.scope[each.id] = Setting(UNKNOWN, self.place(each))

    def _class(self, node: ast.ClassDef) -> None:
        """A subclass of a trainer counts as that trainer. Any other may have changed the defaults."""
        bases = [self.evaluate(base).value for base in node.bases]
        trainers = [base for base in bases if isinstance(base, Symbol) and base.name.endswith("Trainer")]
        self.scope[node.name] = Setting(
            Symbol(trainers[0].name, is_subclass=True) if trainers else UNKNOWN, self.place(node)
        )
        self._functions |= {method: self.scope for method in node.body if isinstance(method, ast.FunctionDef)}

    def _assign(self, target: ast.expr, found: Setting) -> None:
        if isinstance(found.value, Call):
            found.value.wording += f" {wording(target)}"
        match target:
            case ast.Name(name):
                self.scope[name] = replace(found, value=UNKNOWN) if name in self._globals else found
            case ast.Tuple(parts) | ast.List(parts):
                whole = found.value if isinstance(found.value, tuple) and len(found.value) == len(parts) else None
                for index, part in enumerate(parts):
                    self._assign(part, whole[index].given(found.sure) if whole else replace(found, value=UNKNOWN))
            case ast.Subscript(owner, key):
                self._store(self.evaluate(owner).value, self.evaluate(key).value, found, target)
            case ast.Attribute(owner, name):
                self._store(self.evaluate(owner).value, name, found, target)
            case _:
                self._forget(target)

    def _store(self, owner: object, key: object, found: Setting, target: ast.expr) -> None:
        stored = Setting(found.value if self.sure else UNKNOWN, self.place(target), found.sure)
        if owner == Symbol("os.environ") and isinstance(key, str):
            self.environ[key] = stored
        elif isinstance(owner, Call) and owner.last == "parse_args" and isinstance(key, str):
            self.options[key] = stored
        elif isinstance(owner, Table) and isinstance(key, str):
            owner.entries[key] = stored
        elif isinstance(owner, Table):
            owner.entries, owner.is_open = {}, True
