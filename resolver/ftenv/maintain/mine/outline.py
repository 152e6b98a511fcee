"""What one module defines, read from its syntax tree."""

import ast
import re
from collections.abc import Iterator

from msgspec import Struct, field

from ftenv.maintain.mine.syntax import FunctionNode, ImportNode, dotted, imported_names, statements

VERSION_TABLES = ("deps", "pkgs_to_check_at_runtime")
"""The values that hold transformers' version checks. They are kept at any length."""
# An assigned expression is worth keeping only if it has fewer characters and fewer line breaks than these.
_LONG_TEXT = 240
_MANY_LINE_BREAKS = 6
_UNREADABLE = "?"

_WORD_IN_STRING = re.compile(r"""(?<=["'.])\w+(?=["'])""")
_GLOBAL_STATEMENT = re.compile(r"^\s+global ([\w, ]+)$", re.MULTILINE)
_FILLS_ITSELF = re.compile(r"globals\(\)(\[[^\n]*\] *=[^=]|\.update|\.setdefault)|= *(globals|vars)\(\)|\bexec\(")
_PATCHES_ITSELF = re.compile(r"sys\.modules\[[^\n]*\] *=[^=]|setattr\(\s*(sys\.modules|\w*module)|sys\.meta_path")
_PLAIN_ALL = re.compile(rb"^__all__ = \[([\w\s,'\"]*)\]$", re.MULTILINE)


class Alias(Struct, tag=True, array_like=True, frozen=True):
    """A name that is imported."""

    reference: str


class Value(Struct, tag=True, array_like=True):
    """A name that is assigned."""

    source: str = ""
    """The expression, if it is short and known."""


class Function(Struct, tag=True, array_like=True):
    keywords: list[str]
    """Its parameters, and what it pops from `**options`."""
    takes_any: bool
    """Whether it has `**options`."""
    decorators: list[str]
    source: str = ""
    """Kept for the functions that guards call."""


class Class(Struct, tag=True, array_like=True):
    bases: list[str]
    decorators: list[str]
    methods: dict[str, Function]
    fields: list[str]
    parts: dict[str, str]
    """The class of each attribute that a method sets by `self.name = Class(...)`."""

    @property
    def is_dataclass(self) -> bool:
        return any("dataclass" in decorator for decorator in self.decorators)


Binding = Alias | Value | Function | Class


class Outline(Struct, array_like=True):
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    """From every branch, since any of them may be the one that runs."""
    stars: list[str] = field(default_factory=list)
    """The modules that it imports `*` from."""
    words: set[str] = field(default_factory=set)
    """The names in its strings, which a `__getattr__` or a decorator may answer to."""
    is_lazy: bool = False
    """Names are looked up on demand, among its `words`."""
    is_open: bool = False
    """It may have any name."""


def read_exports(source: bytes) -> list[str] | None:
    """Return a plain `__all__`. It is found without parsing, since a star import may lead to thousands of modules."""
    found = _PLAIN_ALL.search(source)
    if not found or source.count(b"__all__") != 1:
        return None
    return re.findall(r"\w+", found[1].decode())


def read_outline(tree: ast.Module, source: str, package: str) -> Outline:
    """Return what the module defines. `package` is what relative imports start from."""
    outline = Outline(words=set(_WORD_IN_STRING.findall(source)))
    for node in statements(tree.body):
        for name, binding in _names_bound_by(node, package):
            if name == "*" and isinstance(binding, Alias):
                outline.stars.append(binding.reference.rstrip(":"))
                continue
            bindings = outline.bindings.setdefault(name, [])
            if binding not in bindings:
                bindings.append(binding)
    for names in _GLOBAL_STATEMENT.findall(source):
        for name in re.findall(r"\w+", names):
            outline.bindings.setdefault(name, []).append(Value())

    has_hook = "__getattr__" in outline.bindings
    is_replaced = "sys.modules[__name__] = _LazyModule" in source
    outline.is_lazy = has_hook or is_replaced
    # A hook that neither refuses a name nor lists its names for type checkers may answer to anything.
    if has_hook and "raise AttributeError" not in source and "TYPE_CHECKING:" not in source:
        outline.is_open = True
    if not is_replaced and (_FILLS_ITSELF.search(source) or _PATCHES_ITSELF.search(source)):
        outline.is_open = True
    return outline


