"""Writing a project's first ftenv.toml."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import tomlkit
from msgspec.structs import replace

from ftenv.commands.database import open_database
from ftenv.commands.init.survey import framework_files, requirement_lists, training_code
from ftenv.commands.init.together import fitting_together
from ftenv.commands.lock.reading import is_file_name
from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.core.record import to_data
from ftenv.core.reporter import Reporter
from ftenv.core.target_flags import TargetFlags
from ftenv.core.writing import write_together
from ftenv.database.hardware import Hardware
from ftenv.judge.target import refuse_amd, resolve_target
from ftenv.readers.config import CONFIG_NAME, Config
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
    scripts, unread = training_code(folder, database)
    configs, unread_configs = ((), []) if scripts else framework_files(folder, database)
    config = replace(config, scripts=scripts or None, configs=configs or None)
    own = requirement_lists(folder, scripts, database.packages)
    reporter.detail(f"The project's own requirements: {', '.join(own) or 'none were found'}")
    files = tuple(filter(is_file_name, own))
    config = replace(config, files=files, requirements=() if files else own)
    if not (own or scripts or configs):
        config = replace(config, requirements=database.packages.default)
    kept, left_out = fitting_together(config, folder, database)
    config = replace(config, scripts=kept or None)
    write_together({path: _text(config)})
    return InitResult(path, config, (*unread, *unread_configs, *left_out))


def _with_detected_gpus(flags: TargetFlags, hardware: Hardware) -> TargetFlags:
    """A detected GPU is written down, so that the project locks alike on a machine without it."""
    target = resolve_target(flags, detect_machine(hardware).target, hardware)
    refuse_amd(target)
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
