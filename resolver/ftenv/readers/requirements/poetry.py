"""Poetry's tables in a pyproject.toml, as standard requirements."""

import re
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from msgspec import Struct
from packaging.utils import canonicalize_name

from ftenv.core.errors import InputError
from ftenv.core.indexes import Indexes
from ftenv.core.python_limit import PythonLimit
from ftenv.core.secrets.text import excerpt

_CLAUSE = re.compile(r"(\^|~=?|[<>=!]=?=?)?\s*v?([\w*][\w.*+!-]*)")


class _Dependency(Struct):
    version: str = "*"
    extras: list[str] = []
    optional: bool = False
    python: str | None = None
    platform: str | None = None
    markers: str | None = None
    source: str | None = None
    git: str | None = None
    rev: str | None = None
    tag: str | None = None
    branch: str | None = None
    subdirectory: str | None = None
    url: str | None = None
    path: str | None = None
    develop: bool = False


_Entry: TypeAlias = str | _Dependency | list[_Dependency]


class _Group(Struct):
    dependencies: dict[str, _Entry] = {}


class _Source(Struct):
    name: str
    url: str | None = None
    """None for the default index."""
    priority: str = "primary"
    secondary: bool = False


class Poetry(Struct, rename="kebab"):
    dependencies: dict[str, _Entry] = {}
    dev_dependencies: dict[str, _Entry] = {}
    group: dict[str, _Group] = {}
    extras: dict[str, list[str]] = {}
    source: list[_Source] = []

    @property
    def has_dependencies(self) -> bool:
        return bool(self.dependencies.keys() - {"python"})

    @property
    def placed(self) -> list[str]:
        """The packages that come from a repository, a URL or a path."""
        return [name for name, each in _listed(self.dependencies) if _place(each)]

    @property
    def groups(self) -> dict[str, dict[str, _Entry]]:
        tables = {"dev": self.dev_dependencies} if self.dev_dependencies else {}
        for name, group in self.group.items():
            tables[canonicalize_name(name)] = tables.get(name, {}) | group.dependencies
        return tables

    def required(self, origin: str) -> list[str]:
        return [_line(name, each, origin) for name, each in _listed(self.dependencies) if not each.optional]

    def of_extra(self, extra: str, origin: str) -> list[str]:
        names = set(map(canonicalize_name, self.extras[extra]))
        return [_line(name, each, origin) for name, each in _listed(self.dependencies) if name in names]

    def of_group(self, group: str, origin: str) -> list[str]:
        return [_line(name, each, origin) for name, each in _listed(self.groups[group])]

    def python(self, origin: str) -> PythonLimit | None:
        stated = self.dependencies.get("python")
        return PythonLimit.of(_alternatives(stated), origin) if isinstance(stated, str) else None

    def indexes(self) -> Indexes:
        """As in Poetry, primary sources replace the default index unless it is listed with them.

        uv cannot tie an index to one package here, so every other source is searched first for all of them: a
        private name then never resolves in public.
        """
        tables = (self.dependencies, *self.groups.values())
        used = {(each.source or "").lower() for table in tables for _, each in _listed(table)}
        sources = [each for each in self.source if each.priority != "explicit" or each.name.lower() in used]
        urls = [each.url for each in sources if each.url]
        primary = [each.url for each in sources if each.priority in ("primary", "default") and not each.secondary]
        last = primary[-1] if primary and all(each.url for each in self.source) else None
        return Indexes(last, tuple(url for url in urls if url != last))


def _listed(table: Mapping[str, _Entry]) -> Iterator[tuple[str, _Dependency]]:
    for name, entry in table.items():
        if name == "python":
            continue
        for each in entry if isinstance(entry, list) else [entry]:
            yield canonicalize_name(name), _Dependency(each) if isinstance(each, str) else each


def _line(name: str, dependency: _Dependency, origin: str) -> str:
    named = f"{name}[{','.join(dependency.extras)}]" if dependency.extras else name
    if place := _place(dependency):
        line = f"-e {named} @ {place}" if dependency.develop else f"{named} @ {place}"
    else:
        specifier, *others = _alternatives(dependency.version)
        if others:
            stated = excerpt(dependency.version, 80)
            raise InputError(f"{origin}: {name} = {stated!r} has alternatives, which pip and uv lack; keep one range")
        line = named + specifier
    conditions = [f"({condition})" for condition in _conditions(dependency) if condition]
    return f"{line} ; {' and '.join(conditions)}" if conditions else line


def _place(dependency: _Dependency) -> str | None:
    fragment = f"#subdirectory={dependency.subdirectory}" if dependency.subdirectory else ""
    if dependency.git:
        url = dependency.git.removeprefix("git+")
        if "://" not in url:  # git@host:team/name.git
            url = "ssh://" + url.replace(":", "/", 1)
        revision = dependency.rev or dependency.tag or dependency.branch
        return f"git+{url}@{revision}{fragment}" if revision else f"git+{url}{fragment}"
    place = dependency.url or dependency.path
    return place and place + fragment


def _conditions(dependency: _Dependency) -> Iterator[str | None]:
    yield dependency.markers
    if dependency.platform:
        yield f"sys_platform == '{dependency.platform}'"
    if dependency.python:
        yield " or ".join(map(_python_marker, filter(None, _alternatives(dependency.python))))


def _python_marker(specifier: str) -> str:
    comparisons = []
    for operator, version in _CLAUSE.findall(specifier):
        variable = "python_full_version" if version.count(".") > 1 else "python_version"
        comparisons.append(f"{variable} {operator} '{version}'")
    return " and ".join(comparisons)


def _alternatives(constraint: str) -> list[str]:
    """Poetry's constraint as standard specifiers, one for each side of a `||`."""
    sides = re.split(r"\|\|?", constraint)
    return [",".join(filter(None, (_standard(*clause) for clause in _CLAUSE.findall(side)))) for side in sides]


def _standard(operator: str, version: str) -> str:
    if version == "*":
        return ""
    release = re.match(r"[0-9]{1,9}(?:\.[0-9]{1,9})*", version)
    if operator not in ("^", "~") or release is None:
        return f"{'==' if operator in ('', '=') else operator}{version}"
    numbers = list(map(int, release[0].split(".")))
    if operator == "~":
        raised = min(1, len(numbers) - 1)
    else:
        raised = next((at for at, number in enumerate(numbers) if number), len(numbers) - 1)
    ceiling = ".".join(map(str, [*numbers[:raised], numbers[raised] + 1]))
    return f">={version.partition('+')[0].removesuffix('.*')},<{ceiling}"
