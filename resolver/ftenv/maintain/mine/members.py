"""What the instances of a class have, and which values its fields can be given."""

from dataclasses import dataclass, field

from ftenv.maintain.mine.definitions import Ancestor, Definitions, Lineage, own_classes
from ftenv.maintain.mine.names import Found
from ftenv.maintain.mine.outline import Class


@dataclass
class Members:
    """What a class has from its own package."""

    attributes: set[str] = field(default_factory=set)
    """With its methods."""
    is_open: bool = False
    """It may have any attribute."""
    bases: list[str] = field(default_factory=list)
    """Other packages' classes that it inherits from."""
    replaced: set[str] = field(default_factory=set)
    """The methods that never call those of `bases`."""
    choices: dict[str, set[str]] = field(default_factory=dict)
    """The values of each field that an enumeration checks."""
    calls: dict[str, set[str]] = field(default_factory=dict)
    """How each method is called by the package, as `CallShape` spells it."""


def read_members(definitions: Definitions, ancestors: Lineage) -> Members:
    members = Members()
    for ancestor in ancestors:
        if ancestor is None:
            members.is_open = True
        elif isinstance(ancestor, str):
            members.bases.append(ancestor)
        else:
            members.attributes.update(ancestor.body.attributes, ancestor.body.methods)
            members.choices = _choices(definitions, ancestor) | members.choices
    if "__getattr__" in members.attributes:
        members.is_open = True
    members.attributes = {name for name in members.attributes if name.isidentifier() and not name.endswith("__")}
    return members


def replaced_methods(ancestors: Lineage) -> set[str]:
    replaced = set()
    for ancestor in own_classes(ancestors):
        for name, body in ancestor.body.methods.items():
            if all(call.target != f"super.{name}" for call in body.calls):
                replaced.add(name)
    return replaced


def _choices(definitions: Definitions, ancestor: Ancestor) -> dict[str, set[str]]:
    choices = {}
    for name, kind in ancestor.body.conversions.items():
        found = definitions.names.find(f"{ancestor.module}:{kind}")
        if not isinstance(found, Found) or not isinstance(found.binding, Class):
            continue
        if any(base.endswith("Enum") for base in found.binding.bases):
            enumeration = definitions.lineage(found)[0]
            if isinstance(enumeration, Ancestor) and "_missing_" not in enumeration.body.methods:
                choices[name] = set(enumeration.body.strings)
    return choices
