"""Recording a smoke train as a known-good stack."""

import datetime
from pathlib import Path

import tomlkit
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.files import read_toml, validate
from ftenv.core.record import to_data
from ftenv.core.versions import minor, public, variant_of
from ftenv.core.writing import write_together
from ftenv.database.database import Database
from ftenv.database.stacks import SmokeRun, Stack
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.smoke.result import SmokeResult


def as_run(result: SmokeResult, interpreter: Interpreter, arch: str) -> SmokeRun:
    """Return the result in the form that a stack or a lock keeps, dated today."""
    return SmokeRun(
        date=datetime.date.today(),
        where=result.plan.where,
        python=minor(interpreter.python),
        arch=arch,
        passed=result.passed,
        skipped=result.skipped,
        gpu=result.plan.gpu,
        failed=tuple(scenario.name for scenario in result.failed),
    )


def record_stack(path: Path, interpreter: Interpreter, result: SmokeResult, arch: str, database: Database) -> None:
    """Write the stack to `path`, or add the run to a file there that holds the same versions."""
    packages = _installable_versions(interpreter, arch, database)
    run = as_run(result, interpreter, arch)

    kept_runs = []
    if path.exists():
        earlier = validate(read_toml(path), Stack, path)
        if earlier.packages != packages:
            raise InputError(f"{path} holds other versions than this environment; record to a new file")
        kept_runs = [old for old in earlier.runs if not _replaces(run, old)]

    stack = Stack(id=path.stem, runs=(*kept_runs, run), packages=packages)
    write_together({path: f"# Written by: ftenv smoke --record\n{tomlkit.dumps(to_data(stack))}"})


def _installable_versions(interpreter: Interpreter, arch: str, database: Database) -> dict[str, Version]:
    """Return the environment's versions as their index names them."""
    packages = {name: version for name, version in interpreter.packages.items() if version}
    torch = packages["torch"]
    default_builds = {(build.version, build.variant) for build in database.torch_for(arch) if build.is_default}
    if (public(torch), variant_of(torch)) not in default_builds:
        return packages

    # The default index knows its wheels without the tag that their version.py carries.
    for name, version in packages.items():
        if variant_of(version) == variant_of(torch):
            packages[name] = public(version)
    return packages


def _replaces(new: SmokeRun, old: SmokeRun) -> bool:
    """Return whether the new run was in the same place as the old one, and tried all that the old one did."""
    same_place = (new.where, new.python, new.arch, new.gpu) == (old.where, old.python, old.arch, old.gpu)
    return same_place and {*new.passed, *new.failed} >= {*old.passed, *old.failed}
