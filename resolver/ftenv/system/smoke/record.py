"""A smoke train as a known-good stack."""

import datetime
from pathlib import Path

import tomlkit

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
    plan, today = result.plan, datetime.date.today()
    python, failed = minor(interpreter.python), tuple(each.name for each in result.failed)
    return SmokeRun(today, plan.where, python, arch, result.passed, result.skipped, plan.gpu, failed)


def record_stack(path: Path, interpreter: Interpreter, result: SmokeResult, arch: str, database: Database) -> None:
    """Writes the stack, or adds the run to a file that holds the same versions."""
    packages = {name: version for name, version in interpreter.packages.items() if version}
    defaults = {(build.version, build.variant) for build in database.torch_for(arch) if build.is_default}
    torch = packages["torch"]
    if (public(torch), variant_of(torch)) in defaults:
        # The default index knows its wheels without the tag that their version.py carries.
        packages = {name: public(v) if variant_of(v) == variant_of(torch) else v for name, v in packages.items()}
    earlier = validate(read_toml(path), Stack, path) if path.exists() else None
    if earlier and earlier.packages != packages:
        raise InputError(f"{path} holds other versions than this environment; record to a new file")
    run = as_run(result, interpreter, arch)
    others = (each for each in (earlier.runs if earlier else ()) if not _outdates(run, each))
    stack = Stack(path.stem, (*others, run), packages)
    write_together({path: f"# Written by: ftenv smoke --record\n{tomlkit.dumps(to_data(stack))}"})


def _outdates(new: SmokeRun, old: SmokeRun) -> bool:
    same_place = (new.where, new.python, new.arch, new.gpu) == (old.where, old.python, old.arch, old.gpu)
    return same_place and {*new.passed, *new.failed} >= {*old.passed, *old.failed}
