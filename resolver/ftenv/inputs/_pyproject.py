"""The dependencies in a pyproject.toml, with its extras and groups."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from packaging.dependency_groups import resolve_dependency_groups
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ftenv.errors import InputError, suggest
from ftenv.files import read_toml, validate
from ftenv.inputs._requirements import Wanted, read_listed
from ftenv.model import NotChecked
from ftenv.secrets import excerpt


class _Project(Struct, rename="kebab"):
    name: str = ""
    dependencies: list[str] | None = None
    optional_dependencies: dict[str, list[str]] = {}
    dynamic: list[str] = []


class _Uv(Struct):
    sources: dict[str, Any] = {}


class _Tools(Struct):
    uv: _Uv | None = None


class _File(Struct, rename="kebab"):
    project: _Project | None = None
    dependency_groups: dict[str, list[str | dict[str, str]]] = {}
    tool: _Tools | None = None


def read_pyproject(
    path: Path, extras: Collection[str] = (), groups: Collection[str] = (), *, optional: bool = False
) -> Wanted:
    file = validate(read_toml(path), _File, path)
    project = file.project or _Project()
    is_computed = "dependencies" in project.dynamic or (extras and "optional-dependencies" in project.dynamic)
    if is_computed or (project.dependencies is None and not (extras or groups)):
        if optional:
            return Wanted()
        other = "the project's folder, as in `ftenv lock '.[extra]'`" if is_computed else "the packages"
        raise InputError(f"{path} has no [project] dependencies list; name a requirements file, or {other}")
    lines = [*(project.dependencies or ()), *_grouped(file, groups, path)]
    lines += [line for extra in extras for line in _extra(project, extra, path)]
    listed = read_listed(lines, path)
    requirements = tuple(dict.fromkeys(_expanded(listed.requirements, project, path)))
    sourced = {canonicalize_name(name) for name in (file.tool.uv.sources if file.tool and file.tool.uv else ())}
    names = sorted(sourced & {canonicalize_name(each.name) for each in requirements})
    why = f"[tool.uv.sources] is not followed, so {', '.join(names)} must come from the index"
    return Wanted(requirements, listed.sources, unread=(NotChecked(path.name, why),) * bool(names))


def _grouped(file: _File, groups: Collection[str], path: Path) -> tuple[str, ...]:
    known = list(map(canonicalize_name, file.dependency_groups))
    for name in groups:
        if canonicalize_name(name) not in known:
            raise InputError(f"{path} has no dependency group {excerpt(name, 80)!r}.{suggest(name, known)}")
    try:
        return resolve_dependency_groups(file.dependency_groups, *groups) if groups else ()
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
