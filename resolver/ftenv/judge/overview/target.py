"""What works on one target."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding
from ftenv.core.target import Target
from ftenv.database.builds import TorchBuild
from ftenv.database.database import Database
from ftenv.database.stacks import Stack
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.evaluator.torch import obstacles


@dataclass(frozen=True)
class BuildRange:
    """Consecutive builds of torch, for one CUDA and from one index, that share a verdict."""

    first: Version
    last: Version
    variant: str
    is_default: bool
    reasons: tuple[str, ...]
    """Why they cannot run. Empty if they can."""


@dataclass(frozen=True)
class StackVerdict:
    stack: Stack
    errors: tuple[Finding, ...]


def torch_on(target: Target, database: Database) -> Iterator[BuildRange]:
    """The default wheels, newest first; then the other builds that run."""

    def verdict(build: TorchBuild) -> tuple[str, bool, tuple[str, ...]]:
        found = obstacles(build, target, database.hardware)
        return build.variant, build.is_default, tuple(each.reason for each in found if each.severity == "error")

    def order(build: TorchBuild) -> tuple[bool, Version, Version]:
        return build.is_default, Version("0") if build.is_default else build.cuda or Version("0"), build.version

    builds = sorted(database.torch_for(target.arch or "x86_64"), key=order, reverse=True)
    for (variant, is_default, reasons), run in groupby(builds, verdict):
        versions = [Version(build.version.public) for build in run]
        if is_default or not reasons:
            yield BuildRange(versions[-1], versions[0], variant, is_default, reasons)


def stacks_on(target: Target, features: frozenset[str], database: Database) -> list[StackVerdict]:
    """Newest first."""
    verdicts = []
    for stack in sorted(database.stacks, key=_age, reverse=True):
        report = evaluate(Environment(stack.packages, complete=True, features=features), target, database)
        verdicts.append(StackVerdict(stack, report.errors))
    return verdicts


def _age(stack: Stack) -> list[Version]:
    return [stack.packages.get(name, Version("0")) for name in ("transformers", "torch")]
