"""A smoke train as a known-good stack."""

import datetime
from pathlib import Path

import tomlkit

from ftenv.errors import InputError
from ftenv.files import read_toml, validate
from ftenv.knowledge import Knowledge, SmokeRun, Stack
from ftenv.machine import Interpreter
from ftenv.model import to_data
from ftenv.smoke._result import Result
from ftenv.versions import minor, public, variant_of
from ftenv.writing import write_together


def as_run(result: Result, interpreter: Interpreter, arch: str) -> SmokeRun:
    plan, today = result.plan, datetime.date.today()
    python, failed = minor(interpreter.python), tuple(each.name for each in result.failed)
    return SmokeRun(today, plan.where, python, arch, result.passed, result.skipped, plan.gpu, failed)


def record(path: Path, interpreter: Interpreter, result: Result, arch: str, knowledge: Knowledge) -> None:
    """Writes the stack, or adds the run to a file that holds the same versions."""
    packages = {name: version for name, version in interpreter.packages.items() if version}
    defaults = {(build.version, build.variant) for build in knowledge.torch_for(arch) if build.is_default}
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
