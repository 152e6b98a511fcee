"""Walking a release from its entry points, to collect what it needs of other packages."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement

from ftenv.database.contracts import Covered
from ftenv.maintain.mine.guards import ABSENT, ALWAYS, NEVER, Condition, Guards, both
from ftenv.maintain.mine.names import Foreign, Found, Names, joined
from ftenv.maintain.mine.outline import Class, Function, Value
from ftenv.maintain.mine.uses import MODULE_SCOPE, SOMETIMES, Use

_VERSION_CHECKS = "transformers.dependency_versions_check"


@dataclass(frozen=True)
class Need:
    kind: str
    """import, attribute, keyword; or version, for a check that fails whenever `condition` holds."""
    reference: str
    keyword: str
    condition: Condition


Needs = dict[Need, str]
"""Each with the module that has it."""


class Walk:
    def __init__(self, names: Names, guards: Guards, covered: Covered, owners: Mapping[str, str]) -> None:
        self._names, self._guards, self._covered, self._owners = names, guards, covered, owners
        self._release = names.release
        self._seen: dict[tuple[str, str, str], set[Condition]] = {}
        self.needs: Needs = {}

    def train(self) -> None:
        """Everything that runs whenever the entry points do."""
        for reference in self._covered.imports:
            self.load(reference, ALWAYS)
        for reference in self._covered.calls:
            self._call(self._names.find(reference), ALWAYS)
        for reference in self._covered.needs:
            self._refuse(self._guards.refused(reference), reference.partition(":")[0])
        if _VERSION_CHECKS in self._release.modules:
            for requirement in self._checked_at_import():
                self._require(requirement, ALWAYS, _VERSION_CHECKS)

    def load(self, reference: str, condition: Condition) -> None:
        within = self._covered.within
        for module in self._names.modules_loaded(reference):
            if within is None or module.startswith(within):
                self._enter(module, MODULE_SCOPE, None, condition)
                for other in filter(self._release.modules.__contains__, self._covered.loads.get(module, ())):
                    self._enter(other, MODULE_SCOPE, None, condition)

    def branch(self) -> "Walk":
        """A walk that goes on from here, and collects only what is new."""
        other = Walk(self._names, self._guards, self._covered, self._owners)
        other._seen = {key: set(conditions) for key, conditions in self._seen.items()}
        return other

    def elsewhere(self) -> Needs:
        """What any code in the modules walked so far, or in the `also` modules, may need."""
        modules = {module for module, _, _ in self._seen}
        modules |= {module for module in self._release.modules if module.startswith(self._covered.also)}
        found: Needs = {}
        for module in sorted(modules):
            for scope, uses in self._release.uses(module).items():
                owner = self._class(module, scope)
                for use in uses:
                    condition = self._guards.of(module, use.guards)
                    if condition is not None and condition != NEVER and use.kind in ("import", "attribute", "call"):
                        target = self._target(use, owner, owner)
                        if isinstance(target, Foreign):
                            found = dict.fromkeys(self._needs(use, target, condition), module) | found
        return found

    def _enter(self, module: str, scope: str, instance: Found | None, condition: Condition) -> None:
        """`instance` is the class of `self`, which may be a subclass of the one that holds the scope."""
        seen = self._seen.setdefault((module, scope, instance.name if instance else ""), set())
        if any(both(earlier, condition) == condition for earlier in seen):
            return
        seen.add(condition)
        owner = self._class(module, scope)
        for use in self._release.uses(module).get(scope, ()):
            guard = None if SOMETIMES in use.guards else self._guards.of(module, use.guards)
            here = NEVER if guard is None else both(condition, guard)
            if here == NEVER:
                continue
            if use.kind == "raise":
                self._refuse(here if guard else None, module)
            elif use.kind == "require":
                self._require(use.reference, here, module)
            elif isinstance(target := self._target(use, owner, instance), Foreign):
                for need in self._needs(use, target, here):
                    self.needs.setdefault(need, module)
            elif use.kind == "call":
                self._call(target, here, instance if ":" not in use.reference else None)
            elif use.kind == "import":
                self.load(use.reference, here)

    def _target(self, use: Use, owner: Found | None, instance: Found | None) -> Found | Foreign | None:
        """For an import of its own, None: the name may lead elsewhere, but the module is what runs."""
        if ":" in use.reference:
            is_own = use.reference.partition(":")[0].partition(".")[0] in self._release.tops
            if is_own and use.kind != "call":
                return None
            found = self._names.find(use.reference)
            return found if isinstance(found, Found | Foreign) else None
        receiver, name, *rest = use.reference.split(".")
        start = owner if receiver == "super" else instance
        if start is None:
            return None
        if rest:
            return self._part(start, name, rest)
        method = self._names.method(start, name, inherited=receiver == "super")
        if isinstance(method, tuple):
            return Found(method[0].module, method[0].name, method[0].binding, (name,))
        return method

    def _part(self, instance: Found, name: str, rest: list[str]) -> Foreign | None:
        """A method of another package's object that the class holds, as in self.accelerator.unwrap_model."""
        for each in self._names.lineage(instance):
            if isinstance(each, Found) and isinstance(each.binding, Class) and name in each.binding.parts:
                made = self._names.find(f"{each.module}:{each.binding.parts[name]}")
                return Foreign(joined(made.reference, rest)) if isinstance(made, Foreign) else None
        return None

    def _call(self, callee: object, condition: Condition, instance: Found | None = None) -> None:
        match callee:
            case Found(module, name, Function(), ()):
                self._enter(module, name, None, condition)
            case Found(module, name, Class() as binding, rest) if len(rest) < 2:
                owner = Found(module, name, binding)
                for wanted in rest or ("__init__", "__post_init__"):
                    if isinstance(method := self._names.method(owner, wanted), tuple):
                        self._enter(method[0].module, f"{method[0].name}.{wanted}", instance or owner, condition)

    def _class(self, module: str, scope: str) -> Found | None:
        found = self._names.find(f"{module}:{scope.partition('.')[0]}") if "." in scope else None
        return found if isinstance(found, Found) else None

    def _needs(self, use: Use, target: Foreign, condition: Condition) -> Iterator[Need]:
        if target.reference.partition(":")[0].partition(".")[0] not in self._owners:
            return
        if use.kind == "call":
            yield from (Need("keyword", target.reference, keyword, condition) for keyword in use.keywords)
        else:
            yield Need(use.kind, target.reference, "", condition)

    def _refuse(self, condition: Condition | None, module: str) -> None:
        if condition and condition != NEVER and all(releases - {ABSENT} for _, releases in condition):
            self.needs.setdefault(Need("version", "", "", condition), module)

    def _require(self, text: str, condition: Condition, module: str) -> None:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            return
        self._refuse(both(condition, self._guards.outside(requirement)), module)

    def _checked_at_import(self) -> Iterable[str]:
        """transformers keeps these requirements in a table, and a list of the keys that it checks."""
        values = [self._names.find(f"{_VERSION_CHECKS}:{name}") for name in ("deps", "pkgs_to_check_at_runtime")]
        match values:
            case [Found(binding=Value(table)), Found(binding=Value(keys))] if table and keys:
                return [line for key, line in ast.literal_eval(table).items() if key in re.findall(r"[\w-]+", keys)]
        return ()
