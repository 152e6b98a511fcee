"""Reads ftenv.toml, which holds the same intent as the command line's flags."""

import datetime
import os
from pathlib import Path
from typing import Literal

from msgspec import field

from ftenv.core.files import read_versioned_toml, validate
from ftenv.core.record import Record
from ftenv.core.solving import Resolver
from ftenv.core.suppression import Suppression
from ftenv.core.target_flags import TargetFlags

CONFIG_NAME = "ftenv.toml"


class Config(Record, frozen=True, rename="kebab"):
    """The keys of ftenv.toml. None means that the file leaves a key out."""

    format: Literal[1] = 1
    requirements: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Relative to the file that holds them."""
    scripts: tuple[str, ...] | None = None
    """Scripts, notebooks, launch scripts and folders, relative to the file that holds them."""
    configs: tuple[str, ...] | None = None
    """The config files of a framework, accelerate and DeepSpeed, relative to the file that holds them."""
    models: tuple[str, ...] | None = None
    features: tuple[str, ...] | None = field(default=None, name="with")
    resolver: Resolver | None = None
    torch_index: str | None = None
    latest: bool | None = None
    as_of: datetime.date | None = None
    relax: bool | None = None
    allow: tuple[str, ...] | None = None
    keep: str | None = None
    target: TargetFlags = TargetFlags()
    suppress: tuple[Suppression, ...] = ()
    extras: tuple[str, ...] | None = None
    groups: tuple[str, ...] | None = None


def model_from(name: str, folder: Path) -> str:
    """Return a model that a file in `folder` lists, as it is named from the current folder."""
    is_a_path = name.startswith(".") or os.path.exists(folder / name)  # noqa: PTH110 (pathlib's raises for a long name)
    return os.path.join(folder, name) if is_a_path and folder != Path() else name  # noqa: PTH118 (it keeps ./)


def read_config(path: Path) -> Config:
    """Return the settings in `path`, or the defaults if it does not exist."""
    if not path.exists():
        return Config()
    document = read_versioned_toml(path, newest=1)
    return validate(document, Config, path)
