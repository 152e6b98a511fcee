"""Walking a release from its entry points, to collect what it needs of other packages."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from packaging.requirements import InvalidRequirement, Requirement

from ftenv.database.contracts import Covered
from ftenv.maintain.mine.classes import Method, find_method, lineage
from ftenv.maintain.mine.conditions import ABSENT, ALWAYS, NEVER, InstallCondition, both, implies
from ftenv.maintain.mine.flow import SOMETIMES
from ftenv.maintain.mine.guards import GuardReader
from ftenv.maintain.mine.names import Absent, Foreign, Found, Lookup, Names
from ftenv.maintain.mine.outline import VERSION_TABLES, Class, Function, Value
from ftenv.maintain.mine.references import module_of, top_module_of, with_attributes
from ftenv.maintain.mine.uses import MODULE_SCOPE, Use

_VERSION_CHECKS = "transformers.dependency_versions_check"


@dataclass(frozen=True)
class ReachedUse:
    """Something of another package's that the code uses whenever `condition` holds."""

    kind: Literal["import", "attribute", "keyword", "version"]
    """A version need is a check that fails whenever `condition` holds. It has no reference."""
    condition: InstallCondition
    reference: str = ""
    keyword: str = ""


Needs = dict[ReachedUse, str]
"""Each with the module that has it."""


