"""A rule's reproduction: a script beside it, with its two sides in PEP 723 metadata."""

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace
from packaging.requirements import InvalidRequirement, Requirement

from ftenv.commands.trial import Trial, TrialOutcome
from ftenv.core.code import CodeNeeds
from ftenv.core.environment import Environment
from ftenv.core.errors import FtenvError, InputError, UnreachableError
from ftenv.core.files import parse_toml, read_text, validate
from ftenv.core.finding import Finding
from ftenv.core.model import ModelFacts
from ftenv.core.record import Record
from ftenv.core.reporter import Reporter
from ftenv.core.target import Target
from ftenv.core.versions import minor
from ftenv.database.database import Database
from ftenv.database.reproductions import Reproduction
from ftenv.database.rules import Rule
from ftenv.judge.evaluator.rules import rule_finding
from ftenv.judge.evaluator.subject import Subject
from ftenv.maintain.reproduce.judgement import Judgement
from ftenv.maintain.reproduce.messages import exceptions_in, first_error, shorten

_METADATA_BLOCK = re.compile(r"^# /// script\r?\n((?:#.*\n)+?)# ///\r?$", re.MULTILINE)
_COMMENT_MARK = re.compile(r"^# ?", re.MULTILINE)


class _Sides(Record, frozen=True, rename="kebab"):
    """The table `[tool.ftenv]`."""

    bad: tuple[str, ...]
    good: tuple[str, ...]
    date: datetime.date | None = None
    """What is not pinned is taken as of this day."""
    ranks: Annotated[int, Meta(ge=0, le=8)] = 0
    fails_with: str | None = None
    """A regular expression, where the rule has no signatures."""


class _Tools(Record, frozen=True):
    ftenv: _Sides


class _Metadata(Record, frozen=True, rename="kebab"):
    requires_python: Annotated[str, Meta(pattern=r"\A==3\.[0-9]+\.\*\Z")]
    tool: _Tools
    dependencies: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Script:
    source: str
    dependencies: tuple[str, ...]
    sides: _Sides
    requires_python: str
    expected_errors: list[re.Pattern[str]]
    """The bad side must raise an exception that matches one of these."""

    @property
    def python(self) -> str:
        return minor(self.requires_python.removeprefix("=="))


def script_of(rule: Rule, database: Database) -> Path:
    """Return where the rule's reproduction is, if it has one."""
    return database.folders.file(f"rules/{rule.id}.py")


def lint_reproductions(database: Database) -> Iterator[str]:
    """Yield a problem for each reproduction whose metadata is wrong."""
    for rule in database.rules:
        path = script_of(rule, database)
        if not path.exists():
            continue
        try:
            _read_script(path, rule)
        except InputError as error:
            yield str(error)


def verify_rule(rule: Rule, database: Database, reporter: Reporter) -> Reproduction:
    """Run the rule's script on both sides. The rule holds if only the bad side fails, and in the expected way."""
    script = _read_script(script_of(rule, database), rule)
    judgement = _judge(rule, script, database, reporter)
    sides = script.sides
    device = f"cpu-gloo x{sides.ranks}" if sides.ranks else "cpu"
    return Reproduction(
        id=rule.id,
        date=datetime.date.today(),
        outcome=judgement.outcome,
        bad=sides.bad,
        good=sides.good,
        where=f"{device}, Python {script.python}",
        seen=shorten(judgement.seen),
    )


def _judge(rule: Rule, script: _Script, database: Database, reporter: Reporter) -> Judgement:
    bad = _run_side("bad", rule, script, database, reporter)
    if isinstance(bad, Judgement):
        return bad
    if bad.passed:
        return Judgement("refuted", "the bad side passes")
    error = _expected_error(bad, script)
    if not error:
        return Judgement("untested", f"the bad side fails in another way: {first_error(bad)}")

    good = _run_side("good", rule, script, database, reporter)
    if isinstance(good, Judgement):
        return good
    if not good.passed:
        return Judgement("untested", f"the good side fails: {first_error(good)}")
    return Judgement("held", error)


def _run_side(
    side: Literal["bad", "good"], rule: Rule, script: _Script, database: Database, reporter: Reporter
) -> TrialOutcome | Judgement:
    """Return how the script ended on one side, or the reason why that side cannot be tested."""
    pins = script.sides.bad if side == "bad" else script.sides.good
    with Trial(reporter) as trial:
        try:
            trial.create(script.python)
            trial.install([*script.dependencies, *pins], as_of=script.sides.date)
        except UnreachableError:
            raise
        except FtenvError as error:
            return Judgement("untested", f"the {side} side cannot be installed: {error}")

        features = database.features.expand(rule.when.features)
        models = tuple(ModelFacts("the script's model", model_type) for model_type in rule.when.model_types)
        code = CodeNeeds(models=models)
        installed = Environment(trial.interpreter.packages, complete=True, features=features, code=code)
        subject = Subject(installed, Target(gpus=(), python=script.python), database)
        # The script is taken to have the rule's settings, as it is to use its features and its models.
        without_settings = replace(rule, when=replace(rule.when, settings={}))
        matches = isinstance(rule_finding(without_settings, subject), Finding)
        if side == "bad" and not matches:
            return Judgement("untested", "the rule does not match the bad side")
        if side == "good" and matches:
            return Judgement("untested", "the rule matches the good side")
        return trial.run_script(script.source, ranks=script.sides.ranks)


def _expected_error(outcome: TrialOutcome, script: _Script) -> str | None:
    for message in exceptions_in(outcome):
        if any(pattern.search(message) for pattern in script.expected_errors):
            return message
    return None


def _read_script(path: Path, rule: Rule) -> _Script:
    source = read_text(path)
    block = _METADATA_BLOCK.search(source)
    if not block:
        raise InputError(f"{path} has no `# /// script` block")
    table = parse_toml(_COMMENT_MARK.sub("", block[1]), str(path))
    metadata = validate(table, _Metadata, path)
    sides = metadata.tool.ftenv

    patterns = [sides.fails_with] if sides.fails_with else rule.signatures
    try:
        for line in (*metadata.dependencies, *sides.bad, *sides.good):
            Requirement(line)
        expected_errors = [re.compile(pattern) for pattern in patterns]
    except (InvalidRequirement, re.error) as error:
        raise InputError(f"{path}: {error}") from None
    if not expected_errors:
        raise InputError(f"{path} needs fails-with, since its rule has no signatures")
    return _Script(
        source=source,
        dependencies=metadata.dependencies,
        sides=sides,
        requires_python=metadata.requires_python,
        expected_errors=expected_errors,
    )
