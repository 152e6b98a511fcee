"""A rule's reproduction: a script beside it, with its two sides in PEP 723 metadata."""

import datetime
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from msgspec import Meta
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from ftenv.core.environment import Environment
from ftenv.core.errors import FtenvError, InputError, UnreachableError
from ftenv.core.files import parse_toml, read_text, validate
from ftenv.core.finding import Finding
from ftenv.core.record import Record
from ftenv.core.target import Target
from ftenv.core.versions import minor
from ftenv.database.database import Database
from ftenv.database.reproductions import Reproduction
from ftenv.database.rules import Rule
from ftenv.judge.evaluator.rules import rule_finding
from ftenv.judge.evaluator.subject import Subject
from ftenv.maintain.reproduce import side
from ftenv.system.interpreters.interpreter import inspect_interpreter

_BLOCK = re.compile(r"^# /// script\r?\n((?:#.*\n)+?)# ///\r?$", re.MULTILINE)


class _Sides(Record, frozen=True, rename="kebab"):
    bad: tuple[str, ...]
    good: tuple[str, ...]
    date: datetime.date | None = None
    """What is not pinned is taken as of this day."""
    ranks: Annotated[int, Meta(ge=0, le=8)] = 0
    fails_with: str | None = None
    """A regular expression, where the rule has no signatures."""


class _Tools(Record, frozen=True):
    ftenv: _Sides


class _Script(Record, frozen=True, rename="kebab"):
    requires_python: Annotated[str, Meta(pattern=r"\A==3\.[0-9]+\.\*\Z")]
    tool: _Tools
    dependencies: tuple[str, ...] = ()


def script_of(rule: Rule, database: Database) -> Path:
    return database.folders.file(f"rules/{rule.id}.py")


def lint_reproductions(database: Database) -> Iterator[str]:
    for rule in database.rules:
        if (path := script_of(rule, database)).exists():
            try:
                _read(path, rule)
            except InputError as error:
                yield str(error)


def verify_rule(rule: Rule, database: Database) -> Reproduction:
    path = script_of(rule, database)
    script, patterns = _read(path, rule)
    sides, python = script.tool.ftenv, minor(script.requires_python.removeprefix("=="))

    def result(outcome: Literal["held", "refuted", "untested"], seen: str) -> Reproduction:
        where = f"{f'cpu-gloo x{sides.ranks}' if sides.ranks else 'cpu'}, Python {python}"
        return Reproduction(rule.id, datetime.date.today(), outcome, sides.bad, sides.good, where, side.plain(seen))

    seen = ""
    for name, pins in (("bad", sides.bad), ("good", sides.good)):
        with TemporaryDirectory(prefix="ftenv-verify-") as scratch:
            try:
                executable = side.create(Path(scratch), python)
                side.add(executable, [*script.dependencies, *pins], *_cutoff(script, pins))
            except UnreachableError:
                raise
            except FtenvError as error:
                return result("untested", f"the {name} side cannot be installed: {error}")
            interpreter = inspect_interpreter(executable)
            installed = Environment(interpreter.packages, True, features=database.features.expand(rule.when.features))
            verdict = rule_finding(rule, Subject(installed, Target(gpus=(), python=python), database))
            if isinstance(verdict, Finding) != (name == "bad"):
                return result(
                    "untested", f"the rule {'does not match' if name == 'bad' else 'matches'} the {name} side"
                )
            ran = side.run(interpreter, read_text(path), sides.ranks)
        if name == "good":
            return result("held", seen) if ran.ok else result("untested", f"the good side fails: {ran.error}")
        if ran.ok:
            break
        seen = next((message for message in ran.raised if any(each.search(message) for each in patterns)), "")
        if not seen:
            return result("untested", f"the bad side fails in another way: {ran.error}")
    return result("refuted", "the bad side passes")


def _read(path: Path, rule: Rule) -> tuple[_Script, list[re.Pattern[str]]]:
    block = _BLOCK.search(read_text(path))
    if not block:
        raise InputError(f"{path} has no `# /// script` block")
    try:
        script = validate(parse_toml(re.sub(r"(?m)^# ?", "", block[1]), str(path)), _Script, path)
        sides = script.tool.ftenv
        for line in (*script.dependencies, *sides.bad, *sides.good):
            Requirement(line)
        patterns = list(map(re.compile, [sides.fails_with] if sides.fails_with else rule.signatures))
    except (InvalidRequirement, re.error) as error:
        raise InputError(f"{path}: {error}") from None
    if not patterns:
        raise InputError(f"{path} needs fails-with, since its rule has no signatures")
    return script, patterns


def _cutoff(script: _Script, pins: tuple[str, ...]) -> list[str]:
    date = script.tool.ftenv.date
    pinned = (each.name for each in map(Requirement, (*script.dependencies, *pins)) if each.specifier != SpecifierSet())
    return [f"--exclude-newer={date}", *(f"--exclude-newer-package={name}=false" for name in pinned)] if date else []
