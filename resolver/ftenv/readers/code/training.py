"""Which of a project's files train a model."""

import ast
from collections.abc import Iterable

from ftenv.readers.code.project import Project
from ftenv.readers.code.reach import Reach
from ftenv.readers.code.scopes import CodeScope, last_name


def trains(module: CodeScope) -> bool:
    """Return whether the file itself makes a trainer, or takes a backward pass."""
    return any(map(_trains_in, module.with_descendants()))


def training_programs(programs: Iterable[CodeScope], project: Project, reach: Reach) -> list[CodeScope]:
    """Return those that are meant to be run, and that train or call what does.

    A script that only borrows a prompt from the training script does neither.
    """
    programs = list(programs)
    # A module that trains under its `__main__` does not train when it is imported.
    leading = reach.programs_leading_to(scope for scope in project.scopes if scope.parent and _trains_in(scope))
    imported = {other for module in programs for other in project.direct_imports_of(module)}
    found = []
    for module in programs:
        is_meant_to_run = "__main__" in module.source.text or (module not in imported and _acts(module))
        if is_meant_to_run and module.source.path.name != "__init__.py" and (module in leading or trains(module)):
            found.append(module)
    # A package's commands may be declared only in its metadata.
    return found or [module for module in programs if trains(module)]


def _acts(module: CodeScope) -> bool:
    """Return whether the file does something at its top level, besides defining things."""
    for site in module.calls:
        assert isinstance(site.node, ast.Call)
        if last_name(site.node.func) in ("main", "train", "fit"):
            return True
    match module.source.tree.body:
        case [*_, ast.Expr(ast.Call())]:
            return True
    return module.source.is_notebook or _trains_in(module)


def _trains_in(scope: CodeScope) -> bool:
    for site in scope.calls:
        assert isinstance(site.node, ast.Call)
        name = last_name(site.node.func)
        if name == "backward" or (name.endswith("Trainer") and bool(site.node.args or site.node.keywords)):
            return True
    return False
