"""What the code inside one function or class does with its keywords, its attributes and its own methods."""

import ast
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from ftenv.maintain.mine.syntax import FunctionNode, dotted, statements

Leftovers = Literal["refused", "passed up", "unknown"]
"""What becomes of a keyword that a function does not name. "passed up" is to the same method of `super()`."""


class CallSite(Struct, frozen=True):
    target: str
    """`self.name`, `super.name`, a bare name, or `getattr` for a method that is chosen at run time."""
    positional: int
    keywords: tuple[str, ...]
    is_unpacked: bool
    """It has further arguments, by `*` or `**`."""
    label: str
    """Its first argument, if that is a string."""
    handed: tuple[tuple[str, str], ...]
    """The keyword and the method of each `keyword=self.method`."""


class FunctionBody(Struct, frozen=True):
    parameters: tuple[str, ...]
    popped: tuple[str, ...]
    """The keywords that it takes out of its `**options`."""
    mentioned: tuple[str, ...]
    """The keys that it pops from or looks for in anything else, or looks for in `**options`."""
    leftovers: Leftovers
    decorators: tuple[str, ...]
    calls: tuple[CallSite, ...]
    reads: tuple[str, ...]
    """The attributes of `self` that it uses."""


class ClassBody(Struct, frozen=True):
    methods: dict[str, FunctionBody]
    attributes: tuple[str, ...]
    """What the class and its methods assign, and what its body imports."""
    fields: dict[str, bool]
    """Its annotated attributes, with whether a dataclass's constructor takes each."""
    strings: tuple[str, ...]
    """The strings that the class assigns, which are the values of an enumeration."""
    conversions: dict[str, str]
    """The class of each `self.field = Class(self.field)` that `__post_init__` always runs."""


def read_function(tree: ast.Module, name: str) -> FunctionBody | None:
    """Return the last function of that name, which is the real one of several overloads."""
    nodes = [node for node in statements(tree.body) if isinstance(node, FunctionNode) and node.name == name]
    return _read_function(nodes[-1]) if nodes else None


def read_class(tree: ast.Module, name: str) -> ClassBody | None:
    nodes = [node for node in statements(tree.body) if isinstance(node, ast.ClassDef) and node.name == name]
    if not nodes:
        return None
    methods = {}
    attributes: set[str] = set()
    fields = {}
    strings = []
    conversions: dict[str, str] = {}
    for member in statements(nodes[-1].body):
        if isinstance(member, FunctionNode):
            methods[member.name] = _read_function(member)
            attributes.update(_attributes_set_by(member))
            if member.name == "__post_init__":
                conversions.update(_conversions(member))
        elif isinstance(member, ast.ClassDef):
            attributes.add(member.name)
        elif isinstance(member, ast.ImportFrom):
            attributes.update(item.asname or item.name for item in member.names)
        elif isinstance(member, ast.AnnAssign):
            attributes.add(dotted(member.target))
            fields[dotted(member.target)] = _is_constructor_field(member)
        elif isinstance(member, ast.Assign):
            attributes.update(dotted(target) for target in member.targets)
            strings += _strings_in(member.value)
    return ClassBody(methods, tuple(sorted(attributes)), fields, tuple(strings), conversions)


