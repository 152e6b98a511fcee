"""Control flow: the guards under which a statement runs, and the statements that may skip or forgive it."""

import ast
import re

from ftenv.maintain.mine.syntax import DefinitionNode

Guards = tuple[str, ...]
"""Python expressions that are all true at some place in the code."""
SOMETIMES = "?"
"""A guard that depends on the run, not on what is installed."""

_ABOUT_PACKAGES = re.compile(r"availab|version|_greater|_less|_equal|find_spec|hasattr|signature|has_|\d_\d", re.I)
_CAUGHT = {"ImportError", "ModuleNotFoundError", "AttributeError", "TypeError", "Exception", "BaseException"}


def with_guard(guards: Guards, guard: str) -> Guards:
    if guard in guards:
        return guards
    return (*guards, guard)


def with_test(guards: Guards, test: ast.expr, *, holds: bool) -> Guards:
    """Return the guards of the branch that is taken when `test` holds, or of the one when it does not."""
    if not _is_about_packages(test):
        return with_guard(guards, SOMETIMES)
    if not holds:
        test = ast.UnaryOp(ast.Not(), test)
    return with_guard(guards, ast.unparse(test))


def guards_after(node: ast.stmt, guards: Guards) -> Guards:
    """Return the guards of the statements that follow `node` in its block."""
    if isinstance(node, ast.If) and not node.orelse:
        last = node.body[-1]
        if isinstance(last, ast.Return):
            return with_test(guards, node.test, holds=False)
        if isinstance(last, ast.Raise):  # a check that raises is taken to pass in ordinary training
            return guards
    if _may_leave(node):
        return with_guard(guards, SOMETIMES)
    return guards


def forgives(handler: ast.ExceptHandler) -> bool:
    """Return whether the handler catches the error of a missing name or keyword, and goes on."""
    if isinstance(handler.body[-1], ast.Raise):
        return False
    if handler.type is None:
        return True
    caught = [node.id for node in ast.walk(handler.type) if isinstance(node, ast.Name)]
    return any(name in _CAUGHT or "NotAvailable" in name for name in caught)


def _is_about_packages(test: ast.expr) -> bool:
    names = []
    for node in ast.walk(test):
        if isinstance(node, ast.Name):
            names.append(node.id)
        elif isinstance(node, ast.Attribute):
            names.append(node.attr)
    return any(_ABOUT_PACKAGES.search(name) for name in names)


def _may_leave(node: ast.stmt) -> bool:
    """Return whether the statements after `node` may be skipped."""
    if isinstance(node, DefinitionNode):
        return False
    if isinstance(node, ast.Return | ast.Continue | ast.Break):
        return True
    if isinstance(node, ast.For | ast.While):  # a `break` or `continue` stays inside it
        return any(isinstance(inner, ast.Return) for inner in ast.walk(node))
    children = [*getattr(node, "body", ()), *getattr(node, "orelse", ())]
    for handler in getattr(node, "handlers", ()):
        children += handler.body
    return any(_may_leave(child) for child in children)
