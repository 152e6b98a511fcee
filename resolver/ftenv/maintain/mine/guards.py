"""Under which releases of other packages does a guard hold?"""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from ftenv.maintain.mine.conditions import (
    ALWAYS,
    NEVER,
    InstallCondition,
    ReleasesByPackage,
    all_of,
    negation,
    releases_where,
)
from ftenv.maintain.mine.flow import SOMETIMES
from ftenv.maintain.mine.names import Found, Names
from ftenv.maintain.mine.outline import Function, Value
from ftenv.maintain.mine.syntax import ImportNode, dotted

_MAX_HOPS = 4
_Relation = Callable[[Any, Any], bool]
_RELATION_BY_NODE: dict[type[ast.cmpop], _Relation] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_RELATION_BY_TEXT: dict[str, _Relation] = {
    "<": operator.lt,
    "<=": operator.le,
    "less_or_equal": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "greater_or_equal": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_IS_AVAILABLE = re.compile(r"_?is_(\w+)_available")
_IS_VERSION = re.compile(r"is_(\w+?)_(greater_or_equal|less_or_equal|version)")
# Back ends that a machine with an NVIDIA GPU and torch is taken not to have.
_OTHER_BACK_ENDS = re.compile(r"(torch_)?(xla|tpu|npu|mlu|musa|hpu|xpu|sdaa|mps|neuron\w*|sagemaker\w*|tf|flax|apex)")
_INSTALLED_VERSION = re.compile(
    r"(?:\w+\.)*_?(?:parsed_|get_)?(\w+?)_version(?:_base|\(\))?"  # _torch_version
    r"|(\w+)\.__version__"  # torch.__version__
    r"|.*\bversion\('([\w-]+)'\)",  # importlib.metadata.version('torch')
    re.IGNORECASE,
)


class _Assignment(NamedTuple):
    module: str
    value: ast.expr


class GuardReader:
    """Reads the idioms of version checks in one release. A guard that cannot be read gives None.

    `spellings` gives the package for each name that a guard may call it by.
    """

    def __init__(self, names: Names, releases: ReleasesByPackage, spellings: Mapping[str, str]) -> None:
        self._names = names
        self._releases = releases
        self._spellings = spellings
        self._known: dict[tuple[str, str], InstallCondition | None] = {}

    def condition_of(self, module: str, guards: Iterable[str]) -> InstallCondition | None:
        """Return when all of `guards` hold, leaving out those that depend on the run."""
        conditions = []
        for guard in guards:
            if guard == SOMETIMES:
                continue
            if (module, guard) not in self._known:
                self._known[module, guard] = self._when_true(module, _parse_expression(guard), hops=0)
            conditions.append(self._known[module, guard])
        return all_of(conditions)

    def when_unavailable(self, reference: str) -> InstallCondition | None:
        """Return when a function such as `is_torch_available` says no."""
        module, _, function = reference.partition(":")
        package = self._spellings[function.removeprefix("is_").removesuffix("_available")]
        floor = self._floor(module, function, package)
        return negation(self._at_least(package, floor), self._releases)

    def when_unmet(self, requirement: Requirement) -> InstallCondition:
        """Return the installed releases that do not meet `requirement`."""
        package = self._spellings.get(requirement.name)
        if not package:
            return NEVER
        return releases_where(package, lambda version: version not in requirement.specifier, self._releases)

    def _when_true(self, module: str, node: ast.expr, hops: int) -> InstallCondition | None:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return self._when_false(module, operand, hops)
            case ast.BoolOp(ast.And(), values):
                return all_of(self._when_true(module, value, hops) for value in values)
            case ast.BoolOp(ast.Or(), values):
                all_false = all_of(self._when_false(module, value, hops) for value in values)
                return negation(all_false, self._releases)
            case ast.Compare(left=ast.Call(callee, [ast.Constant(str(name))]), ops=[ast.IsNot()]):
                if "find_spec" in dotted(callee) and name in self._spellings:
                    return self._at_least(self._spellings[name], None)
            case ast.Compare(left, [relation], [right]) if type(relation) in _RELATION_BY_NODE:
                return self._read_comparison(module, left, _RELATION_BY_NODE[type(relation)], right)
            case ast.Call():
                return self._read_call(module, node)
            case ast.Name() | ast.Attribute() if hops < _MAX_HOPS:
                assignment = self._assignment_of(module, node)
                if assignment:
                    return self._when_true(assignment.module, assignment.value, hops + 1)
        return None

    def _when_false(self, module: str, node: ast.expr, hops: int) -> InstallCondition | None:
        return negation(self._when_true(module, node, hops), self._releases)

    def _read_call(self, module: str, call: ast.Call) -> InstallCondition | None:
        callee = dotted(call.func)
        function = callee.rpartition(".")[2]
        min_version = [keyword.value for keyword in call.keywords if keyword.arg == "min_version"]
        arguments = [self._literal(module, argument) for argument in (*call.args, *min_version)]

        if found := _IS_AVAILABLE.fullmatch(function):
            return self._when_available(module, callee, found[1], arguments)
        if found := _IS_VERSION.fullmatch(function):
            spelling, relation = found.groups()
            if relation == "version":  # is_torch_version(">=", "2.1")
                return self._when_related([spelling, *arguments])
            return self._when_related([spelling, relation, *arguments])  # is_torch_greater_or_equal("2.1")
        if function == "required_torch_version":
            return self._when_related(["torch", ">=", *arguments])
        if function == "compare_versions":
            return self._when_related(arguments)
        return None

    def _when_available(self, module: str, callee: str, spelling: str, arguments: list[str]) -> InstallCondition | None:
        """Read a call like `is_peft_available()`, whose first argument, if it has one, is a floor."""
        if _OTHER_BACK_ENDS.fullmatch(spelling):
            return NEVER
        package = self._spellings.get(spelling)
        if package == "torch":  # every lock has it, and `when_unavailable` reads its floor
            return ALWAYS
        if package is None or not all(arguments) or self._tries_importing(module, callee):
            return None
        if arguments:
            return self._at_least(package, _parse_version(arguments[0]))
        return self._at_least(package, self._floor(module, callee, package))

    def _when_related(self, words: list[str]) -> InstallCondition | None:
        """Read a package, a relation and a version, such as ["torch", ">=", "2.1"]."""
        if len(words) != 3:
            return None
        package = self._spellings.get(words[0])
        relation = _RELATION_BY_TEXT.get(words[1])
        bound = _parse_version(words[2])
        if package is None or relation is None or bound is None:
            return None
        return releases_where(package, lambda version: relation(version, bound), self._releases)

    def _read_comparison(
        self, module: str, left: ast.expr, relation: _Relation, right: ast.expr
    ) -> InstallCondition | None:
        package = self._package_whose_version_is(left)
        bound = _parse_version(self._literal(module, right))
        if package is None or bound is None:
            return None
        if isinstance(left, ast.Attribute) and left.attr == "major":
            return releases_where(package, lambda version: relation(version.major, bound.major), self._releases)
        return releases_where(package, lambda version: relation(version, bound), self._releases)

    def _at_least(self, package: str, floor: Version | None) -> InstallCondition:
        return releases_where(package, lambda version: floor is None or version >= floor, self._releases)

    def _package_whose_version_is(self, node: ast.expr) -> str | None:
        """Return "torch" for an expression like `version.parse(torch.__version__)`."""
        match node:
            case ast.Call(callee, [inner]) if _parses_a_version(callee):
                return self._package_whose_version_is(inner)
            case ast.Attribute(inner, "base_version" | "release" | "major"):
                return self._package_whose_version_is(inner)
        found = _INSTALLED_VERSION.fullmatch(ast.unparse(node))
        if not found:
            return None
        spelling = found[1] or found[2] or found[3]
        return self._spellings.get(spelling.lower())

    def _literal(self, module: str, node: ast.expr, hops: int = 0) -> str:
        """Return the text of a constant, such as "2.1" for `(2, 1)`. It is empty if the value is not a constant."""
        match node:
            case ast.Constant(str(value) | float(value) | int(value)):
                return str(value)
            case ast.Tuple(items):
                return ".".join(self._literal(module, item, hops) for item in items)
            case ast.Call(callee, [inner]) if _parses_a_version(callee):
                return self._literal(module, inner, hops)
            case ast.Attribute(ast.Call() as inner, "release"):
                return self._literal(module, inner, hops)
            case ast.Name() | ast.Attribute() if hops < _MAX_HOPS:
                assignment = self._assignment_of(module, node)
                if assignment:
                    return self._literal(assignment.module, assignment.value, hops + 1)
        return ""

    def _assignment_of(self, module: str, node: ast.expr) -> _Assignment | None:
        """Return the one expression that is assigned to a global name, if it is known."""
        name = dotted(node)
        if not name:
            return None
        match self._names.find(f"{module}:{name}"):
            case Found(module=home, binding=Value(source), attributes=()) if source:
                return _Assignment(home, _parse_expression(source))
        return None

    def _find_function(self, module: str, callee: str) -> tuple[str, ast.Module]:
        """Return the module of a guard's function, and its code. The code is empty if it cannot be found."""
        match self._names.find(f"{module}:{callee}"):
            case Found(module=home, binding=Function(source=source)):
                return home, ast.parse(source)
        return module, ast.parse("")

    def _tries_importing(self, module: str, callee: str) -> bool:
        """Return whether the function imports inside a `try`. It then also says no to a package that is broken."""
        _, function = self._find_function(module, callee)
        for node in ast.walk(function):
            if isinstance(node, ast.Try) and any(isinstance(statement, ImportNode) for statement in node.body):
                return True
        return False

    def _floor(self, module: str, callee: str, package: str) -> Version | None:
        """Return the highest version that an `is_x_available` function, or a global that it reads, compares with."""
        home, function = self._find_function(module, callee)
        versions = []
        for tree in (function, *self._globals_read_by(function, home)):
            for bound in self._bounds_in(tree, package):
                version = _parse_version(self._literal(home, bound))
                if version is not None:
                    versions.append(version)
        return max(versions, default=None)

    def _globals_read_by(self, function: ast.Module, module: str) -> Iterator[ast.expr]:
        bindings = self._names.release.outline(module).bindings
        for node in ast.walk(function):
            if not isinstance(node, ast.Name):
                continue
            for binding in bindings.get(node.id, ()):
                if isinstance(binding, Value) and binding.source:
                    yield _parse_expression(binding.source)

    def _bounds_in(self, tree: ast.AST, package: str) -> Iterator[ast.expr]:
        """Yield what the package's version is compared with, and the default of a first parameter `min_version`."""
        only_warned_of = set(_tests_that_only_warn(tree))
        for node in ast.walk(tree):
            if node in only_warned_of:
                continue
            if isinstance(node, ast.Compare) and self._package_whose_version_is(node.left) == package:
                yield node.comparators[0]
            elif isinstance(node, ast.Call) and dotted(node.func) == "compare_versions":
                match node.args:
                    case [installed, ast.Constant(">="), bound] if self._package_whose_version_is(installed) == package:
                        yield bound
            elif isinstance(node, ast.arguments) and node.args and node.args[0].arg == "min_version":
                yield from node.defaults[:1]


def _tests_that_only_warn(tree: ast.AST) -> Iterator[ast.AST]:
    """Yield the parts of each `if`'s test whose branch only makes calls, and so leaves the answer as it is."""
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and all(isinstance(inner, ast.Expr) for inner in (*node.body, *node.orelse)):
            yield from ast.walk(node.test)


def _parses_a_version(callee: ast.expr) -> bool:
    return dotted(callee).endswith(("parse", "Version"))


def _parse_expression(source: str) -> ast.expr:
    try:
        return ast.parse(source, mode="eval").body
    except SyntaxError:  # `await` and `yield` are no expressions on their own
        return ast.Constant(None)


def _parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None
