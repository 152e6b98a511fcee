"""What a script's expressions come to, as far as its text tells. Nothing is run."""

import ast
import operator
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ftenv.core.run.setting import UNKNOWN, Call, Place, Setting, Symbol, Table

_OPERATORS: dict[type, Callable[[Any, Any], object]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_EQUALITIES = {ast.Eq: True, ast.Is: True, ast.NotEq: False, ast.IsNot: False}
_MAX_NUMBER = 10**12
_MAX_NAME = 200
_MAX_UNPACKED = 200


class Expressions(ABC):
    def __init__(self, file: str) -> None:
        self.file = file
        self.scope: ChainMap[str, Setting] = ChainMap({"__name__": Setting("__main__", Place(file, 1))})
        self.imports: dict[str, str] = {}
        self.sure = True
        """Whether the code in hand is certain to run."""
        self.calls: list[Call] = []
        self.symbols: dict[str, Setting] = {}
        """The first use of each dotted name."""
        self.options: dict[str, Setting] = {}
        """argparse's defaults."""

    @abstractmethod
    def enter(self, function: ast.FunctionDef, call: Call) -> Setting:
        """What one of the script's own functions returns."""

    def place(self, node: ast.expr | ast.stmt | ast.keyword) -> Place:
        return Place(self.file, node.lineno)

    def evaluate(self, node: ast.expr) -> Setting:
        here = self.place(node)
        match node:
            case ast.Constant(value):
                return Setting(value if not isinstance(value, int) or value < _MAX_NUMBER else UNKNOWN, here)
            case ast.Name(name):
                return self.scope.get(name) or Setting(Symbol(self.imports.get(name, name)), here)
            case ast.Attribute(owner, name):
                return self._attribute(self.evaluate(owner), name, here)
            case ast.Call():
                return self._call(node)
            case ast.Dict(keys, values):
                names = [(self.evaluate(key).value or "") if key else None for key in keys]
                return Setting(self._filled(Table(here), zip(names, values, strict=True)), here)
            case ast.List(items) | ast.Tuple(items):
                return Setting(tuple(map(self.evaluate, items)), here)
            case ast.Subscript(owner, key):
                table, index = self.evaluate(owner), self.evaluate(key).value
                if isinstance(table.value, Table) and isinstance(index, str) and index in table.value.entries:
                    return table.value.entries[index].given(table.sure)
            case ast.IfExp(test, body, otherwise):
                condition = self.evaluate(test)
                if condition.is_literal:
                    return self.evaluate(body if condition.value else otherwise).given(condition.sure)
                self._perhaps(body, otherwise)
            case ast.UnaryOp(ast.Not() | ast.USub() as sign, operand):
                found = self.evaluate(operand)
                if found.is_literal and isinstance(sign, ast.Not):
                    return replace(found, value=not found.value)
                if isinstance(found.value, int | float):
                    return replace(found, value=-found.value)
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                one, other = self.evaluate(left), self.evaluate(right)
                return Setting(_combined(one, type(sign), other), here, one.sure and other.sure)
            case _:
                self._perhaps(*(child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)))
        return Setting(UNKNOWN, here)

    def _perhaps(self, *nodes: ast.expr) -> None:
        sure, self.sure = self.sure, False
        for node in nodes:
            self.evaluate(node)
        self.sure = sure

    def _attribute(self, owner: Setting, name: str, here: Place) -> Setting:
        value = owner.value
        if isinstance(value, Call) and value.last == "parse_args" and name in self.options:
            return self.options[name]
        if isinstance(value, Call) and value.name.startswith(("transformers.", "trl.")) and name in value.entries:
            return value.entries[name]
        stem = f"{value.last}()" if isinstance(value, Call) else value.name if isinstance(value, Symbol) else "?"
        symbol = Symbol(f"{stem}.{name}"[-_MAX_NAME:])
        self.symbols.setdefault(symbol.name, Setting(True, here, self.sure))
        return Setting(symbol, here)

    def _filled(self, table: Table, items: Iterable[tuple[object, ast.expr]]) -> Table:
        """A name of None unpacks its value."""
        for name, node in items:
            found = self.evaluate(node)
            if isinstance(name, str):
                table.entries[name] = replace(found, place=self.place(node))
            elif name is None and type(found.value) is Table and len(found.value.entries) <= _MAX_UNPACKED:
                table.entries |= {key: each.given(found.sure) for key, each in found.value.entries.items()}
                table.is_open |= found.value.is_open
            else:
                table.is_open = True
        return table

    def _call(self, node: ast.Call) -> Setting:
        here, keywords = self.place(node), [(keyword.arg, keyword.value) for keyword in node.keywords]
        if isinstance(node.func, ast.Attribute):
            owner = self.evaluate(node.func.value)
            if type(owner.value) is Table and node.func.attr not in ("get", "items", "keys", "values", "copy"):
                owner.value.entries, owner.value.is_open = {}, True  # update, pop and the like
            callee = self._attribute(owner, node.func.attr, here).value
        else:
            callee = self.evaluate(node.func).value
        if callee == Symbol("dict") and not node.args:
            return Setting(self._filled(Table(here), keywords), here)
        if callee == Symbol("torch.cuda.is_available"):
            return Setting(True, here)
        symbol = callee if isinstance(callee, Symbol) else UNKNOWN
        call = Call(
            here,
            sure=self.sure,
            is_open=symbol.is_subclass or any(isinstance(argument, ast.Starred) for argument in node.args),
            name=symbol.name,
            positional=tuple(replace(self.evaluate(each), place=here).given(self.sure) for each in node.args),
            wording=wording(node.args[0]) if node.args else "",
        )
        self._filled(call, keywords)
        if isinstance(callee, ast.FunctionDef):
            return self.enter(callee, call)
        self.calls.append(call)
        if call.last == "add_argument":
            self._option(call)
        return Setting(call, here)

    def _option(self, call: Call) -> None:
        flag = next((each.value for each in call.positional if each.text.startswith("--")), None)
        default = call.get("default", {"store_true": False, "store_false": True}.get(call.get("action").text))
        if isinstance(flag, str) and not call.get("required").is_on and call.get("dest").is_off:
            self.options[flag[2:].replace("-", "_")] = replace(default, sure=False)


def wording(node: ast.expr) -> str:
    """The name in `name`, `x.name` or `x["name"]`."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
            return name
    return ""


def _combined(one: Setting, sign: type, other: Setting) -> object:
    if sign in _EQUALITIES and one.is_literal and other.is_literal:
        return (one.value == other.value) == _EQUALITIES[sign]
    numbers = [each.value for each in (one, other) if isinstance(each.value, int | float)]
    if sign not in _OPERATORS or len(numbers) < 2 or (sign is ast.FloorDiv and not other.value):
        return UNKNOWN
    return _OPERATORS[sign](*numbers) if all(abs(number) < _MAX_NUMBER for number in numbers) else UNKNOWN
