"""--keep torch: the packages that a container brings, which the lock leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from ftenv.core.errors import InputError
from ftenv.core.pin import Pin
from ftenv.core.versions import minor
from ftenv.database.builds import COMPANIONS
from ftenv.system.interpreters.find import active_python
from ftenv.system.interpreters.interpreter import inspect_interpreter

_BUILT_WITH_TORCH = ("torch", *COMPANIONS, "triton", "flash-attn")


@dataclass(frozen=True)
class Kept:
    pins: tuple[Pin, ...] = ()
    python: str | None = None
    constraints: tuple[Requirement, ...] = ()


def keep(wish: str | None, python: Path | None, earlier: Sequence[Pin]) -> Kept:
    """`wish` is torch, read from `python`, or torch==VERSION. `earlier` stands in away from the container."""
    if wish is None:
        return Kept()
    name, pinned, version = wish.partition("==")
    if name != "torch":
        raise InputError(f"--keep takes torch or torch==VERSION, not {wish!r}")
    if pinned:
        try:
            return Kept((Pin("torch", Version(version)),))
        except InvalidVersion:
            raise InputError(f"--keep {wish!r}: that is not a version") from None
    interpreter = inspect_interpreter(python or active_python())
    installed = interpreter.packages
    if not installed.get("torch"):
        if earlier and python is None:
            return Kept(tuple(earlier))
        raise InputError(
            f"{interpreter.executable} has no torch to keep. Name the container's interpreter with --python, "
            "or its version with --keep torch==VERSION."
        )
    # A vendor's torch is compiled against the numpy beside it.
    numpy = installed.get("numpy")
    return Kept(
        tuple(Pin(name, installed[name]) for name in _BUILT_WITH_TORCH if installed.get(name)),
        minor(interpreter.python),
        (Requirement(f"numpy=={numpy.major}.*"),) if numpy else (),
    )
