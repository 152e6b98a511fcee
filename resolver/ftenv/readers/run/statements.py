"""Reading a script's statements in order, into its own functions and down both sides of what cannot be decided."""

import ast
from collections import ChainMap, Counter
from collections.abc import Sequence
from dataclasses import replace

from ftenv.core.run.setting import UNKNOWN, Call, Setting, Symbol, Table
from ftenv.readers.code.files import SourceFile
from ftenv.readers.run.expressions import Expressions, forget_entries, variable_name

# With this cap the work is linear in the script, however its functions call one another.
_MAX_READS_OF_A_FUNCTION = 3
_MAX_CALL_DEPTH = 12
_LAUNCHERS = ("Fire", "run", "spawn", "notebook_launcher")


class Statements(Expressions):
    """Reads a whole script. A method that reads statements returns whether they leave, by return or raise."""

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self.environ: dict[str, Setting] = {}
        self._defining_scopes: dict[ast.FunctionDef, ChainMap[str, Setting]] = {}
        self._times_read: Counter[ast.FunctionDef] = Counter()
        self._returned: list[list[Setting]] = []
        """For each function that is being read, outermost first, the values that it has returned so far."""
        self._shared_names: set[str] = set()
        """The names that are declared global or nonlocal somewhere, and so may change at any time."""

    def read(self) -> None:
        module = self.source.tree
        for node in ast.walk(module):
            if isinstance(node, ast.Global | ast.Nonlocal):
                self._shared_names.update(node.names)
        self._block(module.body)
        self._read_uncalled_functions()

    def _read_uncalled_functions(self) -> None:
        """Read what is never called by name. It may be handed to a launcher, be a method, or be dead."""
        launched = set()
        for call in self.calls:
            if call.sure and call.last in _LAUNCHERS:
                handed = call.argument(0, "function").value
                if isinstance(handed, ast.FunctionDef):
                    launched.add(handed)

        # Reading one function may call a second, and define a third.
        while unread := self._unread_functions():
            for function in reversed(unread):
                if not self._times_read[function]:
                    self.sure = function in launched
                    self.enter(function, Call(self.place(function), is_open=True))

    def _unread_functions(self) -> list[ast.FunctionDef]:
        return [function for function in self._defining_scopes if not self._times_read[function]]

    def enter(self, function: ast.FunctionDef, call: Call) -> Setting:
        unknown = Setting(UNKNOWN, call.place)
        if self._times_read[function] >= _MAX_READS_OF_A_FUNCTION or len(self._returned) >= _MAX_CALL_DEPTH:
            return unknown
        self._times_read[function] += 1
        callers_scope = self.scope
        was_sure = self.sure

        # The parameters' defaults are evaluated where the function was defined.
        self.scope = self._defining_scopes[function]
        parameters = self._parameters(function, call)
        self.scope = self.scope.new_child(parameters)
        self._returned.append([])
        self._block(function.body)
        returned = self._returned.pop()

        self.scope = callers_scope
        self.sure = was_sure
        return returned[0] if len(returned) == 1 else unknown

    def _parameters(self, function: ast.FunctionDef, call: Call) -> dict[str, Setting]:
        """Return the value of each parameter in this call."""
        signature = function.args
        values = {}
        for node in ast.iter_child_nodes(signature):
            if isinstance(node, ast.arg):
                values[node.arg] = Setting(UNKNOWN, call.place)

        # A decorator, like a launcher, may pass anything, so the defaults are then only likely.
        defaults_hold = not call.is_open and not function.decorator_list
        names = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
        for name, default in zip(reversed(names), reversed(signature.defaults), strict=False):
            values[name] = self.evaluate(default).given(defaults_hold)

        if not call.is_open:
            values.update(zip(names, call.positional, strict=False))
        for name, setting in call.entries.items():
            if name in values:
                values[name] = setting
        return values

    def _block(self, body: Sequence[ast.stmt]) -> bool:
        """Read statements up to the first that leaves, since nothing after it runs."""
        return any(self._statement(statement) for statement in body)

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Return():
                self._return(node)
                return True
            case ast.Raise():
                return True
            case ast.If():
                return self._if(node)
            case ast.With():
                return self._with(node)
            case ast.Try():
                return self._try(node)
            case ast.For() | ast.While():
                self._forget_assigned(node)
                self.evaluate(node.iter if isinstance(node, ast.For) else node.test)
                self._branches([node.body, node.orelse])
            case ast.Match(_, cases):
                self._forget_assigned(node)
                self._branches([case.body for case in cases])
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef(name):
                self._defining_scopes[node] = self.scope
                self.scope[name] = Setting(node, self.place(node))
            case ast.ClassDef():
                self._class(node)
            case ast.Assign(targets, value):
                setting = self.evaluate(value)
                for target in targets:
                    self._assign(target, setting)
            case ast.AnnAssign(target, _, value) if value:
                self._assign(target, self.evaluate(value))
            case ast.AugAssign(target) | ast.Delete([target]):
                self._assign(target, self.unknown(node))
            case ast.Expr(value):
                self.evaluate(value)
        return False

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                module = node.module or UNKNOWN.name
                self.imports[alias.asname or alias.name] = f"{module}.{alias.name}"
            elif alias.asname:
                self.imports[alias.asname] = alias.name

    def _return(self, node: ast.Return) -> None:
        if not self._returned:
            return
        value = self.evaluate(node.value) if node.value else Setting(None, self.place(node))
        self._returned[-1].append(value)

    def _if(self, node: ast.If) -> bool:
        condition = self.evaluate(node.test)
        if condition.is_literal and condition.sure:
            return self._block(node.body if condition.value else node.orelse)
        self._branches([node.body, node.orelse])
        return False

    def _with(self, node: ast.With) -> bool:
        for item in node.items:
            self.evaluate(item.context_expr)
            if item.optional_vars:
                self._forget_assigned(item.optional_vars)
        return self._block(node.body)

    def _try(self, node: ast.Try) -> bool:
        without_error = [*node.body, *node.orelse]
        handlers = [handler.body for handler in node.handlers]
        may_recover = any(not isinstance(handler[-1], ast.Raise) for handler in handlers)
        if may_recover:
            self._branches([without_error, *handlers])
        elif self._block(without_error):
            return True
        return self._block(node.finalbody)

    def _branches(self, branches: Sequence[Sequence[ast.stmt]]) -> None:
        """Read branches of which any may run. Whatever one of them assigns is unknown afterwards."""
        outer_scope = self.scope
        was_sure = self.sure
        returns_before = self._count_returns()

        assigned: dict[str, Setting] = {}
        for branch in branches:
            self.scope = outer_scope.new_child()
            self.sure = False
            leaves = self._block(branch)
            if not leaves:
                assigned.update(self.scope.maps[0])

        self.scope = outer_scope
        for name, setting in assigned.items():
            if name not in self.imports:
                self.scope[name] = replace(setting, value=UNKNOWN)
        # If a branch returns, the rest of the function may not run.
        self.sure = was_sure and self._count_returns() == returns_before

    def _count_returns(self) -> int:
        """Return how many return statements have been met in the function in hand."""
        return len(self._returned[-1]) if self._returned else 0

    def _forget_assigned(self, node: ast.AST) -> None:
        """Make every variable unknown that is assigned anywhere in `node`."""
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                self.scope[part.id] = self.unknown(part)

    def _class(self, node: ast.ClassDef) -> None:
        """Define a class. A subclass of a trainer counts as that trainer. Any other may have changed the defaults."""
        bases = [self.evaluate(base).value for base in node.bases]
        trainers = [base for base in bases if isinstance(base, Symbol) and base.name.endswith("Trainer")]
        symbol = Symbol(trainers[0].name, is_subclass=True) if trainers else UNKNOWN
        self.scope[node.name] = Setting(symbol, self.place(node))
        for member in node.body:
            if isinstance(member, ast.FunctionDef):
                self._defining_scopes[member] = self.scope

    def _assign(self, target: ast.expr, setting: Setting) -> None:
        if isinstance(setting.value, Call):
            setting.value.wording += f" {variable_name(target)}"
        match target:
            case ast.Name(name) if name in self._shared_names:
                self.scope[name] = replace(setting, value=UNKNOWN)
            case ast.Name(name):
                self.scope[name] = setting
            case ast.Tuple(parts) | ast.List(parts):
                self._assign_each(parts, setting)
            case ast.Subscript(owner, key):
                self._store(self.evaluate(owner).value, self.evaluate(key).value, setting, target)
            case ast.Attribute(owner, name):
                self._store(self.evaluate(owner).value, name, setting, target)
            case _:
                self._forget_assigned(target)

    def _assign_each(self, targets: Sequence[ast.expr], setting: Setting) -> None:
        """Unpack a sequence into `targets`. They are unknown unless it is known, and of the same length."""
        items = setting.value
        if isinstance(items, tuple) and len(items) == len(targets):
            for target, item in zip(targets, items, strict=True):
                self._assign(target, item.given(setting.sure))
        else:
            for target in targets:
                self._assign(target, replace(setting, value=UNKNOWN))

    def _store(self, owner: object, key: object, setting: Setting, target: ast.expr) -> None:
        """Set an item or an attribute. In code that may not run, that makes it unknown."""
        if not isinstance(key, str):
            if isinstance(owner, Table):
                forget_entries(owner)
            return
        value = setting.value if self.sure else UNKNOWN
        stored = Setting(value, self.place(target), setting.sure)
        if owner == Symbol("os.environ"):
            self.environ[key] = stored
        elif isinstance(owner, Call) and owner.last == "parse_args":
            self.options[key] = stored
        elif isinstance(owner, Table):
            owner.entries[key] = stored
