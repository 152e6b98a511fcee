"""What Python's operators make of a script's values, where those are known."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from ftenv.core.run.setting import UNKNOWN, Setting

MAX_NUMBER = 10**12
"""A larger number counts as unknown, so that no script can make the arithmetic slow."""

_ON_NUMBERS: dict[type, Callable[[Any, Any], object]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def apply_operator(left: Setting, symbol: ast.operator | ast.cmpop, right: Setting) -> object:
    """Return the value of `left symbol right`, or UNKNOWN."""
    if not left.is_literal or not right.is_literal:
        return UNKNOWN
    if isinstance(symbol, ast.Eq | ast.Is):
        return left.value == right.value
    if isinstance(symbol, ast.NotEq | ast.IsNot):
        return left.value != right.value

    function = _ON_NUMBERS.get(type(symbol))
    if function is None or not _is_small_number(left.value) or not _is_small_number(right.value):
        return UNKNOWN
    if isinstance(symbol, ast.FloorDiv) and right.value == 0:
        return UNKNOWN
    return function(left.value, right.value)


def _is_small_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < MAX_NUMBER
