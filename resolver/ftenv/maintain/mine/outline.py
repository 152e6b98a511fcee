"""What one module defines, read from its syntax tree."""

import ast
import re
from collections.abc import Iterator
from importlib.util import resolve_name

from msgspec import Struct, field

_SHORT = 240  # characters of an assigned expression that are worth keeping
_TABLES = ("deps", "pkgs_to_check_at_runtime")  # transformers' version checks, kept at any length
_FILLS_ITSELF = re.compile(r"globals\(\)(\[[^\n]*\] *=[^=]|\.update|\.setdefault)|= *(globals|vars)\(\)|\bexec\(")
_PATCHES_ITSELF = re.compile(r"sys\.modules\[[^\n]*\] *=[^=]|setattr\(\s*(sys\.modules|\w*module)|sys\.meta_path")
_ALL = re.compile(rb"^__all__ = \[([\w\s,'\"]*)\]$", re.MULTILINE)

Definition = ast.FunctionDef | ast.AsyncFunctionDef


class Alias(Struct, tag=True, array_like=True, frozen=True):
    reference: str
    """As `module:attribute.attribute`; the second part may be empty."""


class Value(Struct, tag=True, array_like=True):
    source: str = ""


class Function(Struct, tag=True, array_like=True):
    keywords: list[str]
    """Its parameters, and what it pops from `**options`."""
    takes_any: bool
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


Binding = Alias | Value | Function | Class


class Outline(Struct, array_like=True):
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    """From every branch, since any of them may be the one that runs."""
    stars: list[str] = field(default_factory=list)
    words: set[str] = field(default_factory=set)
    """The names in its strings, which a `__getattr__` or a decorator may answer to."""
    is_lazy: bool = False
    """Names are looked up on demand, among its `words`."""
    is_open: bool = False
    """It may have any name."""


def dotted(node: ast.expr) -> str:
    """`a.b.c`, or an empty string for any other kind of expression."""
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def imported(node: ast.Import | ast.ImportFrom, package: str) -> Iterator[tuple[str, str, str]]:
    """For each item: the local name, what it is bound to, and what is imported."""
    for item in node.names:
        if isinstance(node, ast.Import):
            top = item.name.partition(".")[0]
            yield item.asname or top, f"{item.name if item.asname else top}:", f"{item.name}:"
        elif node.level <= package.count(".") + bool(package):
            module = resolve_name("." * node.level + (node.module or ""), package)
            reference = f"{module}:{item.name.strip('*')}"
            yield item.asname or item.name, reference, reference


def exports(source: bytes) -> list[str] | None:
    """A plain `__all__`, found without parsing: a star import may lead to thousands of modules."""
    found = _ALL.search(source)
    return re.findall(r"\w+", found[1].decode()) if found and source.count(b"__all__") == 1 else None


def outline(tree: ast.Module, source: str, package: str) -> Outline:
    """`package` is what relative imports start from."""
    result = Outline(words=set(re.findall(r"""(?<=["'.])\w+(?=["'])""", source)))
    for node in statements(tree.body):
        for name, binding in _bound(node, package):
            if name == "*" and isinstance(binding, Alias):
                result.stars.append(binding.reference.rstrip(":"))
            elif binding not in result.bindings.setdefault(name, []):
                result.bindings[name].append(binding)
    for names in re.findall(r"^\s+global ([\w, ]+)$", source, re.MULTILINE):
        for name in re.findall(r"\w+", names):
            result.bindings.setdefault(name, []).append(Value())
    hooks = result.bindings.get("__getattr__", [])
    is_replaced = bool(re.search(r"sys\.modules\[__name__\] = _LazyModule", source))
    result.is_lazy = is_replaced or bool(hooks)
    # A hook that neither refuses a name nor lists its names for type checkers may answer to anything.
    is_vague = bool(hooks) and "raise AttributeError" not in source and "TYPE_CHECKING:" not in source
    is_patched = not is_replaced and (_FILLS_ITSELF.search(source) or _PATCHES_ITSELF.search(source))
    result.is_open = is_vague or bool(is_patched)
    return result


def statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Those that share the scope of `body`."""
    for node in body:
        yield node
        if not isinstance(node, Definition | ast.ClassDef):
            for part in ("body", "orelse", "finalbody"):
                yield from statements(getattr(node, part, []))
            for branch in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                yield from statements(branch.body)


def _bound(node: ast.stmt, package: str) -> Iterator[tuple[str, Binding]]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield from ((name, Alias(reference)) for name, reference, _ in imported(node, package))
    elif isinstance(node, Definition):
        yield node.name, _function(node)
    elif isinstance(node, ast.ClassDef):
        yield node.name, _class(node)
    elif isinstance(node, ast.Assign | ast.AnnAssign | ast.For):
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if isinstance(target, ast.Name) and not isinstance(node, ast.For) and node.value:
                lines = (node.value.end_lineno or 0) - node.value.lineno
                text = ast.unparse(node.value) if lines < 6 or target.id in _TABLES else ""
                yield target.id, Value(text if len(text) < _SHORT or target.id in _TABLES else "")
            elif isinstance(target, ast.Name | ast.Tuple | ast.List):
                yield from ((each.id, Value()) for each in ast.walk(target) if isinstance(each, ast.Name))


def _decorators(node: Definition | ast.ClassDef) -> list[str]:
    return [ast.unparse(each) for each in node.decorator_list if "docstring" not in dotted(getattr(each, "func", each))]


def _function(node: Definition) -> Function:
    arguments = node.args
    keywords = [each.arg for each in (*arguments.args, *arguments.kwonlyargs)]
    keywords += _popped(node.body, arguments.kwarg.arg) if arguments.kwarg else ()
    source = ast.unparse(node) if re.match(r"_?is_", node.name) else ""
    return Function(keywords, bool(arguments.kwarg), _decorators(node), source)


def _popped(body: list[ast.stmt], options: str) -> Iterator[str]:
    for line in statements(body):
        match getattr(line, "value", None):
            case ast.Call(ast.Attribute(ast.Name(name), "pop"), [ast.Constant(str(keyword)), *_]) if name == options:
                yield keyword


def _class(node: ast.ClassDef) -> Class:
    methods, fields, parts = {}, [], {}
    for member in statements(node.body):
        if isinstance(member, Definition):
            methods[member.name] = _function(member)  # the last of several overloads is the real one
            for line in statements(member.body):
                match line:
                    case ast.Assign([ast.Attribute(ast.Name("self"), name)], ast.Call(callee)) if dotted(callee):
                        parts[name] = dotted(callee)
        elif isinstance(member, ast.AnnAssign):
            fields.append(dotted(member.target))
        elif isinstance(member, ast.Assign):
            methods |= {dotted(target): Function([], True, []) for target in member.targets}
    bases = [dotted(base.value if isinstance(base, ast.Subscript) else base) or "?" for base in node.bases]
    return Class(bases, [*_decorators(node), *["?"] * bool(node.keywords)], methods, fields, parts)
