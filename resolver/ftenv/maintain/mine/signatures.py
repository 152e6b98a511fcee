"""The keywords that a function, method or class takes.

Frames list all that a callable names, by `accepted_keywords`. Contracts ask about one, by `takes_keyword`.
"""

import re
from dataclasses import dataclass

from ftenv.maintain.mine.classes import Method, class_of, find_method, lineage
from ftenv.maintain.mine.names import Foreign, Found, Lookup, Names
from ftenv.maintain.mine.outline import Binding, Class, Function
from ftenv.maintain.mine.references import top_module_of

# Kinds of decorator. A transparent one leaves the signature as it is.
_TRANSPARENT = re.compile(r"(\w+\.)*(staticmethod|classmethod|contextmanager|dataclass|no_grad|lru_cache|cache)\b")
_RENAMES = re.compile(r"deprecate_kwarg\((?:old_name=)?'(\w+)'")
_ONLY_WARNS = re.compile(r"[\w.]*(deprecat|experimental)")


@dataclass(frozen=True)
class AcceptedKeywords:
    keywords: frozenset[str] = frozenset()
    is_open: bool = False
    """It may take more."""
    bases: tuple[str, ...] = ()
    """Other packages' callables whose keywords it takes too, as `module.Name`."""


_UNREADABLE = AcceptedKeywords(is_open=True)


def accepted_keywords(names: Names, callee: Lookup) -> AcceptedKeywords:
    """Return the keywords that a callable names, with those that it inherits."""
    match callee:
        case Found(binding=Function() as function, attributes=()):
            return _of_function(function)
        case Found(binding=Class(), attributes=()):
            return _of_class(names, callee)
        case Found(binding=Class(), attributes=(name,)):
            method = find_method(names, callee, name)
            if isinstance(method, Method):
                return _of_function(method.function)
        case Found(module=module, name=name, binding=None, attributes=()) if name:
            bindings = names.release.outline(module).bindings.get(name, [])
            real = [binding for binding in bindings if not _is_overload(binding)]
            if len(real) == 1:
                return accepted_keywords(names, Found(module, name, real[0]))
    return _UNREADABLE


def _is_overload(binding: Binding) -> bool:
    return isinstance(binding, Function) and "overload" in binding.decorators


def _of_function(function: Function) -> AcceptedKeywords:
    keywords = set(function.keywords)
    for decorator in function.decorators:
        keywords.update(_RENAMES.findall(decorator))
    keywords -= {"self", "cls"}
    is_open = function.takes_any or _may_add_keywords(function.decorators)
    return AcceptedKeywords(frozenset(keywords), is_open)


def _of_class(names: Names, owner: Found) -> AcceptedKeywords:
    """Return the keywords of the nearest constructor, or the fields of a dataclass and of those above it."""
    fields: set[str] = set()
    foreign_bases = []
    is_open = False
    is_dataclass = False
    for ancestor in lineage(names, owner):
        if isinstance(ancestor, Foreign):
            name = ancestor.reference.partition(":")[2]
            if not name.endswith("Mixin"):  # which brings methods, and no fields
                foreign_bases.append(f"{top_module_of(ancestor.reference)}.{name}")
            continue
        definition = class_of(ancestor)
        if definition is None:
            is_open = True
            continue

        if "__new__" in definition.methods:
            is_open = True
        if "__init__" in definition.methods and not is_dataclass:
            # An earlier base that cannot be read may have a constructor of its own.
            if foreign_bases:
                break
            constructor = _of_function(definition.methods["__init__"])
            return AcceptedKeywords(constructor.keywords, is_open or constructor.is_open)
        if _may_add_keywords(definition.decorators):
            is_open = True
        if definition.is_dataclass:
            is_dataclass = True
            fields.update(definition.fields)
    return AcceptedKeywords(frozenset(fields), is_open, tuple(foreign_bases))


def _may_add_keywords(decorators: list[str]) -> bool:
    return not all(_TRANSPARENT.match(decorator) or _ONLY_WARNS.match(decorator) for decorator in decorators)


def takes_keyword(names: Names, callee: Found, keyword: str) -> bool | None:
    """Return whether a call with this keyword is accepted, or None if that cannot be told."""
    match callee:
        case Found(binding=Function() as function, attributes=()):
            return _function_takes(names, callee.module, function, keyword)
        case Found(binding=Class() as definition, attributes=() | ("__init__",)):
            return _constructor_takes(names, callee, definition, keyword)
        case Found(binding=Class(), attributes=(name,)):
            return _method_takes(names, callee, name, keyword)
    return None


def _constructor_takes(names: Names, owner: Found, definition: Class, keyword: str) -> bool | None:
    if "__new__" in definition.methods:
        return None
    if "__init__" not in definition.methods:
        if not all(_TRANSPARENT.match(decorator) for decorator in definition.decorators):
            return None
        if definition.is_dataclass:
            return _has_field(names, owner, keyword)
    return _method_takes(names, owner, "__init__", keyword)


def _has_field(names: Names, owner: Found, name: str) -> bool | None:
    definitions = [class_of(ancestor) for ancestor in lineage(names, owner)]
    readable = [definition for definition in definitions if definition is not None]
    if any(name in definition.fields for definition in readable):
        return True
    if len(readable) < len(definitions):
        return None
    return False


def _method_takes(names: Names, owner: Found, name: str, keyword: str) -> bool | None:
    method = find_method(names, owner, name)
    if not isinstance(method, Method):
        return None
    return _function_takes(names, method.owner.module, method.function, keyword)


def _function_takes(names: Names, module: str, function: Function, keyword: str) -> bool | None:
    if function.takes_any or keyword in function.keywords:
        return True
    # A decorator may take a keyword itself, as those that rename an old one do.
    for decorator in function.decorators:
        if _TRANSPARENT.match(decorator):
            continue
        decorator_name = decorator.partition("(")[0]
        origin = names.find(f"{module}:{decorator_name}")
        if not isinstance(origin, Found):
            return None
        if keyword in decorator or keyword in names.release.outline(origin.module).words:
            return None
    return False
