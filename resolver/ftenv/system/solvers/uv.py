"""uv: solving for any target, and the failures that all of its commands share."""

import datetime
import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace
from packaging.version import Version
from uv import find_uv_bin

from ftenv.core.errors import FtenvError, InputError, UnreachableError
from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.secrets.text import scrub
from ftenv.core.secrets.urls import without_login
from ftenv.core.secrets.variables import expand
from ftenv.core.solving import ConflictError, Problem
from ftenv.core.target import Target
from ftenv.database.packages import Packages
from ftenv.system.settings.tools import uv_settings
from ftenv.system.solvers.staging import read_answer, staged

_OVERRULED = (
    "UV_TORCH_BACKEND",  # ftenv picks the torch build; uv's own choice goes by the driver alone
    "UV_VENV_CLEAR",  # it would empty the whole folder
)
_MANYLINUX = (17, 28, *range(31, 41))  # the glibc 2.x levels that --python-platform accepts
_UNREACHABLE = re.compile(
    r"Failed to (fetch|read `--find-links` URL)|Request failed after|error sending request|network was disabled"
    r"|could not be queried|\b40[13] (Unauthorized|Forbidden)|Git operation failed|HTTP status (client|server) error"
    r"|error reading a body from connection"
)
_UNREADABLE = re.compile(r"Failed to build `(flash-attn)==([\w.]+)`")
_TRACEBACK = re.compile(r"^( *)Traceback \(most recent call last\):\n(\1 .*\n)+", re.MULTILINE)  # of a setup.py


def run_uv(
    arguments: Sequence[str],
    indexes: Indexes | None = None,
    *,
    stdin: str = "",
    echo: Callable[[str], None] | None = None,
    setting: Mapping[str, str] | None = None,
) -> str:
    """uv's standard output, or, with `echo`, its messages line by line as they come.

    `indexes` are those that head the list of requirements, some of which uv does not take from there.
    """
    indexes = indexes or Indexes()
    variables = {**_variables(indexes), **(setting or {})}
    command = [find_uv_bin(), "--color=never", *arguments, *indexes.trust_flags()]
    pipe, errors = subprocess.PIPE, subprocess.STDOUT if echo else subprocess.PIPE
    with subprocess.Popen(
        command, env=variables, stdin=pipe, stdout=pipe, stderr=errors, encoding="utf-8", errors="replace"
    ) as process:
        try:
            if echo and process.stdout:
                output, messages = "", ""
                for line in process.stdout:
                    if messages or line.startswith("error"):
                        messages += line
                    else:
                        echo(scrub(line.rstrip()))
            else:
                output, messages = process.communicate(stdin)
            process.wait()
        finally:
            process.terminate()
    if process.returncode:
        raise _failure(messages)
    return output


def _variables(indexes: Indexes) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in _OVERRULED}
    if indexes.index_url:
        # pip lets a file's --index-url win over its settings. uv passes it over if they name a default index.
        variables["UV_DEFAULT_INDEX"] = uv_settings().with_credentials(expand(indexes.index_url))
        variables.pop("UV_INDEX_URL", None)
    return variables


def _failure(messages: str) -> FtenvError:
    start = re.search(r"^error: ", messages, re.MULTILINE)
    text = scrub(messages[start.end() if start else 0 :].strip())
    if _UNREACHABLE.search(text) and "build backend" not in text:
        return UnreachableError(f"the package index cannot be reached. uv says: {text}")
    if text.startswith("No solution found"):
        return ConflictError(re.sub(r"\n +", " ", re.sub(r"\A.*\n\s*cause: ", "", text)))
    if re.match(r"Failed to parse|Couldn't parse|invalid value|Requirements contain conflicting URLs", text):
        return InputError(f"uv says: {text}")
    return FtenvError(f"uv failed: {_TRACEBACK.sub('', text)}")


def files_of(package: dict[str, Any]) -> list[dict[str, Any]]:
    """The wheels and the sdist of a pylock's package."""
    return [*package.get("wheels", []), *filter(None, [package.get("sdist")])]


def hash_of(file: dict[str, Any]) -> str:
    if "sha256" not in file.get("hashes", {}):
        raise FtenvError(f"no SHA-256 is known for {file.get('url') or file.get('path')}, so it cannot be locked")
    return f"sha256:{file['hashes']['sha256']}"


