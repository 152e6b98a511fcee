"""A class's ancestors, and the methods that it has from them."""

from collections.abc import Iterator
from dataclasses import dataclass

from ftenv.maintain.mine.names import MAX_HOPS, Foreign, Found, Lookup, Names
from ftenv.maintain.mine.outline import Class, Function
from ftenv.maintain.mine.references import with_attributes

_EMPTY_BASES = ("object", "ABC", "abc.ABC", "Generic", "typing.Generic")


@dataclass(frozen=True)
class Method:
    owner: Found
    """The class that defines it."""
    function: Function


def class_of(found: Lookup) -> Class | None:
    """Return the definition, if what was found is a class of this release."""
    if isinstance(found, Found) and isinstance(found.binding, Class):
        return found.binding
    return None


def lineage(names: Names, owner: Found, hops: int = 0) -> Iterator[Found | Foreign | None]:
    """Yield a class and its ancestors, depth first. None stands for one that cannot be read."""
    yield owner
    definition = class_of(owner)
    if definition is None:
        return
    for base in definition.bases:
        if base in _EMPTY_BASES:
            continue
        parent = names.find(f"{owner.module}:{base}") if hops < MAX_HOPS else None
        if isinstance(parent, Found) and isinstance(parent.binding, Class) and not parent.attributes:
            yield from lineage(names, parent, hops + 1)
        elif isinstance(parent, Foreign):
            yield parent
        else:
            yield None


def find_method(names: Names, owner: Found, name: str, *, inherited: bool = False) -> Method | Foreign | None:
    """Return a class's method, or None if it is not there or cannot be told. `inherited` looks as `super()` does."""
    ancestors = list(lineage(names, owner))
    if inherited:
        ancestors = ancestors[1:]
    for ancestor in ancestors:
        if isinstance(ancestor, Foreign):
            return Foreign(with_attributes(ancestor.reference, [name]))
        if ancestor is None or not isinstance(ancestor.binding, Class):
            return None
        if name in ancestor.binding.methods:
            return Method(ancestor, ancestor.binding.methods[name])
    return None
