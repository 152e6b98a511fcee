"""Whether a function, method or class takes one keyword, as a contract asks."""

import re

from ftenv.maintain.mine.classes import Method, class_of, find_method, lineage
from ftenv.maintain.mine.names import Found, Names
from ftenv.maintain.mine.outline import Class, Function

# The decorators that leave a signature as it is.
TRANSPARENT = re.compile(r"(\w+\.)*(staticmethod|classmethod|contextmanager|dataclass|no_grad|lru_cache|cache)\b")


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
        if not all(TRANSPARENT.match(decorator) for decorator in definition.decorators):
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
        if TRANSPARENT.match(decorator):
            continue
        decorator_name = decorator.partition("(")[0]
        origin = names.find(f"{module}:{decorator_name}")
        if not isinstance(origin, Found):
            return None
        if keyword in decorator or keyword in names.release.outline(origin.module).words:
            return None
    return False
