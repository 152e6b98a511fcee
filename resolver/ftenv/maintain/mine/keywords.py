"""All the keywords that a function, method or class takes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from packaging.version import Version

from ftenv.database.frames.schema import Indexed, Loader
from ftenv.maintain.mine.bodies import FunctionBody
from ftenv.maintain.mine.definitions import Ancestor, Definitions, Lineage, own_classes
from ftenv.maintain.mine.names import Found
from ftenv.maintain.mine.outline import Class, Function
from ftenv.maintain.mine.signatures import TRANSPARENT

_RENAMES = re.compile(r"deprecate_kwarg\((?:old_name=)?'(\w+)'")
_DEADLINE = re.compile(r"(?:\bversion=|', )'(\d+(?:\.\d+)*)'")
_ONLY_WARNS = re.compile(r"[\w.]*(deprecat|experimental)")


@dataclass
class AcceptedKeywords:
    keywords: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)
    """Further keywords that it may take."""
    refused: set[str] = field(default_factory=set)
    """Keywords that raise, whatever else it may take."""
    is_open: bool = False
    """It may take more."""
    bases: list[str] = field(default_factory=list)
    """Other packages' callables whose keywords it takes too, as `module.Name`."""


class Keywords:
    """Reads the callables of one release."""

    def __init__(self, definitions: Definitions, version: Version, indexed: Indexed) -> None:
        self._definitions = definitions
        self._version = version
        self._wrappers = indexed.wrappers
        self._shims = indexed.shims

    def of(self, callee: Found | None) -> AcceptedKeywords:
        accepted = AcceptedKeywords()
        match callee:
            case Found(module, name, Function(), ()):
                body = self._definitions.function(module, name)
                if body is None or self._add_function(accepted, module, body):
                    accepted.is_open = True
            case Found(binding=Class(), attributes=()):
                self._add_constructor(accepted, self._definitions.lineage(callee))
            case Found(binding=Class(), attributes=(method,)):
                self._add_method(accepted, self._definitions.lineage(callee), method)
            case _:
                accepted.is_open = True
        accepted.keywords -= accepted.refused
        accepted.doubtful -= accepted.keywords
        return accepted

    def of_loader(self, loader: Loader) -> AcceptedKeywords:
        """Return what its functions name. What its helpers name, or its configuration holds, is doubtful."""
        accepted = AcceptedKeywords(is_open=True)
        for name in loader.functions:
            accepted.keywords |= self.of(self._definitions.find(name)).keywords
        for name in loader.helpers:
            found = self._definitions.find(name)
            part = self.of(found)
            accepted.doubtful |= part.keywords | part.doubtful
            if found and isinstance(found.binding, Class) and not found.attributes:
                for ancestor in own_classes(self._definitions.lineage(found)):
                    accepted.doubtful.update(ancestor.body.attributes, ancestor.body.methods)
        accepted.doubtful -= accepted.keywords
        return accepted

    def _add_constructor(self, accepted: AcceptedKeywords, ancestors: Lineage) -> None:
        for position, ancestor in enumerate(ancestors):
            if not isinstance(ancestor, Ancestor):
                if _is_mixin(ancestor):
                    continue
                _add_unread(accepted, ancestor)
                return
            if "__new__" in ancestor.body.methods or not all(map(self._is_understood, ancestor.outline.decorators)):
                accepted.is_open = True
            if "__init__" in ancestor.body.methods:
                if not self._add_function(accepted, ancestor.module, ancestor.body.methods["__init__"]):
                    return
            elif ancestor.outline.is_dataclass:
                _add_fields(accepted, ancestors[position:])
                return

    def _add_method(self, accepted: AcceptedKeywords, ancestors: Lineage, method: str) -> None:
        for ancestor in ancestors:
            if not isinstance(ancestor, Ancestor):
                _add_unread(accepted, f"{ancestor}.{method}" if ancestor else None)
                return
            if method in ancestor.body.attributes:  # something else may take the method's place
                break
            body = ancestor.body.methods.get(method)
            if body and not self._add_function(accepted, ancestor.module, body):
                return
        accepted.is_open = True

    def _add_function(self, accepted: AcceptedKeywords, module: str, body: FunctionBody) -> bool:
        """Add what one function takes. Return whether it passes the other keywords up to its base class."""
        accepted.keywords.update(body.parameters, body.popped)
        if body.leftovers == "unknown":
            accepted.is_open = True
            accepted.doubtful.update(body.mentioned)
        for decorator in body.decorators:
            self._add_decorator(accepted, module, decorator)
        return body.leftovers == "passed up"

    def _add_decorator(self, accepted: AcceptedKeywords, module: str, decorator: str) -> None:
        name = decorator.partition("(")[0]
        if renamed := _RENAMES.search(decorator):
            if self._is_past_deadline(decorator):
                accepted.refused.add(renamed[1])
            elif "new_name=None" not in decorator and ("new_name=" in decorator or decorator.count("', '") > 1):
                accepted.keywords.add(renamed[1])  # without a new name, it is only passed on
        elif name in self._shims:
            accepted.keywords.update(self._taken_by_shim(module, name))
        elif not self._is_understood(decorator):
            accepted.is_open = True

    def _is_past_deadline(self, decorator: str) -> bool:
        deadline = _DEADLINE.search(decorator)
        if deadline is None or "raise_if_greater_or_equal_version=True" not in decorator:
            return False
        return self._version >= Version(deadline[1])

    def _is_understood(self, decorator: str) -> bool:
        is_wrapper = decorator.partition("(")[0] in self._wrappers
        return is_wrapper or bool(TRANSPARENT.match(decorator) or _ONLY_WARNS.match(decorator))

    def _taken_by_shim(self, module: str, name: str) -> Iterable[str]:
        """Yield the keywords that are popped by the functions that a decorator calls in its own module."""
        origin = self._definitions.names.find(f"{module}:{name}")
        if not isinstance(origin, Found):
            return
        wrapper = self._definitions.function(origin.module, origin.name)
        defined = self._definitions.names.release.outline(origin.module).bindings
        for call in wrapper.calls if wrapper else ():
            helper = self._definitions.function(origin.module, call.target) if call.target in defined else None
            if helper and "kwargs" in helper.parameters:
                yield from helper.mentioned


def _is_mixin(ancestor: str | None) -> bool:
    """Return whether it is another package's class that brings methods, and no fields."""
    return ancestor is not None and ancestor.endswith("Mixin")


def _add_unread(accepted: AcceptedKeywords, base: str | None) -> None:
    if base is None:
        accepted.is_open = True
    else:
        accepted.bases.append(base)


def _add_fields(accepted: AcceptedKeywords, ancestors: Lineage) -> None:
    fields: dict[str, bool] = {}
    for ancestor in ancestors:
        if not isinstance(ancestor, Ancestor):
            if not _is_mixin(ancestor):
                _add_unread(accepted, ancestor)
        elif ancestor.outline.is_dataclass:
            fields = ancestor.body.fields | fields  # the nearest class decides
    accepted.keywords.update(name for name, is_taken in fields.items() if is_taken)
