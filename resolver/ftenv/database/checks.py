"""What the checks of a run and of the host say, and the versions and numbers that they go by: `checks.toml`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import asdict
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.finding import Category, Evidence, Finding, Severity
from ftenv.core.record import Record
from ftenv.database.answers import PLACEHOLDER
from ftenv.database.folders import bundled_folder
from ftenv.database.parsed import read_one
from ftenv.database.rules import Features, GpuNeed, Id, Text

CHECKS_NAME = "checks.toml"

# What a check, or else each of its cases, must state.
_PARTS = ("severity", "category", "title", "cause", "fix", "evidence")

_SomeEvidence = Annotated[tuple[Evidence, ...], Meta(min_length=1)]


class VersionBound(Record, frozen=True):
    """The releases in which a package behaves in one way."""

    package: Text
    versions: SpecifierSet
    evidence: _SomeEvidence

    def covers(self, package: str, release: Version) -> bool:
        return package == self.package and release in self.versions


class Threshold(Record, frozen=True):
    value: int
    evidence: _SomeEvidence


class _CaseEntry(Record, frozen=True):
    """A variant of a check. It takes from the check whatever it does not state."""

    severity: Severity | None = None
    category: Category | None = None
    title: Text | None = None
    cause: Text | None = None
    fix: Text | None = None
    evidence: _SomeEvidence | None = None


class _CheckEntry(_CaseEntry, frozen=True):
    gpu_need: str | None = None
    """The feature under `[gpu]` in features.toml whose cause and evidence it shares."""
    cases: dict[Id, _CaseEntry] = {}  # noqa: RUF012


class _ChecksFile(Record, frozen=True):
    bounds: dict[Id, VersionBound]
    thresholds: dict[Id, Threshold]
    checks: dict[Id, _CheckEntry]


@dataclass(frozen=True)
class FindingTemplate:
    """A finding whose title, cause and fix may hold {placeholders}."""

    id: str
    severity: Severity
    category: Category
    title: str
    cause: str
    fix: str
    evidence: tuple[Evidence, ...]

    @property
    def placeholders(self) -> set[str]:
        return set(PLACEHOLDER.findall(f"{self.title} {self.cause} {self.fix}"))


@dataclass(frozen=True)
class Checks:
    bounds: Mapping[str, VersionBound]
    thresholds: Mapping[str, Threshold]
    templates: Mapping[str, FindingTemplate]
    """By the check's id, or by `id/case` for a check that has cases."""

    def bound(self, name: str) -> VersionBound:
        return self.bounds[name]

    def threshold(self, name: str) -> int:
        return self.thresholds[name].value

    def finding(self, name: str, /, *, fatal: bool = True, **values: object) -> Finding:
        """Return the template `name`, filled in with `values`. An error that is not `fatal` becomes a warning."""
        template = self.templates[name]
        severity = template.severity
        if severity == "error" and not fatal:
            severity = "warning"
        return Finding(
            id=template.id,
            severity=severity,
            category=template.category,
            title=_fill(template.title, values),
            cause=_fill(template.cause, values),
            fix=_fill(template.fix, values),
            evidence=template.evidence,
        )


def _fill(text: str, values: Mapping[str, object]) -> str:
    """Replace each {placeholder}. Other braces, such as those of a dict in a fix, stay as they are."""
    return PLACEHOLDER.sub(lambda match: str(values[match[1]]), text)


def gpu_need(feature: str, features: Features) -> GpuNeed | None:
    """Return what `feature` needs of a GPU, from the bundled features if a user's own do not say."""
    if feature in features.gpu:
        return features.gpu[feature]
    return read_one(bundled_folder() / "features.toml", Features).gpu.get(feature)


def load_checks(path: Path, features: Features) -> Checks:
    """Read a checks.toml. Raises InputError if it breaks the schema, or does not fit the code."""
    checks = _read(path, features)
    bundled_path = bundled_folder() / CHECKS_NAME
    if path != bundled_path:
        # The bundled file has exactly the entries and placeholders that the code uses; a test holds it to that.
        mistakes = _mistakes(checks, _read(bundled_path, features))
        if mistakes:
            raise InputError(f"{path}: {'; '.join(mistakes)}")
    return checks


def _read(path: Path, features: Features) -> Checks:
    file = read_one(path, _ChecksFile)
    templates = {}
    for check_id, check in file.checks.items():
        shared = _stated(check)
        if check.gpu_need:
            need = gpu_need(check.gpu_need, features)
            if need is None:
                raise InputError(f"{path}: check {check_id} names [gpu.{check.gpu_need}], which features.toml lacks")
            shared = {"cause": need.cause, "evidence": need.evidence} | shared

        if not check.cases:
            templates[check_id] = _template(check_id, shared, path)
        for case_name, case in check.cases.items():
            name = f"{check_id}/{case_name}"
            templates[name] = _template(name, shared | _stated(case), path)
    return Checks(file.bounds, file.thresholds, templates)


def _stated(entry: _CaseEntry) -> dict[str, Any]:
    """Return the parts of a finding that the entry states."""
    values = asdict(entry)
    return {part: values[part] for part in _PARTS if values[part] is not None}


def _template(name: str, parts: Mapping[str, Any], path: Path) -> FindingTemplate:
    missing = [part for part in _PARTS if part not in parts]
    if missing:
        raise InputError(f"{path}: check {name} has no {' or '.join(missing)}")
    check_id = name.partition("/")[0]
    return FindingTemplate(id=check_id, **parts)


def _mistakes(checks: Checks, bundled: Checks) -> list[str]:
    """Return each way in which a user's checks do not fit the code."""
    mistakes = [
        *_other_names("bound", checks.bounds, bundled.bounds),
        *_other_names("threshold", checks.thresholds, bundled.thresholds),
        *_other_names("check", checks.templates, bundled.templates),
    ]
    for name, template in checks.templates.items():
        if name in bundled.templates:
            unfilled = template.placeholders - bundled.templates[name].placeholders
            for placeholder in sorted(unfilled):
                mistakes.append(f"check {name} has no value for {{{placeholder}}}")
    return mistakes


def _other_names(kind: str, found: Mapping[str, object], wanted: Mapping[str, object]) -> list[str]:
    missing = [f"{kind} {name} is missing" for name in wanted if name not in found]
    unknown = [f"{kind} {name} is unknown" for name in found if name not in wanted]
    return missing + unknown