def _names_bound_by(node: ast.stmt, package: str) -> Iterator[tuple[str, Binding]]:
    if isinstance(node, ImportNode):
        for item in imported_names(node, package):
            yield item.local_name, Alias(item.bound_to)
    elif isinstance(node, FunctionNode):
        yield node.name, _read_function(node)
    elif isinstance(node, ast.ClassDef):
        yield node.name, _read_class(node)
    elif isinstance(node, ast.Assign):
        for target in node.targets:
            yield from _assigned_names(target, node.value)
    elif isinstance(node, ast.AnnAssign):
        yield from _assigned_names(node.target, node.value)
    elif isinstance(node, ast.For):
        yield from _assigned_names(node.target, None)


def _assigned_names(target: ast.expr, value: ast.expr | None) -> Iterator[tuple[str, Value]]:
    if isinstance(target, ast.Name) and value is not None:
        yield target.id, _read_value(target.id, value)
    elif isinstance(target, ast.Name | ast.Tuple | ast.List):
        for node in ast.walk(target):
            if isinstance(node, ast.Name):
                yield node.id, Value()


def _read_value(name: str, value: ast.expr) -> Value:
    if name in VERSION_TABLES:
        return Value(ast.unparse(value))
    line_breaks = (value.end_lineno or 0) - value.lineno
    if line_breaks >= _MANY_LINE_BREAKS:
        return Value()
    text = ast.unparse(value)
    if len(text) >= _LONG_TEXT:
        return Value()
    return Value(text)


def _read_decorators(node: FunctionNode | ast.ClassDef) -> list[str]:
    """Return the text of each decorator, except those that only write a docstring."""
    decorators = []
    for decorator in node.decorator_list:
        function = decorator.func if isinstance(decorator, ast.Call) else decorator
        if "docstring" not in dotted(function):
            decorators.append(ast.unparse(decorator))
    return decorators


def _read_function(node: FunctionNode) -> Function:
    arguments = node.args
    keywords = [parameter.arg for parameter in (*arguments.args, *arguments.kwonlyargs)]
    if arguments.kwarg:
        keywords += _popped_keywords(node.body, arguments.kwarg.arg)
    may_be_a_guard = node.name.startswith(("is_", "_is_"))
    return Function(
        keywords=keywords,
        takes_any=arguments.kwarg is not None,
        decorators=_read_decorators(node),
        source=ast.unparse(node) if may_be_a_guard else "",
    )


def _popped_keywords(body: list[ast.stmt], options: str) -> Iterator[str]:
    """Yield the keyword of each statement whose value is `options.pop("keyword", ...)`."""
    for statement in statements(body):
        match getattr(statement, "value", None):
            case ast.Call(func=ast.Attribute(ast.Name(name), "pop"), args=[ast.Constant(str(keyword)), *_]):
                if name == options:
                    yield keyword


def _read_class(node: ast.ClassDef) -> Class:
    methods = {}
    fields = []
    parts: dict[str, str] = {}
    for member in statements(node.body):
        if isinstance(member, FunctionNode):
            methods[member.name] = _read_function(member)  # the last of several overloads is the real one
            parts.update(_parts_made_by(member))
        elif isinstance(member, ast.AnnAssign):
            fields.append(dotted(member.target))
        elif isinstance(member, ast.Assign):
            for target in member.targets:  # it may be a method that takes anything
                methods[dotted(target)] = Function(keywords=[], takes_any=True, decorators=[])

    decorators = _read_decorators(node)
    if node.keywords:  # such as a metaclass, which can do all that a decorator can
        decorators.append(_UNREADABLE)
    bases = [_base_name(base) for base in node.bases]
    return Class(bases=bases, decorators=decorators, methods=methods, fields=fields, parts=parts)


def _parts_made_by(method: FunctionNode) -> Iterator[tuple[str, str]]:
    """Yield the attribute and the callee of each `self.attribute = callee(...)`."""
    for statement in statements(method.body):
        match statement:
            case ast.Assign(targets=[ast.Attribute(ast.Name("self"), attribute)], value=ast.Call(callee)):
                if dotted(callee):
                    yield attribute, dotted(callee)


def _base_name(base: ast.expr) -> str:
    if isinstance(base, ast.Subscript):  # such as Generic[T]
        base = base.value
    return dotted(base) or _UNREADABLE
