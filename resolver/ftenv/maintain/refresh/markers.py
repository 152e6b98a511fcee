"""What is left of a requirement's marker once the system, the CPU architecture and the extra are known."""

import ast
import re
from functools import cache
from itertools import product

from packaging.markers import Marker
from packaging.utils import canonicalize_name

from ftenv.core.target import Arch, Target

_OPERAND = r"""(?:"[^"]*"|'[^']*'|\w+)"""
_COMPARISON = re.compile(rf"({_OPERAND}) (?:[<>=!~]+|in|not in) ({_OPERAND})")

Alternatives = tuple[tuple[str, ...], ...]
"""A marker as alternatives, each of comparisons that must all hold. With none it never holds."""
ALWAYS: Alternatives = ((),)


def extras_in(marker: str) -> set[str]:
    """Return the extras that a marker names. Here and below, its text is as `packaging` prints it."""
    extras: set[str] = set()
    for left, right in _COMPARISON.findall(marker):
        if "extra" in (left, right):
            quoted = right if left == "extra" else left
            extras.add(canonicalize_name(quoted[1:-1]))
    return extras


@cache
def remainder(marker: str, arch: Arch, extra: str) -> Alternatives:
    """Return the comparisons that Linux, CPython, `arch` and `extra` leave open."""
    if not marker:
        return ALWAYS
    known = {**Target(arch=arch).markers, "extra": extra}
    del known["python_version"], known["python_full_version"]

    remaining = []
    for comparisons in _alternatives(marker):
        decided = [each for each in comparisons if not known.keys().isdisjoint(_COMPARISON.findall(each)[0])]
        if all(Marker(each).evaluate(known) for each in decided):
            remaining.append(tuple(each for each in comparisons if each not in decided))
    if () in remaining:
        return ALWAYS
    return tuple(dict.fromkeys(remaining))


def format_marker(alternatives: Alternatives, arch: Arch | None) -> str:
    """Return the text of a marker, which with `arch` holds on that architecture only."""
    machine = [f"platform_machine == '{arch}'"] if arch else []
    text = " or ".join(" and ".join([*comparisons, *machine]) for comparisons in alternatives)
    return re.sub(r'"([^"\']*)"', r"'\1'", text)  # single quotes need no escapes in TOML


def _alternatives(marker: str) -> list[tuple[str, ...]]:
    """`packaging` does not show a marker's tree. With each comparison made a string, Python's grammar fits it."""
    source = _COMPARISON.sub(lambda comparison: repr(comparison[0]), marker)
    return _expand(ast.parse(source, mode="eval").body)


def _expand(node: ast.expr) -> list[tuple[str, ...]]:
    if not isinstance(node, ast.BoolOp):
        return [(ast.literal_eval(node),)]
    parts = [_expand(value) for value in node.values]
    if isinstance(node.op, ast.Or):
        return [alternative for part in parts for alternative in part]
    return [sum(choice, ()) for choice in product(*parts)]
