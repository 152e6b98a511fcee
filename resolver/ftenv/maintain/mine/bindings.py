"""Which of a module's names are there once it has been imported, and the keys of its tables."""

import ast

from msgspec import Struct

from ftenv.maintain.mine.syntax import DefinitionNode, ImportNode, dotted, statements

_SELF_ACCESS = ("globals", "locals", "vars", "exec")


class Bindings(Struct, frozen=True):
    unconditional: frozenset[str] = frozenset()
    """Bound whichever branch is taken. The branch for type checkers counts as taken."""
    for_type_checkers: frozenset[str] = frozenset()
    """Bound under `if TYPE_CHECKING`, and nowhere else."""
    deleted: frozenset[str] = frozenset()
    given_to_others: frozenset[str] = frozenset()
    """The attributes that it sets on other objects, which may be modules."""
    reaches_itself: bool = True
    """Whether it can get at its own namespace, to add names there."""


def read_bindings(tree: ast.Module) -> Bindings:
    everything = list(statements(tree.body))
    unexecuted: set[ast.stmt] = set()
    for node in everything:
        if isinstance(node, ast.If) and _is_for_type_checkers(node):
            unexecuted.update(statements(node.body))

    hinted: set[str] = set()
    executed: set[str] = set()
    deleted: set[str] = set()
    given: set[str] = set()
    for node in everything:
        names = hinted if node in unexecuted else executed
        names.update(_bound_by(node))
        if isinstance(node, ast.Delete):
            deleted.update(dotted(target) for target in node.targets)
        elif isinstance(node, ast.Assign):
            given.update(target.attr for target in node.targets if isinstance(target, ast.Attribute))
    return Bindings(
        unconditional=frozenset(_always_bound(tree.body)),
        for_type_checkers=frozenset(hinted - executed),
        deleted=frozenset(deleted),
        given_to_others=frozenset(given),
        reaches_itself="__getattr__" in executed or any(map(_reaches_namespace, ast.walk(tree))),
    )


def read_keys(tree: ast.Module, table: str) -> list[str]:
    """Return the string keys that a module puts into its mapping `table`, as pairs or in dict displays."""
    keys = []
    for statement in statements(tree.body):
        is_update = isinstance(statement, ast.Expr) and ast.unparse(statement).startswith(f"{table}.update(")
        if not is_update and table not in _bound_by(statement):
            continue
        for node in ast.walk(statement):
            match node:
                case ast.Tuple(elts=[ast.Constant(str(key)), _]):
                    keys.append(key)
                case ast.Dict():
                    keys += [str(key.value) for key in node.keys if isinstance(key, ast.Constant)]
    return keys


def _is_for_type_checkers(node: ast.If) -> bool:
    return dotted(node.test).endswith("TYPE_CHECKING")


def _bound_by(node: ast.stmt) -> set[str]:
    """Return the names that the statement itself binds, leaving out those of the statements inside it."""
    if isinstance(node, DefinitionNode):
        return {node.name}
    if isinstance(node, ImportNode):
        return {item.asname or item.name.partition(".")[0] for item in node.names}
    if isinstance(node, ast.Assign):
        targets = node.targets
    elif isinstance(node, ast.AnnAssign) and node.value is not None:
        targets = [node.target]
    else:
        return set()
    names = set()
    for target in targets:
        for part in ast.walk(target):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                names.add(part.id)
    return names


def _always_bound(body: list[ast.stmt]) -> set[str]:
    names: set[str] = set()
    for node in body:
        if isinstance(node, ast.If) and _is_for_type_checkers(node):
            names |= _always_bound(node.body) | _always_bound(node.orelse)
        elif isinstance(node, ast.If):
            names |= _always_bound(node.body) & _always_bound(node.orelse)
        elif isinstance(node, ast.Try):
            handlers = [_always_bound(handler.body) for handler in node.handlers]
            names |= _always_bound(node.body + node.orelse).intersection(*handlers)
        elif isinstance(node, ast.With):
            names |= _always_bound(node.body)
        else:
            names |= _bound_by(node)
    return names


def _reaches_namespace(node: ast.AST) -> bool:
    """Return whether the node is a call such as `globals()`, or `sys.modules[__name__]`."""
    if isinstance(node, ast.Call):
        return dotted(node.func) in _SELF_ACCESS
    return isinstance(node, ast.Subscript) and dotted(node.slice) == "__name__"
