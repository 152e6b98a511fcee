"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from click import Choice, Context, IntRange, Parameter, option
from click import Path as PathType

from ftenv.core.errors import InputError

if TYPE_CHECKING:
    from ftenv.core.target_flags import TargetFlags
    from ftenv.database.database import Database

Style = Literal["text", "json", "markdown"]
PATH = PathType(path_type=Path, readable=False)  # whoever reads it says what is wrong with it


def _offering(names: Callable[[Database], Iterable[str]]) -> Callable[[Context, Parameter, str], list[str]]:
    """For the shell's completion, of the last in a list with commas."""

    def complete(_context: Context, _option: Parameter, typed: str) -> list[str]:
        from ftenv.database.database import load_database

        before, comma, last = typed.rpartition(",")
        return [
            before + comma + name.replace(" ", "-")
            for name in names(load_database())
            if name.lower().startswith(last.lower())
        ]

    return complete


form = option(
    "--format", "form", type=Choice(get_args(Style)), default="text", help="markdown is fit to paste in an issue."
)
as_json = option("--json", "as_json", is_flag=True, help="Print one JSON document; all else goes to stderr.")
matrices = option(
    "--matrices",
    type=PATH,
    metavar="DIR",
    envvar="FTENV_MATRICES",
    help="A newer database, or files to add to this one.",
)
container = option(
    "--python", type=PATH, metavar="EXE", help="The interpreter whose torch is kept. Default: the active one."
)
with_features = option(
    "--with",
    "features",
    multiple=True,
    metavar="FEATURES",
    shell_complete=_offering(lambda known: known.features.features),
    help="Features in use, such as qlora,zero3,fsdp,flash-attn.",
)
timeout = option(
    "--timeout",
    type=float,
    default=600,
    callback=lambda _context, _option, seconds: _timeout(seconds),
    metavar="SECONDS",
    help="Stop the training after this long. Default: 600.",
)
require_gpus = option(
    "--require-gpus", type=IntRange(0), default=0, metavar="N", help="Fail unless it trains on N GPUs or more."
)
gpu = option(
    "--gpu",
    metavar="NAME",
    shell_complete=_offering(lambda known: (each.name for each in known.hardware.gpus)),
    help="A100, an NVML name, sm_90, cpu, or auto.",
)
driver = option("--driver", metavar="VERSION", help="The NVIDIA driver: 550.54.14 or 550.")
_TARGET = (
    gpu,
    option("--gpus", type=int, metavar="N", help="How many GPUs."),
    option(
        "--instance",
        metavar="TYPE",
        shell_complete=_offering(lambda known: (each.name for each in known.hardware.instances)),
        help="An AWS, GCP or Azure instance type.",
    ),
    driver,
    option("--arch", metavar="ARCH", help="x86_64 or aarch64."),
    option("--python-version", metavar="X.Y", help="The target's Python."),
    option("--glibc", metavar="X.Y", help="The target's glibc."),
)


def target_options(command: Callable[..., int]) -> Callable[..., int]:
    for add in reversed(_TARGET):
        command = add(command)
    return command


def take_flags(given: dict[str, Any]) -> TargetFlags:
    from ftenv.core.target_flags import TargetFlags

    return TargetFlags(**{name: given.pop(name) for name in TargetFlags.__struct_fields__})


def target(command: Callable[..., int]) -> Callable[..., int]:
    """The options that name a target, which the command gets together as `flags`."""

    @wraps(command)
    def with_flags(**given: Any) -> int:
        flags = take_flags(given)
        return command(flags=flags, **given)

    return target_options(with_flags)


def _timeout(seconds: float) -> float:
    if not seconds >= 1:  # click's own range lets NaN through
        raise InputError("--timeout takes 1 second or more")
    return seconds


def features(values: Sequence[str]) -> list[str] | None:
    """`--with`, `--allow` and the like may be repeated and comma-separated. None if not given."""
    if not values:
        return None
    return [name for value in values for name in value.lower().replace("_", "-").replace(",", " ").split()]


def style(form: Style, as_json: bool) -> Style:
    if as_json and form == "markdown":
        raise InputError("--json and --format markdown both name the format; give one of them")
    return "json" if as_json else form


def refuse(why: str, options: dict[str, object]) -> None:
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"{given[0]} {why}")
