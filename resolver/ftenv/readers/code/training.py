"""Which of a project's files train a model."""

import ast
from collections.abc import Iterable

from ftenv.database.code import CodeFacts
from ftenv.readers.code.guards import Guards, Odds
from ftenv.readers.code.project import Project
from ftenv.readers.code.reach import reach
from ftenv.readers.code.resolver import Resolver
from ftenv.readers.code.scopes import CodeScope, last_name

_MOST_FOLLOWED = 20


def trains(module: CodeScope) -> bool:
    """Return whether the file itself makes a trainer, or takes a backward pass."""
    return any(map(_trains_in, module.with_descendants()))


def training_programs(modules: Iterable[CodeScope], project: Project, facts: CodeFacts) -> list[CodeScope]:
    """Return those of `modules` that are meant to be run, and that train or call what does."""
    modules = list(modules)
    training = {module for module in project.modules.values() if trains(module)}
    imported = {other for module in modules for other in project.direct_imports_of(module)}
    found = []
    followed = 0
    for module in modules:
        is_program = module not in imported or "__main__" in module.source.text
        if not is_program or module.source.path.name == "__init__.py":
            continue
        if module in training:
            found.append(module)
        elif followed < _MOST_FOLLOWED and not training.isdisjoint(project.imports_of(module)):
            followed += 1
            if _leads_to_training(module, project, facts):
                found.append(module)
    return found


def _leads_to_training(program: CodeScope, project: Project, facts: CodeFacts) -> bool:
    """A script that only borrows a prompt from the training script does not."""
    resolver = Resolver(project, Guards(project, {program}), facts)
    return any(map(_trains_in, reach({program: Odds.SURE}, resolver)))


def _trains_in(scope: CodeScope) -> bool:
    for site in scope.calls:
        assert isinstance(site.node, ast.Call)
        name = last_name(site.node.func)
        if name == "backward" or (name.endswith("Trainer") and bool(site.node.args or site.node.keywords)):
            return True
    return False
