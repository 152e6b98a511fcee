"""What differs beside the packages: Python, torch's build, the driver and the GPUs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ftenv.core.target import Gpu, Target
from ftenv.database.database import Database
from ftenv.database.hardware import name_words
from ftenv.judge.changes.snapshot import Snapshot
from ftenv.judge.evaluator.subject import Subject


@dataclass(frozen=True)
class MachineMove:
    name: Literal["python", "torch build", "driver", "gpu", "arch"]
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.name} {self.before} -> {self.after}"


def machine_moves(before: Snapshot, after: Snapshot, database: Database) -> Iterator[MachineMove]:
    """Yield the facts that both sides state, and that differ."""
    old = before.target
    new = after.target
    if old.python and new.python and _versions_differ(old.python, new.python):
        yield MachineMove("python", old.python, new.python)

    old_build = Subject(before.environment, old, database).torch_variant
    new_build = Subject(after.environment, new, database).torch_variant
    if old_build and new_build and old_build != new_build:
        yield MachineMove("torch build", old_build, new_build)

    if old.driver and new.driver and _versions_differ(old.driver, new.driver):
        yield MachineMove("driver", old.driver, new.driver)
    if _gpus_differ(before, after):
        yield MachineMove("gpu", _describe_gpus(old), _describe_gpus(new))
    if old.arch and new.arch and old.arch != new.arch:
        yield MachineMove("arch", old.arch, new.arch)


def _versions_differ(first: str, second: str) -> bool:
    """They are compared as far as both are given, so 3.11 is 3.11.7."""
    return any(int(one) != int(other) for one, other in zip(first.split("."), second.split("."), strict=False))


def _gpus_differ(before: Snapshot, after: Snapshot) -> bool:
    old = before.target.gpus
    new = after.target.gpus
    if old is None or new is None:
        return False
    if before.counts_gpus and after.counts_gpus and len(old) != len(new):
        return True
    return not (_has_each_model(old, new) and _has_each_model(new, old))


def _has_each_model(gpus: tuple[Gpu, ...], wanted: tuple[Gpu, ...]) -> bool:
    return all(any(_is_same_model(gpu, other) for gpu in gpus) for other in wanted)


def _is_same_model(one: Gpu, other: Gpu) -> bool:
    """A lock says A100 or sm_80 where NVML says NVIDIA A100-SXM4-80GB."""
    if one.capability != other.capability:
        return False
    if one.name.startswith("sm_") or other.name.startswith("sm_"):
        return True
    fewer, more = sorted([set(name_words(one.name)), set(name_words(other.name))], key=len)
    return fewer <= more


def _describe_gpus(target: Target) -> str:
    names = [gpu.name for gpu in target.gpus or ()]
    counts = [f"{names.count(name)} x {name}" for name in dict.fromkeys(names)]
    return ", ".join(counts) or "none"
