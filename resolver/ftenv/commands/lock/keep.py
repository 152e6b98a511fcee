"""--keep torch: the packages that a container brings, which the lock leaves out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from ftenv.core.errors import InputError
from ftenv.core.pin import Pin
from ftenv.core.versions import minor
from ftenv.database.database import Database
from ftenv.database.rules import Rule
from ftenv.judge.evaluator.conditions import matching_span
from ftenv.system.interpreters.find import active_python
from ftenv.system.interpreters.interpreter import Interpreter, inspect_interpreter


@dataclass(frozen=True)
class Kept:
    """What the lock must fit around."""

    pins: tuple[Pin, ...] = ()
    python: str | None = None
    """The container's Python version, if its interpreter was read."""
    constraints: tuple[Requirement, ...] = ()


def keep(wish: str | None, python: Path | None, earlier: Sequence[Pin], database: Database) -> Kept:
    """Return what --keep leaves to the environment.

    `wish` is torch, which is read from `python`, or torch==VERSION. Away from the container, the existing lock's
    `earlier` pins stand in.
    """
    if wish is None:
        return Kept()
    name, has_version, version = wish.partition("==")
    if name != "torch":
        raise InputError(f"--keep takes torch or torch==VERSION, not {wish!r}")
    if has_version:
        try:
            return Kept(pins=(Pin("torch", Version(version)),))
        except InvalidVersion:
            raise InputError(f"--keep {wish!r}: that is not a version") from None

    interpreter = inspect_interpreter(python or active_python())
    if interpreter.packages.get("torch"):
        return _kept_from(interpreter, database)
    if earlier and python is None:
        return Kept(pins=tuple(earlier))
    raise InputError(
        f"{interpreter.executable} has no torch to keep. Name the container's interpreter with --python, "
        "or its version with --keep torch==VERSION."
    )


def _kept_from(interpreter: Interpreter, database: Database) -> Kept:
    installed = interpreter.packages
    built_with_torch = ("torch", *database.packages.companions, *database.packages.kept_with_torch)
    names = [name for name in built_with_torch if installed.get(name)]
    # What those need without declaring it would otherwise be locked, and replace the container's own.
    for rule in database.rules:
        if rule.when.missing and _applies(rule, {name: installed[name] for name in names}):
            names += [name for name in rule.when.missing if installed.get(name) and name not in names]
    # A vendor's torch is compiled against the numpy beside it.
    numpy = installed.get("numpy")
    return Kept(
        pins=tuple(Pin(name, installed[name]) for name in names),
        python=minor(interpreter.python),
        constraints=(Requirement(f"numpy=={numpy.major}.*"),) if numpy else (),
    )


def _applies(rule: Rule, versions: Mapping[str, Version | None]) -> bool:
    """Return whether the rule is about these packages alone, at these versions."""
    for name, spans in rule.when.packages.items():
        version = versions.get(name)
        if version is None or matching_span(spans, [version]) is None:
            return False
    return bool(rule.when.packages)
