"""The keywords that a function, method or class names, with those that it inherits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ftenv.maintain.mine.names import TRANSPARENT, Answer, Foreign, Found, Names
from ftenv.maintain.mine.outline import Class, Function

_RENAMES = re.compile(r"deprecate_kwarg\((?:old_name=)?'(\w+)'")
_ONLY_WARNS = re.compile(r"[\w.]*(deprecat|experimental)")


@dataclass(frozen=True)
class Taken:
    keywords: frozenset[str] = frozenset()
    is_open: bool = False
    """It may take more."""
    bases: tuple[str, ...] = ()
    """Other packages' callables whose keywords it takes too, as `module.Name`."""


_UNREADABLE = Taken(is_open=True)


def methods(names: Names, owner: Answer) -> Iterator[str]:
    """The public ones that a class has from its own package."""
    for each in names.lineage(owner) if isinstance(owner, Found) else ():
        if isinstance(each, Found) and isinstance(each.binding, Class):
            yield from (name for name in each.binding.methods if re.fullmatch(r"[a-z]\w*", name))


def taken(names: Names, callee: Answer) -> Taken:
    match callee:
        case Found(binding=Function() as function, rest=()):
            return _of_function(function)
        case Found(module, name, None, ()) if name:
            bindings = names.release.outline(module).bindings.get(name, [])
            real = [each for each in bindings if not (isinstance(each, Function) and "overload" in each.decorators)]
            if len(real) == 1:
                return taken(names, Found(module, name, real[0]))
        case Found(binding=Class(), rest=(name,)) if isinstance(method := names.method(callee, name), tuple):
            return _of_function(method[1])
        case Found(binding=Class(), rest=()):
            return _of_class(names, callee)
    return _UNREADABLE


def _of_function(function: Function) -> Taken:
    renamed = (name for decorator in function.decorators for name in _RENAMES.findall(decorator))
    keywords = frozenset({*function.keywords, *renamed} - {"self", "cls"})
    return Taken(keywords, function.takes_any or not all(map(_is_plain, function.decorators)))


def _of_class(names: Names, owner: Found) -> Taken:
    fields: set[str] = set()
    bases = []
    is_open = is_dataclass = False
    for each in names.lineage(owner):
        if isinstance(each, Foreign):
            module, _, name = each.reference.partition(":")
            if not name.endswith("Mixin"):  # which brings methods, and no fields
                bases.append(f"{module.partition('.')[0]}.{name}")
        elif each is None or not isinstance(each.binding, Class):
            is_open = True
        else:
            definition = each.binding
            is_open |= "__new__" in definition.methods
            if "__init__" in definition.methods and not is_dataclass:
                # An earlier base that cannot be read may have a constructor of its own.
                if bases:
                    break
                own = _of_function(definition.methods["__init__"])
                return Taken(own.keywords, is_open or own.is_open)
            is_open |= not all(map(_is_plain, definition.decorators))
            if any("dataclass" in decorator for decorator in definition.decorators):
                is_dataclass = True
                fields.update(definition.fields)
    return Taken(frozenset(fields), is_open, tuple(bases))


def _is_plain(decorator: str) -> bool:
    return bool(TRANSPARENT.match(decorator) or _ONLY_WARNS.match(decorator))
