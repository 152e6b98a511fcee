"""What every check of a run is given."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from packaging.specifiers import SpecifierSet

from ftenv.core.finding import Finding, NotChecked
from ftenv.core.run.run import Run
from ftenv.core.run.setting import Setting, Table
from ftenv.core.target import Gpu
from ftenv.judge.evaluator.subject import Subject

Results: TypeAlias = Iterator[Finding | NotChecked]


@dataclass(frozen=True)
class Scene:
    run: Run
    signs: dict[str, Setting]
    subject: Subject
    counted: bool
    """Whether the target's number of GPUs is known, rather than only their model."""

    @cached_property
    def gpus(self) -> tuple[Gpu, ...] | None:
        return self.run.gpus(self.subject.target)

    @cached_property
    def world(self) -> Setting:
        return self.run.world(self.subject.target, self.counted)

    def device_map(self, model: Table) -> Setting:
        """In a distributed run. From 0.26, trl drops that of a model which it loads itself, except under FSDP."""
        stated, by_name = model.get("device_map"), self.run.arguments.get("model_init_kwargs").value
        dropped = model is by_name and not self.run.fsdp and self.has("trl", ">=0.26")
        return replace(stated, value=None) if dropped else stated.given(dropped is not None)

    def has(self, package: str, span: str) -> bool | None:
        """Whether the package is in `span`; None if its version is not known."""
        release = self.subject.releases.get(package)
        return None if release is None else release in SpecifierSet(span)