@dataclass(frozen=True)
class Uv:
    target: Target
    indexes: Indexes
    packages: Packages
    offline: bool = False
    _unreadable: set[Pin] = field(default_factory=set, compare=False)
    _names: dict[str | None, str] = field(default_factory=dict, compare=False)
    _answers: dict[Problem, tuple[Pin, ...]] = field(default_factory=dict, compare=False)
    _listings: dict[object, dict[str, dict[str, Any]]] = field(default_factory=dict, compare=False)

    @property
    def compile(self) -> list[str]:
        """The start of a `uv pip compile` command for the target."""
        glibc = self.target.glibc or Version("2.28")
        level = max((level for level in _MANYLINUX if level <= glibc.minor), default=_MANYLINUX[0])
        return [
            *("pip", "compile", "--python", sys.executable),
            f"--python-platform={self.target.arch}-manylinux_2_{level}",
            f"--python-version={self.target.python}",
            *["--offline"] * self.offline,
        ]

    def solve(self, problem: Problem) -> tuple[Pin, ...]:
        self._answers[problem] = self._grown(problem) or self._compiled(problem)
        return self._answers[problem]

    def _grown(self, problem: Problem) -> tuple[Pin, ...] | None:
        """An earlier answer plus some preferred releases, from uv's cache, so that no page is asked for twice.

        Offline, uv passes over the releases that it has not cached, so any other answer is discarded.
        """
        earlier = next((pins for solved, pins in reversed(self._answers.items()) if problem.extends(solved)), None)
        if earlier is None or self.offline:
            return None
        try:
            pins = self._compiled(problem, "--offline")
        except FtenvError:
            return None
        before, after, preferred = ({pin.requirement for pin in each} for each in (earlier, pins, problem.preferred))
        return pins if before <= after <= before | preferred else None

    def hashed(self, pins: Sequence[Pin], problem: Problem) -> tuple[Pin, ...]:
        """Another solver's answer to `problem`, with the hashes that the index lists."""
        lines = tuple(pin.requirement for pin in pins if pin not in problem.provided)
        found = self._compiled(Problem(lines, (), problem.preferred, problem.find_links, problem.provided), "--no-deps")
        via = {key: pin.via for pin in pins for key in (pin.name, pin.url) if key}
        return tuple(replace(pin, via=via.get(pin.name) or via.get(pin.url or "", ())) for pin in found)

    def newest_wheel(self, requirement: str) -> Version | None:
        return next(iter(self._newest([requirement], "--no-build").values()), None)

    def newest_before(self, days: Mapping[str, datetime.date]) -> dict[str, Version]:
        """Empty if any of the packages had no release by its day, or the index does not give upload times."""
        return self._newest(list(days), *(f"--exclude-newer-package={n}={day}T00:00:00Z" for n, day in days.items()))

    def _newest(self, requirements: Sequence[str], *flags: str) -> dict[str, Version]:
        if not requirements:
            return {}
        with staged(Problem(tuple(requirements)), self.indexes) as (arguments, answer):
            try:
                run_uv([*self.compile, *arguments, "--no-deps", *flags], self.indexes)
            except UnreachableError:
                raise
            except FtenvError:
                return {}
            return {pin.name: pin.version for pin in read_answer(answer) if pin.version}

    def uploaded(self, pins: Sequence[Pin], find_links: tuple[str, ...]) -> dict[str, datetime.date]:
        """The day of each release, where the index says."""
        listed = self._listed(pins, find_links)
        times = {
            name: [each["upload-time"] for each in files_of(p) if "upload-time" in each] for name, p in listed.items()
        }
        return {name: min(known).date() for name, known in times.items() if known}

    def without_wheels(self, pins: Sequence[Pin], find_links: tuple[str, ...]) -> set[str]:
        """Those of the index's packages that must be built for the target."""
        listed = self._listed(pins, find_links)
        return {pin.name for pin in pins if not pin.url and not listed.get(pin.name, {}).get("wheels")}

    def _compiled(self, problem: Problem, *flags: str) -> tuple[Pin, ...]:
        with staged(problem, self.indexes, self._unreadable) as (arguments, answer):
            try:
                run_uv([*self.compile, *arguments, "--generate-hashes", *flags], self.indexes)
            except FtenvError as error:
                failed = _UNREADABLE.search(str(error))
                if not failed or (sdist := Pin(failed[1], Version(failed[2]))) in self._unreadable:
                    raise
                self._unreadable.add(sdist)
                return self._compiled(problem, *flags)
            pins = self._named(read_answer(answer, problem.provided))
        if not (self.indexes.find_links or problem.find_links):
            return pins
        # uv leaves the hashes of --find-links files out of a requirements file, but not out of a pylock.
        listed = self._listed([pin for pin in pins if pin not in problem.provided], problem.find_links)
        hashes = {name: {hash_of(file) for file in files_of(package)} for name, package in listed.items()}
        return tuple(replace(pin, hashes=tuple(sorted({*pin.hashes, *hashes.get(pin.name, ())}))) for pin in pins)

    def _named(self, pins: Sequence[Pin]) -> tuple[Pin, ...]:
        """uv prints an editable folder without its project's name, but gives that in a pylock."""
        for pin in pins:
            if pin.editable and pin.url not in self._names:
                self._names[pin.url] = self.pylock([pin], ())["packages"][0]["name"]
        named = (replace(pin, name=self._names[pin.url]) if pin.editable else pin for pin in pins)
        return tuple(sorted(named, key=lambda pin: pin.name))

    def _listed(self, pins: Sequence[Pin], find_links: tuple[str, ...]) -> dict[str, dict[str, Any]]:
        """The target's files for pins that uv has just solved, so that its cache usually has them all."""
        plain = tuple(
            each for pin in pins if not pin.url and (each := Pin(pin.name, pin.version)) not in self._unreadable
        )
        if plain and (plain, find_links) not in self._listings:
            try:
                document = self.pylock(plain, find_links, *["--offline"] * (not self.offline))
            except FtenvError:
                document = self.pylock(plain, find_links)
            self._listings[plain, find_links] = {package["name"]: package for package in document["packages"]}
        return self._listings.get((plain, find_links), {})

    def pylock(self, pins: Sequence[Pin], find_links: tuple[str, ...], *flags: str) -> dict[str, Any]:
        """A PEP 751 document with the target's files for exactly these pins."""
        indexes = self.indexes | Indexes(find_links=find_links)
        listing = "\n".join([*indexes.lines(), *(pin.requirement for pin in pins)])
        flags += ("--no-deps", "--no-header", "--format=pylock.toml")
        return tomllib.loads(without_login(run_uv([*self.compile, *flags, "-"], indexes, stdin=listing)))

    def pytorch_index(self) -> str:
        """The address of PyTorch's index, without a variant. uv knows it, and says it when it uses it."""
        flags = ["--torch-backend=cpu", "--no-deps", "--no-header", "--emit-index-annotation"]
        answer = run_uv([*self.compile, *flags, "-"], stdin="torch")
        return str(re.findall(r"# from (\S+)/cpu", answer)[0])
