"""Under which releases of other packages does a guard hold?"""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from ftenv.maintain.mine.names import Found, Names
from ftenv.maintain.mine.outline import Function, Value, dotted
from ftenv.maintain.mine.uses import SOMETIMES

ABSENT = -1
Condition = frozenset[tuple[str, frozenset[int]]]
"""Each package is one of these releases, by position, or ABSENT."""
ALWAYS: Condition = frozenset()
NEVER: Condition = frozenset({("", frozenset())})

_MAX_HOPS = 4
# Back ends that a machine with an NVIDIA GPU and torch is taken not to have.
_OTHER_BACK_ENDS = re.compile(r"(torch_)?(xla|tpu|npu|mlu|musa|hpu|xpu|sdaa|mps|neuron\w*|sagemaker\w*|tf|flax|apex)")
_OPERATORS: dict[Any, Callable[[Any, Any], bool]] = {
    **dict.fromkeys((ast.Lt, "<"), operator.lt),
    **dict.fromkeys((ast.LtE, "<=", "less_or_equal"), operator.le),
    **dict.fromkeys((ast.Gt, ">"), operator.gt),
    **dict.fromkeys((ast.GtE, ">=", "greater_or_equal"), operator.ge),
    **dict.fromkeys((ast.Eq, "=="), operator.eq),
    **dict.fromkeys((ast.NotEq, "!="), operator.ne),
}
_VERSION_OF = re.compile(
    r"(?:\w+\.)*_?(?:parsed_|get_)?(\w+?)_version(?:_base|\(\))?|(\w+)\.__version__|.*\bversion\('([\w-]+)'\)", re.I
)


def both(first: Condition, second: Condition) -> Condition:
    merged = dict(first)
    for package, releases in second:
        merged[package] = merged.get(package, releases) & releases
    return frozenset(merged.items()) if all(merged.values()) else NEVER


