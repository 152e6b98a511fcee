"""A project's first ftenv.toml."""

from collections.abc import Collection
from pathlib import Path

import tomlkit
from msgspec.structs import replace

from ftenv.commands.lock.project import DEFAULT_PACKAGES, projects_own
from ftenv.commands.lock.reading import is_file_name
from ftenv.core.record import to_data
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import Database
from ftenv.judge.target import resolve_target
from ftenv.readers.config import Config
from ftenv.system.machine.detect import detect_machine


def starter(folder: Path, features: Collection[str], flags: TargetFlags, database: Database) -> Config:
    """A detected GPU is written down, so that the project locks alike on a machine without it."""
    database.features.expand(features)
    target = resolve_target(flags, detect_machine(database.hardware).target, database.hardware)
    if target.gpus and not flags.names_a_gpu:
        models = ((database.hardware.gpu(gpu.name), gpu.capability) for gpu in target.gpus)
        names = dict.fromkeys(model.name if model else str(capability) for model, capability in models)
        flags = replace(flags, gpu=",".join(names), gpus=len(target.gpus), driver=target.driver, arch=target.arch)
    config, own = Config(features=tuple(features), target=flags), projects_own(folder)
    if own and is_file_name(own):
        return replace(config, files=(own,))
    return replace(config, requirements=(own,) if own else DEFAULT_PACKAGES)


def starter_text(config: Config) -> str:
    data = {"format": config.format, **to_data(config)}
    lines = ["# What `ftenv lock` pins. A flag overrides its key.", tomlkit.dumps(data).rstrip()]
    if not config.target.names_a_gpu:
        lines += [] if "target" in data else ["", "[target]"]
        lines += ['# gpu = "A100"  # or "cpu"', *['# driver = "550"'] * (not config.target.driver)]
    return "\n".join([*lines, ""])
