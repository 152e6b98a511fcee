"""Making a virtual environment hold exactly a lock's packages."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ftenv.core.errors import InputError
from ftenv.core.indexes import Indexes
from ftenv.core.lock import Lock
from ftenv.core.pin import Pin
from ftenv.core.versions import minor
from ftenv.core.writing import exclusive
from ftenv.database.packages import Packages
from ftenv.system.interpreters.find import active_python, venv_python
from ftenv.system.interpreters.interpreter import Interpreter, inspect_interpreter
from ftenv.system.settings.for_lock import indexes_for
from ftenv.system.solvers.uv import run_uv
from ftenv.system.venvs.losses import displaced, unlocked
from ftenv.system.venvs.venv import Installed, Venv

_LINK = "ftenv-kept.pth"

Echo = Callable[[str], None]
Consent = Callable[[Sequence[Installed]], bool]
"""Whether these packages may be removed from an environment that ftenv did not make."""


def install_lock(
    lock: Lock,
    folder: Path,
    place: Path,
    packages: Packages,
    *,
    echo: Echo,
    recreate: bool = False,
    consent: Consent = lambda _packages: False,
    base: Path | None = None,
) -> Path:
    """Returns the interpreter of the environment at `place`. `folder` holds the lock, and `base` its kept torch."""
    container = _container(lock, base) if lock.provided else None
    venv, wanted = Venv(place.resolve()), str(lock.target.python)
    if venv.folder == Path(sys.prefix).resolve():
        raise InputError(f"ftenv itself runs from {place}, and syncing would remove it; name another with --venv")
    _, pins = lock.located(folder)
    with exclusive(venv.folder):
        was_cut_short = venv.unfinished.exists()
        if not (venv.exists or was_cut_short or venv.is_empty):
            raise InputError(f"{place} exists and is not a virtual environment; name another with --venv")
        installed = venv.installed()
        is_new = recreate or not venv.exists or (was_cut_short and not installed)
        if not is_new:
            _check_python(venv, wanted)
        own_copies = displaced(installed, pins)
        losses = [*unlocked(installed, pins), *own_copies]
        if losses and not venv.is_ftenvs and not consent(losses):
            raise InputError(
                f"ftenv did not make {place}, and syncing would remove {', '.join(each.name for each in losses)} from "
                "it. Nothing was changed. Add --yes to go ahead, or name another folder with --venv."
            )
        if is_new:
            venv.make(_python_request(wanted, container))
            echo(f"Created {place} with Python {wanted}")
        venv.unfinished.touch()
        _link(venv, container)
        # uv would take the user's own copy for the locked one, if its version is the same.
        again = [pin.name for pin in pins] if was_cut_short else [each.name for each in own_copies]
        _fill(lock, pins, indexes_for(lock, folder), venv, echo, again, prune=venv.is_ftenvs or bool(losses))
        venv.unfinished.unlink()
    return venv_python(place.absolute())


def _check_python(venv: Venv, wanted: str) -> None:
    found = f"Python {minor(inspect_interpreter(venv.python).python)}" if venv.python.exists() else "no interpreter"
    if found != f"Python {wanted}":
        raise InputError(
            f"{venv.folder} does not fit the lock; --recreate replaces it.\nwanted: Python {wanted}\nfound: {found}"
        )


def _python_request(wanted: str, container: Interpreter | None) -> str:
    if container:
        return str(container.executable.resolve())
    own = f"{sys.version_info.major}.{sys.version_info.minor}"
    return sys.executable if own == wanted else wanted


def _link(venv: Venv, container: Interpreter | None) -> None:
    for site in venv.sites:
        if container:
            (site / _LINK).write_text(f"{container.torch_site}\n", encoding="utf-8")
        else:
            (site / _LINK).unlink(missing_ok=True)


def _fill(
    lock: Lock, pins: Sequence[Pin], indexes: Indexes, venv: Venv, echo: Echo, again: Sequence[str], *, prune: bool
) -> None:
    """The packages named in `again` are installed even if they seem to be there."""
    # Left alone, flash-attn's setup.py fetches a wheel that no hash covers and whose ABI it only guesses.
    setting = {"FLASH_ATTENTION_FORCE_BUILD": "TRUE"} if "flash-attn" in lock.source_builds else {}

    def uv_pip(arguments: list[str], chosen: Sequence[Pin], fresh: Sequence[Pin]) -> None:
        flags = [f"--python={venv.python}"]
        flags += [f"--reinstall-package={pin.name}" for pin in fresh if pin.name in again]
        flags += [f"--config-settings-package={pin.name}:{each}" for pin in chosen for each in pin.config_settings]
        # uv verifies every hash that it is given; a git URL or a folder cannot have one.
        if all(pin.hashes for pin in chosen):
            flags.append("--require-hashes")
        with TemporaryDirectory(prefix="ftenv-") as scratch:
            listing = Path(scratch, "locked.txt")
            lines = [*indexes.lines(), *(pin.hashed_requirement for pin in chosen)]
            listing.write_text("\n".join(lines), encoding="utf-8")
            run_uv(["pip", *arguments, str(listing), *flags], indexes, echo=echo, setting=setting)

    late = [pin for pin in pins if _is_built_against_torch(pin)]
    build = []
    if late:
        early = [pin for pin in pins if pin not in late]
        uv_pip(["install", "--no-deps", "-r"], early, early)
        # uv reuses a build only under the same settings, so another torch gets a build of its own.
        torch = next(pin.version for pin in lock.everything if pin.name == "torch")
        build = ["--no-build-isolation", *(f"--config-settings-package={pin.name}:torch={torch}" for pin in late)]
    uv_pip(["sync", *build] if prune else ["install", "--no-deps", *build, "-r"], pins, late or pins)


def _is_built_against_torch(pin: Pin) -> bool:
    """DeepSpeed is plain Python, unless a DS_BUILD_ variable asks for its ops ahead of their first use."""
    if pin.name == "deepspeed":
        return any(name.startswith("DS_BUILD_") and value != "0" for name, value in os.environ.items())
    return pin.name == "flash-attn" and not (pin.url or "").endswith(".whl")


def _container(lock: Lock, base: Path | None) -> Interpreter:
    interpreter = inspect_interpreter(base or active_python())
    wanted = {"Python": lock.target.python, **{pin.name: pin.version for pin in lock.provided}}
    found = {**interpreter.packages, "Python": minor(interpreter.python)}
    for name, version in wanted.items():
        # A version that was typed by hand may leave out the build's tag.
        if str(version) not in (str(found.get(name)), str(found.get(name)).partition("+")[0]):
            raise InputError(
                f"the lock keeps an installed torch, and {interpreter.executable} is not where it was made; "
                f"name that interpreter with --python.\nwanted: {name} {version}\nfound: {found.get(name) or 'none'}"
            )
    return interpreter