def _strings_in(root: ast.AST) -> list[str]:
    return [node.value for node in ast.walk(root) if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _is_constructor_field(node: ast.AnnAssign) -> bool:
    if "ClassVar" in ast.unparse(node.annotation):
        return False
    if isinstance(node.value, ast.Call):
        return "init=False" not in map(ast.unparse, node.value.keywords)
    return True


def _attributes_set_by(method: FunctionNode) -> Iterator[str]:
    for node in ast.walk(method):
        match node:
            case ast.Attribute(ast.Name("self" | "cls"), attribute, ast.Store()):
                yield attribute
            case ast.Call(ast.Name("setattr"), [ast.Name("self"), ast.Constant(str(attribute)), _]):
                yield attribute
            case ast.Call(ast.Name("setattr"), [ast.Name("self"), ast.Name(variable), _]):
                yield from _loop_strings(method, variable)


def _conversions(method: FunctionNode) -> Iterator[tuple[str, str]]:
    for statement in method.body:
        match statement:
            case ast.Assign([ast.Attribute(ast.Name("self"), field)], ast.Call(ast.Name(kind), [argument])):
                if dotted(argument) == f"self.{field}":
                    yield field, kind


def _loop_strings(function: FunctionNode, variable: str) -> list[str]:
    """Return the strings that a loop gives to `variable`, from a display or from a variable that holds one."""
    sources = []
    for node in ast.walk(function):
        if isinstance(node, ast.For | ast.comprehension):
            variables = [part.id for part in ast.walk(node.target) if isinstance(part, ast.Name)]
            if variable in variables:
                sources.append(node.iter)
    holders = {source.id for source in sources if isinstance(source, ast.Name)}
    for statement in statements(function.body):
        if isinstance(statement, ast.Assign) and dotted(statement.targets[0]) in holders:
            sources.append(statement.value)

    strings = []
    for source in sources:
        if isinstance(source, ast.List | ast.Tuple | ast.Set):
            strings += _strings_in(source)
    return strings


def _read_function(node: FunctionNode) -> FunctionBody:
    options = node.args.kwarg.arg if node.args.kwarg else None
    popped: set[str] = set()
    mentioned: set[str] = set()
    calls = []
    reads = set()
    for part in ast.walk(node):
        match part:
            case ast.Call(ast.Attribute(ast.Name(holder), "pop" | "get" as action), [key, *_]):
                keys = _loop_strings(node, key.id) if isinstance(key, ast.Name) else _strings_in(key)
                is_taken = holder == options and action == "pop"
                (popped if is_taken else mentioned).update(keys)
            case ast.Compare(ast.Constant(str(keyword)), [ast.In() | ast.NotIn()], [ast.Name()]):
                mentioned.add(keyword)
            case ast.Call() if _target(part):
                calls.append(_read_call(part))
            case ast.Attribute(ast.Name("self"), attribute):
                reads.add(attribute)

    parameters = [parameter.arg for parameter in (*node.args.args, *node.args.kwonlyargs)]
    return FunctionBody(
        parameters=tuple(name for name in parameters if name not in ("self", "cls")),
        popped=tuple(sorted(filter(str.isidentifier, popped))),
        mentioned=tuple(sorted(filter(str.isidentifier, mentioned - popped))),
        leftovers=_leftovers(node, options) if options else "refused",
        decorators=tuple(text for text in map(ast.unparse, node.decorator_list) if not _only_documents(text)),
        calls=tuple(calls),
        reads=tuple(sorted(reads)),
    )


def _only_documents(decorator: str) -> bool:
    return "docstring" in decorator.partition("(")[0]


def _target(call: ast.Call) -> str:
    match call.func:
        case ast.Attribute(ast.Name("self"), method):
            return f"self.{method}"
        case ast.Attribute(ast.Call(ast.Name("super")), method):
            return f"super.{method}"
        case ast.Call(ast.Name("getattr")):
            return "getattr"
        case ast.Name(name):
            return name
    return ""


def _read_call(call: ast.Call) -> CallSite:
    plain = [argument for argument in call.args if not isinstance(argument, ast.Starred)]
    named = {keyword.arg: dotted(keyword.value) for keyword in call.keywords if keyword.arg}
    handed = [(keyword, value.removeprefix("self.")) for keyword, value in named.items() if value.startswith("self.")]
    first = plain[0] if plain else None
    return CallSite(
        target=_target(call),
        positional=len(plain),
        keywords=tuple(sorted(named)),
        is_unpacked=len(plain) < len(call.args) or len(named) < len(call.keywords),
        label=first.value if isinstance(first, ast.Constant) and isinstance(first.value, str) else "",
        handed=tuple(handed),
    )


def _leftovers(function: FunctionNode, options: str) -> Leftovers:
    """Follow the statements that always run, as long as they only take named keywords out of `**options`."""
    for statement in function.body:
        match statement:
            case ast.If(test, [ast.Raise()]) if ast.unparse(test) in (options, f"len({options}) > 0"):
                return "refused"
            case ast.Expr(ast.Call() as call) | ast.Return(ast.Call() as call):
                unpacked = [dotted(keyword.value) for keyword in call.keywords if keyword.arg is None]
                if _target(call) == f"super.{function.name}" and options in unpacked:
                    return "passed up"
        if not _only_asks_by_name(statement, options):
            break
        if any(isinstance(inner, ast.Return) for inner in statements([statement])):
            break
    return "unknown"


def _only_asks_by_name(statement: ast.stmt, options: str) -> bool:
    """Return whether each use of `options` in the statement is about one constant key."""
    uses = 0
    by_name = 0
    for node in ast.walk(statement):
        match node:
            case ast.Name(name) if name == options:
                uses += 1
            case (
                ast.Call(ast.Attribute(ast.Name(name), "pop" | "get" | "setdefault"), [ast.Constant(), *_])
                | ast.Compare(ast.Constant(), _, [ast.Name(name)])
                | ast.Subscript(ast.Name(name), ast.Constant())
            ) if name == options:
                by_name += 1
    return uses == by_name
