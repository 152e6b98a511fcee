"""A run as a training framework's own config file describes it."""

from collections.abc import Mapping
from dataclasses import dataclass

from ftenv.core.run.script import Script
from ftenv.core.run.setting import Setting


@dataclass(frozen=True)
class FrameworkConfig:
    name: str
    """The framework, as its users call it."""
    package: str
    model: Setting
    script: Script
    """A script that hands the file's settings to a Trainer."""
    signs: Mapping[str, Setting]
    """The features that the framework's own keys show."""
    packages: Mapping[str, Setting]
    """The further packages that it needs, each with the setting that asks for it."""
    launcher: Setting | None = None
    """The setting that may name an accelerate config."""

    @property
    def file(self) -> str:
        return self.script.file
