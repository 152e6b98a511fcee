"""The dependencies in a pyproject.toml, with its extras and groups."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from packaging.dependency_groups import resolve_dependency_groups
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ftenv.core.errors import InputError, suggest
from ftenv.core.files import read_toml, validate
from ftenv.core.finding import NotChecked
from ftenv.core.python_limit import PythonLimit
from ftenv.core.requirements import Requirements
from ftenv.core.secrets.text import excerpt
from ftenv.readers.requirements.poetry import Poetry
from ftenv.readers.requirements.specs import read_listed


class _Project(Struct, rename="kebab"):
    name: str = ""
    requires_python: str | None = None
    dependencies: list[str] | None = None
    optional_dependencies: dict[str, list[str]] = {}
    dynamic: list[str] = []


class _Uv(Struct):
    sources: dict[str, Any] = {}


class _Tools(Struct):
    uv: _Uv = field(default_factory=_Uv)
    poetry: Poetry = field(default_factory=Poetry)


class _File(Struct, rename="kebab"):
    project: _Project = field(default_factory=_Project)
    dependency_groups: dict[str, list[str | dict[str, str]]] = {}
    tool: _Tools = field(default_factory=_Tools)


def read_pyproject(
    path: Path, extras: Collection[str] = (), groups: Collection[str] = (), *, optional: bool = False
) -> Requirements:
    file = validate(read_toml(path), _File, path)
    project = _with_poetrys(file, path)
    is_computed = "dependencies" in project.dynamic or (extras and "optional-dependencies" in project.dynamic)
    if is_computed or (project.dependencies is None and not (extras or groups)):
        if optional:
            return Requirements()
        other = "the project's folder, as in `ftenv lock '.[extra]'`" if is_computed else "the packages"
        raise InputError(f"{path} has no [project] dependencies list; name a requirements file, or {other}")
    lines = [*(project.dependencies or ()), *(line for group in groups for line in _group(file, group, path))]
    lines += [line for extra in extras for line in _extra(project, extra, path)]
    listed = read_listed(lines, path)
    requirements = tuple(dict.fromkeys(_expanded(listed.requirements, project, path)))
    return replace(
        listed,
        requirements=requirements,
        indexes=file.tool.poetry.indexes(),
        python=_python(file, path),
        unread=(*listed.unread, *_not_followed(file, requirements, path)),
    )


def required_python(path: Path) -> tuple[PythonLimit, ...]:
    return _python(validate(read_toml(path), _File, path), path)


def _python(file: _File, path: Path) -> tuple[PythonLimit, ...]:
    stated = file.project.requires_python
    standard = PythonLimit.of([stated], str(path)) if stated else None
    return tuple(filter(None, (standard, file.tool.poetry.python(str(path)))))


def _with_poetrys(file: _File, path: Path) -> _Project:
    """[project], with Poetry's dependencies and extras where it lists none of its own."""
    project, poetry = file.project, file.tool.poetry
    if project.dependencies is not None or not poetry.has_dependencies:
        return project
    extras = {extra: poetry.of_extra(extra, str(path)) for extra in poetry.extras}
    return _Project(project.name, None, poetry.required(str(path)), extras | project.optional_dependencies)


def _not_followed(file: _File, requirements: Collection[Requirement], path: Path) -> Iterator[NotChecked]:
    from_an_index = {canonicalize_name(each.name) for each in requirements if not each.url}
    tables = {"tool.uv.sources": set(map(canonicalize_name, file.tool.uv.sources))}
    if file.project.dependencies is not None:
        tables["tool.poetry.dependencies"] = set(map(canonicalize_name, file.tool.poetry.placed))
    for table, placed in tables.items():
        if names := sorted(placed & from_an_index):
            yield NotChecked(path.name, f"[{table}] is not followed, so {', '.join(names)} must come from the index")


def _group(file: _File, group: str, path: Path) -> list[str]:
    name, poetry = canonicalize_name(group), file.tool.poetry
    standard = list(map(canonicalize_name, file.dependency_groups))
    if name not in standard:
        if name in poetry.groups:
            return poetry.of_group(name, str(path))
        hint = suggest(group, [*standard, *poetry.groups])
        raise InputError(f"{path} has no dependency group {excerpt(group, 80)!r}.{hint}")
    try:
        return list(resolve_dependency_groups(file.dependency_groups, group))
    except ExceptionGroup as errors:
        raise InputError(f"{path}: {str(errors.exceptions[0]).splitlines()[0]}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: a dependency group cannot be read: {str(error).splitlines()[0]}") from None


def _extra(project: _Project, extra: str, path: Path) -> list[str]:
    known = {canonicalize_name(name): lines for name, lines in project.optional_dependencies.items()}
    if canonicalize_name(extra) not in known:
        raise InputError(f"{path} has no extra {excerpt(extra, 80)!r}.{suggest(extra, known)}")
    return known[canonicalize_name(extra)]


def _expanded(requirements: Collection[Requirement], project: _Project, path: Path) -> Iterator[Requirement]:
    """`all = ["project[train]"]` names this project's own extra, not a package on the index."""
    pending, seen = list(requirements), set()
    for requirement in pending:
        if canonicalize_name(requirement.name) != canonicalize_name(project.name):
            yield requirement
            continue
        for extra in sorted(requirement.extras):
            if (extra, marker := str(requirement.marker or "")) in seen:
                continue
            seen.add((extra, marker))
            for inner in read_listed(_extra(project, extra, path), path).requirements:
                if marker and canonicalize_name(inner.name) != canonicalize_name(project.name):
                    inner.marker = Marker(f"({marker}) and ({inner.marker})" if inner.marker else marker)
                inner.marker = inner.marker or requirement.marker
                pending.append(inner)