class Walk:
    """Follows imports and unconditional calls through one release. `owners` gives each top module's package."""

    def __init__(self, names: Names, guards: GuardReader, covered: Covered, owners: Mapping[str, str]) -> None:
        self._names = names
        self._release = names.release
        self._guards = guards
        self._covered = covered
        self._owners = owners
        # The conditions under which each scope was entered, by its module, its name and the class of `self`.
        self._entered: dict[tuple[str, str, str], set[InstallCondition]] = {}
        self.needs: Needs = {}

    def walk_entry_points(self) -> None:
        """Walk everything that runs whenever ordinary training does."""
        for reference in self._covered.imports:
            self.walk_import(reference, ALWAYS)
        for reference in self._covered.calls:
            self._walk_call(self._names.find(reference), ALWAYS)
        for reference in self._covered.needs:
            self._note_refusal(self._guards.when_unavailable(reference), module_of(reference))
        if _VERSION_CHECKS in self._release.modules:
            for requirement in self._checked_at_import():
                self._note_requirement(requirement, ALWAYS, _VERSION_CHECKS)

    def walk_import(self, reference: str, condition: InstallCondition) -> None:
        """Walk the modules that importing `reference` runs."""
        within = self._covered.within
        for module in self._names.modules_loaded(reference):
            if within is not None and not module.startswith(within):
                continue
            self._walk_scope(module, MODULE_SCOPE, condition)
            for loaded in self._covered.loads.get(module, ()):
                if loaded in self._release.modules:
                    self._walk_scope(loaded, MODULE_SCOPE, condition)

    def branch(self) -> "Walk":
        """Return a walk that goes on from here, and collects only what is new."""
        other = Walk(self._names, self._guards, self._covered, self._owners)
        other._entered = {scope: set(conditions) for scope, conditions in self._entered.items()}
        return other

    def needs_elsewhere(self) -> Needs:
        """Return what any code in the modules walked so far, or in the `also` modules, may need."""
        modules = {module for module, _, _ in self._entered}
        modules.update(module for module in self._release.modules if module.startswith(self._covered.also))
        found: Needs = {}
        for module in sorted(modules):
            for scope, uses in self._release.uses(module).items():
                owner = self._class_holding(module, scope)
                for use in uses:
                    needs = self._possible_needs(use, module, owner)
                    if needs:
                        # A need keeps its first module. The latest go in front, as a contract names the last place.
                        found = dict.fromkeys(needs, module) | found
        return found

    def _possible_needs(self, use: Use, module: str, owner: Found | None) -> list[ReachedUse]:
        """Return what a use needs if the run ever gets there."""
        condition = self._guards.condition_of(module, use.guards)
        if condition is None or condition == NEVER or use.kind == "raise":
            return []
        if use.kind == "require":
            return _refusals(both(condition, self._when_unmet(use.reference)))
        target = self._target(use, owner, instance=owner)
        if not isinstance(target, Foreign):
            return []
        return self._needs_of(use, target, condition)

    def _walk_scope(self, module: str, scope: str, condition: InstallCondition, instance: Found | None = None) -> None:
        """Walk one scope. `instance` is the class of `self`, which may be a subclass of the one that holds it."""
        instance_name = instance.name if instance else ""
        earlier_conditions = self._entered.setdefault((module, scope, instance_name), set())
        if any(implies(condition, earlier) for earlier in earlier_conditions):
            return
        earlier_conditions.add(condition)

        owner = self._class_holding(module, scope)
        for use in self._release.uses(module).get(scope, ()):
            if SOMETIMES in use.guards:
                continue
            guard = self._guards.condition_of(module, use.guards)
            if guard is None:
                continue
            here = both(condition, guard)
            if here == NEVER:
                continue
            if use.kind == "raise":
                if guard != ALWAYS:  # or it is no version check
                    self._note_refusal(here, module)
            elif use.kind == "require":
                self._note_requirement(use.reference, here, module)
            else:
                self._walk_use(use, module, here, owner, instance)

    def _walk_use(
        self, use: Use, module: str, condition: InstallCondition, owner: Found | None, instance: Found | None
    ) -> None:
        """Note an import, attribute or call that leads to another package, or else follow it."""
        target = self._target(use, owner, instance)
        if isinstance(target, Foreign):
            for need in self._needs_of(use, target, condition):
                self.needs.setdefault(need, module)
        elif use.kind == "call":
            self._walk_call(target, condition, instance if _is_on_self(use) else None)
        elif use.kind == "import":
            self.walk_import(use.reference, condition)

    def _walk_call(self, callee: Lookup, condition: InstallCondition, instance: Found | None = None) -> None:
        match callee:
            case Found(module, name, Function(), attributes=()):
                self._walk_scope(module, name, condition)
            case Found(module, name, Class() as definition, attributes) if len(attributes) <= 1:
                owner = Found(module, name, definition)
                for method_name in attributes or ("__init__", "__post_init__"):
                    method = find_method(self._names, owner, method_name)
                    if isinstance(method, Method):
                        scope = f"{method.owner.name}.{method_name}"
                        self._walk_scope(method.owner.module, scope, condition, instance or owner)

    def _target(self, use: Use, owner: Found | None, instance: Found | None) -> Found | Foreign | None:
        """Return what a use refers to.

        For an import of the package's own it is None: the name may lead elsewhere, but the module is what runs.
        """
        if _is_on_self(use):
            return self._target_on_self(use.reference, owner, instance)
        if use.kind != "call" and self._release.owns(use.reference):
            return None
        found = self._names.find(use.reference)
        return None if isinstance(found, Absent) else found

    def _target_on_self(self, reference: str, owner: Found | None, instance: Found | None) -> Found | Foreign | None:
        receiver, name, *attributes = reference.split(".")
        is_super = receiver == "super"
        start = owner if is_super else instance
        if start is None:
            return None
        if attributes:
            return self._method_of_part(start, name, attributes)
        method = find_method(self._names, start, name, inherited=is_super)
        if isinstance(method, Method):
            return replace(method.owner, attributes=(name,))
        return method

    def _method_of_part(self, instance: Found, part: str, attributes: list[str]) -> Foreign | None:
        """Find a method of another package's object that the class holds, as in self.accelerator.unwrap_model."""
        for ancestor in lineage(self._names, instance):
            match ancestor:
                case Found(module=module, binding=Class(parts=parts)) if part in parts:
                    maker = self._names.find(f"{module}:{parts[part]}")
                    if isinstance(maker, Foreign):
                        return Foreign(with_attributes(maker.reference, attributes))
                    return None
        return None

    def _class_holding(self, module: str, scope: str) -> Found | None:
        class_name, dot, _ = scope.partition(".")
        if not dot:
            return None
        found = self._names.find(f"{module}:{class_name}")
        return found if isinstance(found, Found) else None

    def _needs_of(self, use: Use, target: Foreign, condition: InstallCondition) -> list[ReachedUse]:
        if top_module_of(target.reference) not in self._owners:
            return []
        if use.kind == "import" or use.kind == "attribute":
            return [ReachedUse(use.kind, condition, target.reference)]
        return [ReachedUse("keyword", condition, target.reference, keyword) for keyword in use.keywords]

    def _note_refusal(self, condition: InstallCondition | None, module: str) -> None:
        for need in _refusals(condition):
            self.needs.setdefault(need, module)

    def _note_requirement(self, text: str, condition: InstallCondition, module: str) -> None:
        self._note_refusal(both(condition, self._when_unmet(text)), module)

    def _when_unmet(self, requirement: str) -> InstallCondition:
        try:
            return self._guards.when_unmet(Requirement(requirement))
        except InvalidRequirement:
            return NEVER

    def _checked_at_import(self) -> list[str]:
        """Return the requirements that transformers checks. It keeps a table of all, and a list of the keys."""
        values = [self._names.find(f"{_VERSION_CHECKS}:{name}") for name in VERSION_TABLES]
        match values:
            case [Found(binding=Value(table)), Found(binding=Value(keys))] if table and keys:
                checked = re.findall(r"[\w-]+", keys)
                return [requirement for key, requirement in ast.literal_eval(table).items() if key in checked]
        return []


def _refusals(condition: InstallCondition | None) -> list[ReachedUse]:
    """Return the need of code that raises under `condition`, if that is about releases which are installed."""
    if condition is None or condition in (ALWAYS, NEVER):
        return []
    if all(positions - {ABSENT} for _, positions in condition):
        return [ReachedUse("version", condition)]
    return []


def _is_on_self(use: Use) -> bool:
    """Return whether the reference is `self.name` or `super.name`."""
    return ":" not in use.reference
