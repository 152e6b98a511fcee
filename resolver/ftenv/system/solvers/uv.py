"""Running uv, and solving with it for any target."""

import datetime
import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace
from packaging.version import Version
from uv import find_uv_bin

from ftenv.core.errors import FtenvError, UnreachableError
from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.secrets.text import scrub
from ftenv.core.secrets.urls import without_login
from ftenv.core.secrets.variables import expand
from ftenv.core.solving import Problem
from ftenv.core.target import Target
from ftenv.database.packages import Packages
from ftenv.system.settings.tools import uv_settings
from ftenv.system.solvers.answers import read_answer
from ftenv.system.solvers.staging import staged
from ftenv.system.solvers.uv_failures import error_from, failed_build

_IGNORED_VARIABLES = (
    "UV_TORCH_BACKEND",  # ftenv picks the torch build; uv's own choice goes by the driver alone
    "UV_VENV_CLEAR",  # it would empty the whole folder
)
_MANYLINUX = (17, 28, *range(31, 41))  # the glibc 2.x levels that --python-platform accepts

_Listing = dict[str, dict[str, Any]]
"""The packages of a pylock, by name."""


def run_uv(
    arguments: Sequence[str],
    indexes: Indexes | None = None,
    *,
    stdin: str = "",
    echo: Callable[[str], None] | None = None,
    variables: Mapping[str, str] | None = None,
) -> str:
    """Run uv and return its standard output. With `echo`, pass on its lines as they come, and return nothing.

    `indexes` are those that head the list of requirements, some of which uv does not take from there.
    `variables` are added to uv's environment.
    """
    indexes = indexes or Indexes()
    with subprocess.Popen(
        [find_uv_bin(), "--color=never", *arguments, *indexes.trust_flags()],
        env={**_environment(indexes), **(variables or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if echo else subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            if echo and process.stdout:
                output = ""
                messages = _echo_until_error(process.stdout, echo)
            else:
                output, messages = process.communicate(stdin)
            process.wait()
        finally:
            process.terminate()
    if process.returncode:
        raise error_from(messages)
    return output


def _environment(indexes: Indexes) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in _IGNORED_VARIABLES}
    if indexes.index_url:
        # pip lets a file's --index-url win over its settings. uv passes it over if they name a default index.
        variables["UV_DEFAULT_INDEX"] = uv_settings().with_credentials(expand(indexes.index_url))
        variables.pop("UV_INDEX_URL", None)
    return variables


def _echo_until_error(lines: Iterable[str], echo: Callable[[str], None]) -> str:
    """Echo the lines above uv's first error, and return the rest."""
    messages = ""
    for line in lines:
        if messages or line.startswith("error"):
            messages += line
        else:
            echo(scrub(line.rstrip()))
    return messages


def files_of(package: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the wheels and the sdist of a pylock's package."""
    files = list(package.get("wheels", []))
    if package.get("sdist"):
        files.append(package["sdist"])
    return files


def hash_of(file: dict[str, Any]) -> str:
    """Return the hash of a pylock's file, as a requirements file spells it."""
    if "sha256" not in file.get("hashes", {}):
        raise FtenvError(f"no SHA-256 is known for {file.get('url') or file.get('path')}, so it cannot be locked")
    return f"sha256:{file['hashes']['sha256']}"


@dataclass(frozen=True)
class Uv:
    """Solves for one target, and answers questions about the index. It remembers what it has learned."""

    target: Target
    indexes: Indexes
    packages: Packages
    offline: bool = False
    _unreadable_sdists: set[Pin] = field(default_factory=set, compare=False)
    _project_names: dict[str | None, str] = field(default_factory=dict, compare=False)
    _answers: dict[Problem, tuple[Pin, ...]] = field(default_factory=dict, compare=False)
    _listings: dict[object, _Listing] = field(default_factory=dict, compare=False)

    @property
    def compile(self) -> list[str]:
        """The start of a `uv pip compile` command for the target."""
        glibc = self.target.glibc or Version("2.28")
        levels = [level for level in _MANYLINUX if level <= glibc.minor]
        level = max(levels, default=_MANYLINUX[0])
        command = ["pip", "compile", "--python", sys.executable]
        command.append(f"--python-platform={self.target.arch}-manylinux_2_{level}")
        command.append(f"--python-version={self.target.python}")
        if self.offline:
            command.append("--offline")
        return command

    def solve(self, problem: Problem) -> tuple[Pin, ...]:
        pins = self._solve_from_cache(problem) or self._resolve(problem)
        self._answers[problem] = pins
        return pins

    def hashed(self, pins: Sequence[Pin], problem: Problem) -> tuple[Pin, ...]:
        """Return another solver's answer to `problem`, with the hashes that the index lists."""
        exactly_these = Problem(
            requirements=tuple(pin.requirement for pin in pins if pin not in problem.provided),
            preferred=problem.preferred,
            find_links=problem.find_links,
            provided=problem.provided,
        )
        # The solvers may call a local project differently, so it is also looked up by its URL.
        via_by_name = {pin.name: pin.via for pin in pins}
        via_by_url = {pin.url: pin.via for pin in pins if pin.url}
        hashed = []
        for pin in self._resolve(exactly_these, "--no-deps"):
            via = via_by_name.get(pin.name) or via_by_url.get(pin.url or "", ())
            hashed.append(replace(pin, via=via))
        return tuple(hashed)

    def newest_wheel(self, requirement: str) -> Version | None:
        """Return the newest release that meets `requirement` and has a wheel for the target."""
        versions = self._newest([requirement], "--no-build")
        return next(iter(versions.values()), None)

    def newest_before(self, days: Mapping[str, datetime.date]) -> dict[str, Version]:
        """Return each package's newest release before its day.

        The result is empty if any of them had no release by then, or the index does not give upload times.
        """
        flags = [f"--exclude-newer-package={name}={day}T00:00:00Z" for name, day in days.items()]
        return self._newest(list(days), *flags)

    def uploaded(self, pins: Sequence[Pin], find_links: tuple[str, ...]) -> dict[str, datetime.date]:
        """Return the day of each release, where the index says."""
        days = {}
        for name, package in self._listing(pins, find_links).items():
            times = [file["upload-time"] for file in files_of(package) if "upload-time" in file]
            if times:
                days[name] = min(times).date()
        return days

    def without_wheels(self, pins: Sequence[Pin], find_links: tuple[str, ...]) -> set[str]:
        """Return those of the index's packages that must be built for the target."""
        listing = self._listing(pins, find_links)
        with_wheels = {name for name, package in listing.items() if package.get("wheels")}
        return {pin.name for pin in pins if not pin.url} - with_wheels

    def pylock(self, pins: Sequence[Pin], find_links: tuple[str, ...], *flags: str) -> dict[str, Any]:
        """Return a PEP 751 document with the target's files for exactly these pins."""
        indexes = self.indexes | Indexes(find_links=find_links)
        lines = [*indexes.lines(), *(pin.requirement for pin in pins)]
        command = [*self.compile, *flags, "--no-deps", "--no-header", "--format=pylock.toml", "-"]
        output = run_uv(command, indexes, stdin="\n".join(lines))
        return tomllib.loads(without_login(output))

    def pytorch_index(self) -> str:
        """Return the address of PyTorch's index, without a variant. uv knows it, and says it when it uses it."""
        command = [*self.compile, "--torch-backend=cpu", "--no-deps", "--no-header", "--emit-index-annotation", "-"]
        answer = run_uv(command, stdin="torch")
        return str(re.findall(r"# from (\S+)/cpu", answer)[0])

    def _solve_from_cache(self, problem: Problem) -> tuple[Pin, ...] | None:
        """Return an earlier answer plus some preferred releases, from uv's cache, so that no page is asked for twice.

        Offline, uv passes over the releases that it has not cached, so any other answer is discarded.
        """
        earlier_answers = [pins for solved, pins in self._answers.items() if problem.extends(solved)]
        if not earlier_answers or self.offline:
            return None
        try:
            pins = self._resolve(problem, "--offline")
        except FtenvError:
            return None
        before = {pin.requirement for pin in earlier_answers[-1]}
        after = {pin.requirement for pin in pins}
        preferred = {pin.requirement for pin in problem.preferred}
        if before <= after <= before | preferred:
            return pins
        return None

    def _resolve(self, problem: Problem, *flags: str) -> tuple[Pin, ...]:
        with staged(problem, self.indexes, self.packages, self._unreadable_sdists) as stage:
            try:
                run_uv([*self.compile, *stage.arguments, "--generate-hashes", *flags], self.indexes)
            except FtenvError as error:
                if not self._learn_unreadable_sdist(error):
                    raise
                return self._resolve(problem, *flags)
            pins = self._with_project_names(read_answer(stage.answer, problem.provided))
        if self.indexes.find_links or problem.find_links:
            return self._with_hashes_of_links(pins, problem)
        return pins

    def _learn_unreadable_sdist(self, error: FtenvError) -> bool:
        """Note the sdist that `error` is about, if a stand-in can replace it. Return whether that is news."""
        replaceable = [name for name, package in self.packages.compiled.items() if package.requires]
        sdist = failed_build(error, replaceable)
        if sdist is None or sdist in self._unreadable_sdists:
            return False
        self._unreadable_sdists.add(sdist)
        return True

    def _with_project_names(self, pins: Sequence[Pin]) -> tuple[Pin, ...]:
        """Name the editable pins. uv prints such a folder without its project's name, but gives that in a pylock."""
        named = []
        for pin in pins:
            if pin.editable:
                if pin.url not in self._project_names:
                    self._project_names[pin.url] = self.pylock([pin], ())["packages"][0]["name"]
                pin = replace(pin, name=self._project_names[pin.url])
            named.append(pin)
        return tuple(sorted(named, key=lambda pin: pin.name))

    def _with_hashes_of_links(self, pins: Sequence[Pin], problem: Problem) -> tuple[Pin, ...]:
        """Add the hashes of --find-links files. uv leaves them out of a requirements file, but not out of a pylock."""
        listing = self._listing([pin for pin in pins if pin not in problem.provided], problem.find_links)
        hashed = []
        for pin in pins:
            listed_hashes = {hash_of(file) for file in files_of(listing.get(pin.name, {}))}
            hashed.append(replace(pin, hashes=tuple(sorted(listed_hashes.union(pin.hashes)))))
        return tuple(hashed)

    def _newest(self, requirements: Sequence[str], *flags: str) -> dict[str, Version]:
        if not requirements:
            return {}
        with staged(Problem(tuple(requirements)), self.indexes, self.packages) as stage:
            try:
                run_uv([*self.compile, *stage.arguments, "--no-deps", *flags], self.indexes)
            except UnreachableError:
                raise
            except FtenvError:
                return {}
            return {pin.name: pin.version for pin in read_answer(stage.answer) if pin.version}

    def _listing(self, pins: Sequence[Pin], find_links: tuple[str, ...]) -> _Listing:
        """Return the target's files for pins that uv has just solved, so that its cache usually has them all."""
        from_index = [Pin(pin.name, pin.version) for pin in pins if not pin.url]
        releases = tuple(pin for pin in from_index if pin not in self._unreadable_sdists)
        if not releases:
            return {}
        key = (releases, find_links)
        if key not in self._listings:
            cache_only = [] if self.offline else ["--offline"]  # uv refuses the flag twice
            try:
                document = self.pylock(releases, find_links, *cache_only)
            except FtenvError:
                document = self.pylock(releases, find_links)
            self._listings[key] = {package["name"]: package for package in document["packages"]}
        return self._listings[key]
