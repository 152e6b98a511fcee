"""ftenv for Python programs. Each function runs the command of its name, and returns its JSON as typed records.

The command has a process of its own, so calls are safe from any thread, and print nothing.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias, TypeVar

import msgspec

__all__ = [
    "Diagnosis",
    "Error",
    "Evidence",
    "Finding",
    "Image",
    "Lock",
    "NotChecked",
    "Scenario",
    "Smoke",
    "Synced",
    "Target",
    "Verification",
    "build",
    "doctor",
    "explain",
    "lock",
    "smoke",
    "sync",
]

_Path: TypeAlias = str | os.PathLike[str]
_T = TypeVar("_T")


class _Record(msgspec.Struct, frozen=True, kw_only=True):
    pass


class Target(_Record, frozen=True, kw_only=True):
    """The flags that name a machine. What is left out is detected."""

    gpu: str | None = None
    gpus: int | None = None
    instance: str | None = None
    driver: str | None = None
    arch: str | None = None
    python_version: str | None = None
    glibc: str | None = None


class Evidence(_Record, frozen=True):
    kind: Literal["reproduced", "derived", "reported"]
    source: str


class Finding(_Record, frozen=True):
    id: str
    severity: Literal["error", "warning", "info"]
    category: str
    title: str
    cause: str
    fix: str
    packages: tuple[str, ...]
    evidence: tuple[Evidence, ...]


class NotChecked(_Record, frozen=True):
    subject: str
    reason: str


class Diagnosis(_Record, frozen=True):
    findings: tuple[Finding, ...]
    """The likeliest cause first."""
    not_checked: tuple[NotChecked, ...] = ()

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")


class Verification(_Record, frozen=True):
    level: Literal["trained", "known-good", "checked", "unknown"]
    trained_on: tuple[str, ...] = ()


class Lock(_Record, frozen=True):
    packages: dict[str, str | None]
    verification: Verification
    findings: tuple[Finding, ...]
    not_checked: tuple[NotChecked, ...]
    ok: bool = True
    """False only where `check` finds it stale or known-bad."""
    stale: tuple[str, ...] = ()


class Synced(_Record, frozen=True):
    python: str
    packages: dict[str, str | None]


class Scenario(_Record, frozen=True):
    name: str
    outcome: Literal["passed", "failed", "skipped"]
    detail: str
    proofs: tuple[str, ...]


class Smoke(_Record, frozen=True):
    ok: bool
    where: str
    error: str | None
    scenarios: tuple[Scenario, ...]
    findings: tuple[Finding, ...]


class Image(_Record, frozen=True):
    tags: tuple[str, ...]
    """Empty unless it passed validation."""
    error: str | None
    findings: tuple[Finding, ...] = ()


class Error(Exception):
    """The command could not do its work. `status` is its exit status."""

    def __init__(self, message: str, status: int = 1, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.status, self.findings = status, tuple(findings)


class _Failure(_Record, frozen=True):
    error: str
    findings: tuple[Finding, ...]


_HERE = Target()


def doctor(
    python: _Path | None = None,
    *,
    report: str | None = None,
    features: Sequence[str] = (),
    target: Target = _HERE,
    configs: Sequence[_Path] = (),
    script: _Path | None = None,
) -> Diagnosis:
    """Judges an interpreter's environment, or the text of a `report` such as pip freeze's."""
    options = {"python": python, "report": None if report is None else "-", "config": configs, "script": script}
    return _run(Diagnosis, "doctor", [], {**options, "with": features}, target, report or "")


def explain(
    log: str, *, python: _Path | None = None, features: Sequence[str] = (), target: Target = _HERE
) -> Diagnosis:
    """Names the cause of a failed run from the text of its log."""
    return _run(Diagnosis, "explain", ["-"], {"python": python, "with": features}, target, log)


def lock(
    *specs: str,
    files: Sequence[_Path] = (),
    features: Sequence[str] = (),
    target: Target = _HERE,
    folder: _Path = ".",
    upgrade: bool = False,
    check: bool = False,
) -> Lock:
    """Writes the lock in `folder`; or with `check`, only judges the one that is there."""
    options = {"requirement": files, "with": features, "output": folder, "upgrade": upgrade, "check": check}
    return _run(Lock, "lock", specs, options, target)


def sync(folder: _Path = ".", *, venv: _Path | None = None, yes: bool = False, force: bool = False) -> Synced:
    """`yes` lets it remove packages from an environment that it did not make, and `force` install a stale lock."""
    return _run(Synced, "sync", [folder], {"venv": venv, "yes": yes, "force": force})


def smoke(
    folder: _Path | None = None, *, python: _Path | None = None, scenarios: Sequence[str] = (), timeout: float = 600
) -> Smoke:
    """Wrong training is a result, not an `Error`: see `ok`."""
    options = {"python": python, "scenario": scenarios, "timeout": timeout}
    return _run(Smoke, "smoke", [folder] if folder else [], options)


def build(folder: _Path = ".", *, tags: Sequence[str] = (), base: str | None = None, push: bool = False) -> Image:
    return _run(Image, "build", [folder], {"tag": tags, "base": base, "push": push})


def _run(
    result: type[_T],
    command: str,
    arguments: Sequence[_Path],
    options: Mapping[str, object],
    target: Target = _HERE,
    stdin: str = "",
) -> _T:
    words = [sys.executable, "-P", "-m", "ftenv", command, "--json"]
    for name, given in {**options, **msgspec.structs.asdict(target)}.items():
        flag = f"--{name.replace('_', '-')}"
        values = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
        words += [
            flag if each is True else f"{flag}={each}" for each in values if each is not None and each is not False
        ]
    done = subprocess.run(
        [*words, "--", *arguments], input=stdin.encode(errors="replace"), capture_output=True, check=False
    )
    if not done.stdout:
        raise Error(done.stderr.decode(errors="replace").strip() or "ftenv was killed", done.returncode)
    document = json.loads(done.stdout)  # msgspec refuses a path that is not UTF-8
    if document.keys() == set(_Failure.__struct_fields__):
        failure = msgspec.convert(document, _Failure)
        raise Error(failure.error, done.returncode, failure.findings)
    return msgspec.convert(document, result)