class Guards:
    """Reads the idioms of version checks. None is a guard that cannot be read."""

    def __init__(self, names: Names, releases: Mapping[str, tuple[Version, ...]], spellings: Mapping[str, str]) -> None:
        self._names, self._releases, self._spellings = names, releases, spellings
        self._known: dict[tuple[str, str], Condition | None] = {}

    def of(self, module: str, guards: Iterable[str]) -> Condition | None:
        """All of `guards` together, leaving out those that depend on the run."""
        parts = []
        for guard in guards:
            if guard != SOMETIMES:
                if (module, guard) not in self._known:
                    self._known[module, guard] = self._truth(module, _parse(guard), 0)
                parts.append(self._known[module, guard])
        return _all(parts)

    def refused(self, reference: str) -> Condition | None:
        """The installed releases for which a function such as `is_torch_available` says no."""
        module, _, name = reference.partition(":")
        package = self._spellings[name.removeprefix("is_").removesuffix("_available")]
        return self._negated(self._at_least(package, self._floor(module, name, package)))

    def outside(self, requirement: Requirement) -> Condition:
        """The installed releases that do not meet `requirement`."""
        package = self._spellings.get(requirement.name)
        return self._where(package, lambda version: version not in requirement.specifier) if package else NEVER

    def _where(self, package: str, holds: Callable[[Version], bool]) -> Condition:
        chosen = frozenset(index for index, version in enumerate(self._releases[package]) if holds(version))
        return frozenset({(package, chosen)}) if chosen else NEVER

    def _truth(self, module: str, node: ast.expr, hops: int) -> Condition | None:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return self._negated(self._truth(module, operand, hops))
            case ast.BoolOp(ast.And(), values):
                return _all(self._truth(module, value, hops) for value in values)
            case ast.BoolOp(ast.Or(), values):
                return self._negated(_all(self._negated(self._truth(module, value, hops)) for value in values))
            case ast.Compare(ast.Call(callee, [ast.Constant(str(name))]), [ast.IsNot()]) if "find_spec" in dotted(
                callee
            ):
                return self._at_least(self._spellings[name], None) if name in self._spellings else None
            case ast.Compare(left, [relation], [right]) if type(relation) in _OPERATORS:
                return self._compared(module, left, _OPERATORS[type(relation)], right)
            case ast.Call(callee, arguments, keywords):
                given = [*arguments, *(each.value for each in keywords if each.arg == "min_version")]
                return self._called(module, dotted(callee), given)
            case ast.Name() | ast.Attribute() if hops < _MAX_HOPS and (assigned := self._assigned(module, node)):
                return self._truth(*assigned, hops + 1)
        return None

    def _called(self, module: str, callee: str, arguments: list[ast.expr]) -> Condition | None:
        name = callee.rpartition(".")[2]
        texts = [self._literal(module, each) for each in arguments]
        if found := re.fullmatch(r"_?is_(\w+)_available", name):
            if _OTHER_BACK_ENDS.fullmatch(found[1]):
                return NEVER
            package = self._spellings.get(found[1])
            if package == "torch":  # every lock has it, and `refused` reads its floor
                return ALWAYS
            if package is None or not all(texts) or self._tries_importing(module, callee):
                return None
            return self._at_least(package, _version(texts[0]) if texts else self._floor(module, callee, package))
        if found := re.fullmatch(r"is_(\w+?)_(greater_or_equal|less_or_equal|version)", name):
            texts = [found[1], *[found[2]] * (found[2] != "version"), *texts]
        elif name == "required_torch_version" and len(texts) == 1:
            texts = ["torch", ">=", *texts]
        elif name != "compare_versions":
            return None
        match texts:
            case [str(who), relation, text] if who in self._spellings and relation in _OPERATORS and _version(text):
                bound = _version(text)
                return self._where(self._spellings[who], lambda version: _OPERATORS[relation](version, bound))
        return None

    def _compared(
        self, module: str, left: ast.expr, holds: Callable[[Any, Any], bool], right: ast.expr
    ) -> Condition | None:
        package, bound = self._version_of(left), _version(self._literal(module, right))
        if package is None or bound is None:
            return None
        if isinstance(left, ast.Attribute) and left.attr == "major":
            return self._where(package, lambda version: holds(version.major, bound.major))
        return self._where(package, lambda version: holds(version, bound))

    def _version_of(self, node: ast.expr) -> str | None:
        match node:
            case ast.Call(callee, [inner]) if dotted(callee).endswith(("parse", "Version")):
                return self._version_of(inner)
            case ast.Attribute(inner, "base_version" | "release" | "major"):
                return self._version_of(inner)
        found = _VERSION_OF.fullmatch(ast.unparse(node))
        return self._spellings.get(found[found.lastindex or 0].lower()) if found else None

    def _literal(self, module: str, node: ast.expr, hops: int = 0) -> str:
        match node:
            case ast.Constant(str(value) | float(value) | int(value)):
                return str(value)
            case ast.Tuple(items):
                return ".".join(self._literal(module, each, hops) for each in items)
            case ast.Call(callee, [inner]) if dotted(callee).endswith(("parse", "Version")):
                return self._literal(module, inner, hops)
            case ast.Attribute(ast.Call() as inner, "release"):
                return self._literal(module, inner, hops)
            case ast.Name() | ast.Attribute() if hops < _MAX_HOPS and (assigned := self._assigned(module, node)):
                return self._literal(*assigned, hops + 1)
        return ""

    def _assigned(self, module: str, node: ast.expr) -> tuple[str, ast.expr] | None:
        match self._names.find(f"{module}:{dotted(node)}") if dotted(node) else None:
            case Found(home, _, Value(source), ()) if source:
                return home, _parse(source)
        return None

    def _function(self, module: str, callee: str) -> tuple[str, ast.Module]:
        """Where a guard's function is, and its code; none if that cannot be found."""
        match self._names.find(f"{module}:{callee}"):
            case Found(home, _, Function(source=source)):
                return home, ast.parse(source)
        return module, ast.parse("")

    def _tries_importing(self, module: str, callee: str) -> bool:
        """Such a guard also says no to a package that is installed but broken."""
        attempts = (node for node in ast.walk(self._function(module, callee)[1]) if isinstance(node, ast.Try))
        return any(isinstance(line, ast.Import | ast.ImportFrom) for attempt in attempts for line in attempt.body)

    def _floor(self, module: str, callee: str, package: str) -> Version | None:
        """The highest version that an `is_x_available` function, or a global that it reads, compares with."""
        home, function = self._function(module, callee)
        bindings = self._names.release.outline(home).bindings
        read = [each for node in ast.walk(function) if isinstance(node, ast.Name) for each in bindings.get(node.id, ())]
        trees = [function, *(_parse(each.source) for each in read if isinstance(each, Value) and each.source)]
        bounds = []
        for node in (node for tree in trees for node in ast.walk(tree)):
            if isinstance(node, ast.Compare) and self._version_of(node.left) == package:
                bounds.append(node.comparators[0])
            elif isinstance(node, ast.arguments) and node.args and node.args[0].arg == "min_version":
                bounds += node.defaults[:1]
        return max(filter(None, (_version(self._literal(home, each)) for each in bounds)), default=None)

    def _at_least(self, package: str, floor: Version | None) -> Condition:
        return self._where(package, lambda version: floor is None or version >= floor)

    def _negated(self, condition: Condition | None) -> Condition | None:
        if condition in (ALWAYS, NEVER):
            return NEVER if condition == ALWAYS else ALWAYS
        if condition is None or len(condition) > 1:
            return None
        ((package, releases),) = condition
        others = frozenset(range(ABSENT, len(self._releases[package]))) - releases
        return frozenset({(package, others)}) if others else NEVER


def _all(conditions: Iterable[Condition | None]) -> Condition | None:
    result, is_readable = ALWAYS, True
    for condition in conditions:
        is_readable &= condition is not None
        result = both(result, condition or ALWAYS)
    return result if is_readable or result == NEVER else None


def _parse(source: str) -> ast.expr:
    with suppress(SyntaxError):  # `await` and `yield` are no expressions on their own
        return ast.parse(source, mode="eval").body
    return ast.Constant(None)


def _version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None
