"""What a script's expressions come to, as far as its text tells. Nothing is run."""

import ast
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import replace

from ftenv.core.place import Place
from ftenv.core.run.setting import UNKNOWN, Call, Setting, Symbol, Table
from ftenv.readers.code.files import SourceFile
from ftenv.readers.run.operators import MAX_NUMBER, apply_operator

_MAX_NAME_LENGTH = 200
_MAX_UNPACKED_ENTRIES = 200
_READING_METHODS = ("get", "items", "keys", "values", "copy")
_DEFAULT_OF_ACTION = {"store_true": False, "store_false": True}


class Expressions(ABC):
    """Evaluates expressions, and records the calls and the dotted names that it meets."""

    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.scope: ChainMap[str, Setting] = ChainMap({"__name__": Setting("__main__", Place(source.label, 1))})
        self.imports: dict[str, str] = {}
        """The full name of each imported name."""
        self.sure = True
        """Whether the code in hand is certain to run."""
        self.calls: list[Call] = []
        self.symbols: dict[str, Setting] = {}
        """The first use of each dotted name."""
        self.options: dict[str, Setting] = {}
        """argparse's defaults."""

    @abstractmethod
    def enter(self, function: ast.FunctionDef, call: Call) -> Setting:
        """Read one of the script's own functions as `call` calls it, and return its result."""

    def place(self, node: ast.expr | ast.stmt | ast.keyword) -> Place:
        return self.source.place(node.lineno)

    def unknown(self, node: ast.expr | ast.stmt) -> Setting:
        return Setting(UNKNOWN, self.place(node))

    def evaluate(self, node: ast.expr) -> Setting:
        """Return the value of an expression, which is unknown wherever the text does not settle it."""
        here = self.place(node)
        match node:
            case ast.Constant(value):
                is_too_large = isinstance(value, int) and value >= MAX_NUMBER
                return Setting(UNKNOWN if is_too_large else value, here)
            case ast.Name(name):
                if name in self.scope:
                    return self.scope[name]
                return Setting(Symbol(self.imports.get(name, name)), here)
            case ast.Attribute(owner, name):
                return self._attribute(self.evaluate(owner), name, here)
            case ast.Call():
                return self._call(node)
            case ast.Dict():
                return self._dict(node)
            case ast.List(items) | ast.Tuple(items):
                return Setting(tuple(map(self.evaluate, items)), here)
            case ast.Subscript():
                return self._subscript(node)
            case ast.IfExp():
                return self._conditional(node)
            case ast.UnaryOp(ast.Not() | ast.USub()):
                return self._negation(node)
            case ast.BinOp(left_node, symbol, right_node) | ast.Compare(left_node, [symbol], [right_node]):
                left = self.evaluate(left_node)
                right = self.evaluate(right_node)
                return Setting(apply_operator(left, symbol, right), here, sure=left.sure and right.sure)
            case _:
                parts = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
                self._evaluate_perhaps(parts)
                return self.unknown(node)

    def _evaluate_perhaps(self, nodes: Iterable[ast.expr]) -> None:
        """Record the calls in expressions that may not run."""
        was_sure = self.sure
        self.sure = False
        for node in nodes:
            self.evaluate(node)
        self.sure = was_sure

    def _subscript(self, node: ast.Subscript) -> Setting:
        owner = self.evaluate(node.value)
        key = self.evaluate(node.slice).value
        if isinstance(owner.value, Table) and isinstance(key, str) and key in owner.value.entries:
            return owner.value.entries[key].given(owner.sure)
        return self.unknown(node)

    def _conditional(self, node: ast.IfExp) -> Setting:
        condition = self.evaluate(node.test)
        if not condition.is_literal:
            self._evaluate_perhaps([node.body, node.orelse])
            return self.unknown(node)
        chosen = node.body if condition.value else node.orelse
        return self.evaluate(chosen).given(condition.sure)

    def _negation(self, node: ast.UnaryOp) -> Setting:
        """Return the value of `not x` or `-x`."""
        operand = self.evaluate(node.operand)
        if isinstance(node.op, ast.Not) and operand.is_literal:
            return replace(operand, value=not operand.value)
        if isinstance(node.op, ast.USub) and isinstance(operand.value, int | float):
            return replace(operand, value=-operand.value)
        return self.unknown(node)

    def _attribute(self, owner: Setting, name: str, here: Place) -> Setting:
        value = owner.value
        if isinstance(value, Call):
            if value.last == "parse_args" and name in self.options:
                return self.options[name]
            keeps_its_keywords = value.name.startswith(("transformers.", "trl."))
            if keeps_its_keywords and name in value.entries:
                return value.entries[name]
            owner_name = f"{value.last}()"
        elif isinstance(value, Symbol):
            owner_name = value.name
        else:
            owner_name = UNKNOWN.name

        dotted = f"{owner_name}.{name}"[-_MAX_NAME_LENGTH:]
        self.symbols.setdefault(dotted, Setting(True, here, self.sure))
        return Setting(Symbol(dotted), here)

    def _dict(self, node: ast.Dict) -> Setting:
        keys = [None if key is None else self.evaluate(key) for key in node.keys]
        table = Table(self.place(node))
        for key, value in zip(keys, node.values, strict=True):
            if key is None:
                self._unpack_into(table, value)
            else:
                self._add_entry(table, key.value or "", value)
        return Setting(table, table.place)

    def _add_keywords(self, table: Table, node: ast.Call) -> None:
        for keyword in node.keywords:
            if keyword.arg is None:
                self._unpack_into(table, keyword.value)
            else:
                self._add_entry(table, keyword.arg, keyword.value)

    def _add_entry(self, table: Table, key: object, node: ast.expr) -> None:
        value = self.evaluate(node)
        if isinstance(key, str):
            table.entries[key] = replace(value, place=self.place(node))
        else:
            table.is_open = True

    def _unpack_into(self, table: Table, node: ast.expr) -> None:
        """Add the entries of `**node`. If they cannot be read, the table is open."""
        unpacked = self.evaluate(node)
        source = unpacked.value
        if type(source) is not Table or len(source.entries) > _MAX_UNPACKED_ENTRIES:
            table.is_open = True
            return
        for key, setting in source.entries.items():
            table.entries[key] = setting.given(unpacked.sure)
        if source.is_open:
            table.is_open = True

    def _call(self, node: ast.Call) -> Setting:
        here = self.place(node)
        callee = self._callee(node)
        if callee == Symbol("dict") and not node.args:
            table = Table(here)
            self._add_keywords(table, node)
            return Setting(table, here)
        if callee == Symbol("torch.cuda.is_available"):
            return Setting(True, here)

        symbol = callee if isinstance(callee, Symbol) else UNKNOWN
        positional = []
        for argument in node.args:
            setting = replace(self.evaluate(argument), place=here)
            positional.append(setting.given(self.sure))
        unpacks_arguments = any(isinstance(argument, ast.Starred) for argument in node.args)
        call = Call(
            place=here,
            sure=self.sure,
            is_open=symbol.is_subclass or unpacks_arguments,
            name=symbol.name,
            positional=tuple(positional),
            wording=variable_name(node.args[0]) if node.args else "",
        )
        self._add_keywords(call, node)

        if isinstance(callee, ast.FunctionDef):
            return self.enter(callee, call)
        self.calls.append(call)
        if call.last == "add_argument":
            self._add_option(call)
        return Setting(call, here)

    def _callee(self, node: ast.Call) -> object:
        """Return what is called. A method that may change a dict, such as `update`, makes its entries unknown."""
        if not isinstance(node.func, ast.Attribute):
            return self.evaluate(node.func).value
        owner = self.evaluate(node.func.value)
        method = node.func.attr
        if type(owner.value) is Table and method not in _READING_METHODS:
            forget_entries(owner.value)
        return self._attribute(owner, method, self.place(node)).value

    def _add_option(self, call: Call) -> None:
        """Record the default that a call of argparse's `add_argument` gives. The command line may replace it."""
        flags = [str(argument.value) for argument in call.positional if argument.text.startswith("--")]
        if not flags or call.get("required").is_on or not call.get("dest").is_off:
            return
        name = flags[0].removeprefix("--").replace("-", "_")
        implied_default = _DEFAULT_OF_ACTION.get(call.get("action").text)
        self.options[name] = call.get("default", implied_default).given(False)


def forget_entries(table: Table) -> None:
    """Make every entry of `table` unknown."""
    table.entries = {}
    table.is_open = True


def variable_name(node: ast.expr) -> str:
    """Return the name in `name`, `x.name` or `x["name"]`. It is empty for any other expression."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
            return name
    return ""
