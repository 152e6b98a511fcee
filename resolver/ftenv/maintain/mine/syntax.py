"""Small questions about Python's syntax trees."""

import ast
import warnings
from collections.abc import Iterator
from functools import lru_cache
from importlib.util import resolve_name
from typing import NamedTuple

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
DefinitionNode = FunctionNode | ast.ClassDef
ImportNode = ast.Import | ast.ImportFrom


class ImportedName(NamedTuple):
    """One item of an import statement. `import a.b` binds `a` to `a:`, and imports `a.b:`."""

    local_name: str
    bound_to: str
    imported: str


@lru_cache(4)
def parse(source: bytes) -> ast.Module | None:
    """Return the file's tree, or None for a template or for syntax that is newer than this Python."""
    with warnings.catch_warnings(action="ignore"):  # about escapes in the package's own strings
        try:
            return ast.parse(source)
        except SyntaxError:
            return None


def dotted(node: ast.expr) -> str:
    """Return the text of an expression like `a.b.c`, and an empty string for any other kind."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        if owner:
            return f"{owner}.{node.attr}"
    return ""


def statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the statements that share the scope of `body`, from every branch."""
    for node in body:
        yield node
        if isinstance(node, DefinitionNode):
            continue
        for part in ("body", "orelse", "finalbody"):
            yield from statements(getattr(node, part, []))
        for part in ("handlers", "cases"):
            for branch in getattr(node, part, []):
                yield from statements(branch.body)


def imported_names(node: ImportNode, package: str) -> Iterator[ImportedName]:
    """Yield each item of an import. `package` is what relative imports start from."""
    if isinstance(node, ast.Import):
        for item in node.names:
            imported = f"{item.name}:"
            if item.asname:
                yield ImportedName(item.asname, bound_to=imported, imported=imported)
            else:
                top = item.name.partition(".")[0]
                yield ImportedName(top, bound_to=f"{top}:", imported=imported)
        return

    depth = len(package.split(".")) if package else 0
    if node.level > depth:  # it reaches above the top package
        return
    module = resolve_name("." * node.level + (node.module or ""), package)
    for item in node.names:
        reference = f"{module}:" if item.name == "*" else f"{module}:{item.name}"
        yield ImportedName(item.asname or item.name, bound_to=reference, imported=reference)
