"""The classes and functions of one file, with no more than a traceback can ask about: attributes and parameters."""

import ast
import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from ftenv.maintain.mine.syntax import DefinitionNode, FunctionNode, ImportNode, dotted, statements

_SPECIAL_METHODS = ("__init__", "__call__")
_SETTERS = ("setattr", "self.register_buffer", "self.register_parameter", "self.add_module")
_OLD_KEYWORD = re.compile(r"deprecate_kwarg\((?:old_name=)?'(\w+)'")


class ClassInterface(Struct):
    """What a class has itself, without what it inherits."""

    bases: set[str] = set()
    """Each as `top_module.Name`. The top module is empty for a class of the same package."""
    attributes: set[str] = set()
    methods: set[str] = set()
    """Each as `name(self,required,optional=,*args,keyword=,**kwargs)`."""
    strings: dict[str, list[str]] = {}
    """The names in each of its class attributes, which a `__getattr__` may serve."""

    def add(self, other: "ClassInterface") -> None:
        self.bases |= other.bases
        self.attributes |= other.attributes
        self.methods |= other.methods


class FileInterface(Struct):
    classes: dict[str, ClassInterface] = {}
    other_names: dict[str, str] = {}
    """The class that each `Name = Class` stands for."""
    functions: set[str] = set()


def read_interface(tree: ast.Module) -> FileInterface:
    interface = FileInterface()
    origins: dict[str, str] = {}
    for node in statements(tree.body):
        if isinstance(node, ImportNode):
            origins.update(_origins(node))
        elif isinstance(node, FunctionNode):
            interface.functions.update(_spelt(node))
        elif isinstance(node, ast.ClassDef):
            interface.classes[node.name] = _read_class(node, origins)
            origins[node.name] = f".{node.name}"
        elif isinstance(node, ast.Assign) and dotted(node.value) in interface.classes:
            interface.other_names[dotted(node.targets[0])] = dotted(node.value)
    return interface


def _origins(node: ImportNode) -> Iterator[tuple[str, str]]:
    """Yield each name that an import binds, with its top module and its original name."""
    for item in node.names:
        if isinstance(node, ast.Import):
            top = item.name.partition(".")[0]
            yield item.asname or top, f"{top}."
        else:
            top = "" if node.level else (node.module or "").partition(".")[0]
            yield item.asname or item.name, f"{top}.{item.name}"


def _read_class(node: ast.ClassDef, origins: dict[str, str]) -> ClassInterface:
    interface = ClassInterface(bases=set(_bases(node, origins)))
    for member in statements(node.body):
        if isinstance(member, FunctionNode):
            interface.attributes.update(_set_on_self(member))
            if _is_property(member):
                interface.attributes.add(member.name)
            elif member.name in _SPECIAL_METHODS or not member.name.startswith("__"):
                interface.methods.update(_spelt(member))
        elif isinstance(member, ast.ClassDef):
            interface.attributes.add(member.name)
        elif isinstance(member, ast.ImportFrom):
            interface.attributes.update(item.asname or item.name for item in member.names)
        elif isinstance(member, ast.Assign | ast.AnnAssign):
            for name in map(dotted, _targets(member)):
                interface.attributes.add(name)
                interface.strings[name] = _names_in(member.value)
    interface.attributes = {name for name in interface.attributes if name.isidentifier() and not name.endswith("__")}
    return interface


def _bases(node: ast.ClassDef, origins: dict[str, str]) -> Iterator[str]:
    """Yield the bases that are imported or defined here. The others are built in, or computed."""
    for base in node.bases:
        parts = dotted(base.value if isinstance(base, ast.Subscript) else base).split(".")
        if parts[0] in origins:
            top, _, name = origins[parts[0]].partition(".")
            yield f"{top}.{parts[-1] if parts[1:] else name}"


def _is_property(method: FunctionNode) -> bool:
    return any(dotted(decorator).endswith(("property", ".setter", ".deleter")) for decorator in method.decorator_list)


def _targets(statement: ast.stmt) -> Iterator[ast.expr]:
    if isinstance(statement, ast.AnnAssign):
        yield statement.target
    elif isinstance(statement, ast.Assign):
        for target in statement.targets:
            yield from target.elts if isinstance(target, ast.Tuple) else [target]


def _set_on_self(function: DefinitionNode) -> Iterator[str]:
    for statement in statements(function.body):
        for target in _targets(statement):
            if isinstance(target, ast.Attribute) and dotted(target.value) in ("self", "cls"):
                yield target.attr
        match statement:
            case ast.Expr(ast.Call(callee, [ast.Name("self"), name, *_] | [name, *_])) if dotted(callee) in _SETTERS:
                yield from _names_in(name) if isinstance(name, ast.Constant) else ()
            case ast.FunctionDef():
                yield from _set_on_self(statement)


def _names_in(value: ast.expr | None) -> list[str]:
    parts = ast.walk(value) if value else ()
    strings = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    return [string for string in strings if string.isidentifier()]


def _spelt(function: FunctionNode) -> Collection[str]:
    """Return the function's signature, or nothing for one of several overloads."""
    decorators = [ast.unparse(each) for each in function.decorator_list if "docstring" not in _callee(each)]
    if any(decorator.endswith("overload") for decorator in decorators):
        return ()
    arguments = function.args
    positional = [parameter.arg for parameter in (*arguments.posonlyargs, *arguments.args)]
    required = len(positional) - len(arguments.defaults)
    words = positional[:required] + [f"{name}=" for name in positional[required:]]

    by_keyword = []
    for parameter, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        by_keyword.append(f"{parameter.arg}=" if default else parameter.arg)
    for name in _OLD_KEYWORD.findall(" ".join(decorators)):
        if name not in positional:
            by_keyword.append(f"{name}=")

    if arguments.vararg:
        words.append("*args")
    elif by_keyword:
        words.append("*")
    words += by_keyword
    if arguments.kwarg:
        words.append("**kwargs")
    return [f"{function.name}({','.join(words)})"]


def _callee(decorator: ast.expr) -> str:
    return dotted(decorator.func if isinstance(decorator, ast.Call) else decorator)
