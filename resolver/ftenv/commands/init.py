"""The `init` command: a project's first ftenv.toml."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import tomlkit
from msgspec.structs import replace

from ftenv.commands.database import open_database
from ftenv.commands.lock.project import projects_own
from ftenv.commands.lock.reading import is_file_name
from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.core.record import to_data
from ftenv.core.reporter import Reporter
from ftenv.core.target_flags import TargetFlags
from ftenv.core.writing import write_together
from ftenv.database.database import Database
from ftenv.database.hardware import Hardware
from ftenv.database.packages import Packages
from ftenv.judge.target import resolve_target
from ftenv.readers.code.files import is_file
from ftenv.readers.code.layout import absolute, label_in
from ftenv.readers.code.read import read_code
from ftenv.readers.config import CONFIG_NAME, Config
from ftenv.readers.requirements.notebook import has_installs
from ftenv.system.machine.detect import detect_machine


@dataclass(frozen=True)
class InitRequest:
    folder: Path = Path()
    features: Sequence[str] = ()
    flags: TargetFlags = field(default_factory=TargetFlags)
    matrices: Path | None = None


@dataclass(frozen=True)
class InitResult:
    path: Path
    config: Config
    unread: tuple[NotChecked, ...] = ()


def init(request: InitRequest, reporter: Reporter) -> InitResult:
    path = request.folder / CONFIG_NAME
    if path.exists():
        raise InputError(f"{path} already exists; edit it, or delete it first")
    database = open_database(request.matrices)
    database.features.expand(request.features)  # which refuses an unknown one
    config = Config(features=tuple(request.features), target=_with_detected_gpus(request.flags, database.hardware))

    folder = request.folder
    scripts, unread = _training_code(folder, database)
    config = replace(config, scripts=scripts or None)
    own = _requirement_lists(folder, scripts, database.packages)
    reporter.detail(f"The project's own requirements: {', '.join(own) or 'none were found'}")
    files = tuple(filter(is_file_name, own))
    config = replace(config, files=files, requirements=() if files else own)
    if not own and not scripts:
        config = replace(config, requirements=database.packages.default)
    write_together({path: _text(config)})
    return InitResult(path, config, unread)


def _training_code(folder: Path, database: Database) -> tuple[tuple[str, ...], tuple[NotChecked, ...]]:
    """Return the scripts and notebooks that train, or that launch what does; and the files that could not be read."""
    if not folder.is_dir():
        return (), ()
    try:
        code = read_code([folder], database)
    except InputError as error:  # it is too large to be one project's
        return (), (NotChecked("the project's code", str(error)),)
    sources = [*code.training, *code.launching]
    names = sorted({label_in(absolute(folder), source.path) for source in sources if is_file(source.path)})
    return tuple(names), code.unread


def _requirement_lists(folder: Path, scripts: Sequence[str], packages: Packages) -> tuple[str, ...]:
    """Return the project's own list; else one that is beside its code; else a notebook that has pip cells."""
    if own := projects_own(folder, packages):
        return (own,)
    nearest_first = sorted(scripts, key=lambda script: script.count("/"))
    for script in nearest_first:
        for parent in PurePosixPath(script).parents[:-1]:
            own = projects_own(folder / parent, packages)
            if own and is_file_name(own):
                return (f"{parent}/{own}",)
    # Each notebook sets up a runtime of its own, so the pins of two need not agree.
    for script in nearest_first:
        if script.lower().endswith(".ipynb") and has_installs(folder / script):
            return (script,)
    return ()


def _with_detected_gpus(flags: TargetFlags, hardware: Hardware) -> TargetFlags:
    """A detected GPU is written down, so that the project locks alike on a machine without it."""
    target = resolve_target(flags, detect_machine(hardware).target, hardware)
    if flags.names_a_gpu or not target.gpus:
        return flags
    names = []
    for gpu in target.gpus:
        model = hardware.gpu(gpu.name)
        names.append(model.name if model else str(gpu.capability))
    distinct = ",".join(dict.fromkeys(names))
    return replace(flags, gpu=distinct, gpus=len(target.gpus), driver=target.driver, arch=target.arch)


def _text(config: Config) -> str:
    """Where no GPU is named, the file has lines to fill in."""
    data = {"format": config.format, **to_data(config)}
    lines = ["# What `ftenv lock` pins. A flag overrides its key.", tomlkit.dumps(data).rstrip()]
    if not config.target.names_a_gpu:
        if "target" not in data:
            lines += ["", "[target]"]
        lines.append('# gpu = "A100"  # or "cpu"')
        if not config.target.driver:
            lines.append('# driver = "550"')
    return "\n".join(lines) + "\n"
