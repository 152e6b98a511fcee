"""Solving with uv for any target, and asking it about the index."""

import datetime
import os
import re
import sys
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from packaging.utils import canonicalize_name
from packaging.version import Version

from ftenv.core.errors import FtenvError, UnreachableError
from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.secrets.urls import without_login
from ftenv.core.solving import ConflictError, Problem, UnbuildableError
from ftenv.core.target import Target
from ftenv.core.urls import local_path, location
from ftenv.database.packages import Packages
from ftenv.readers.sdist import Sdist
from ftenv.system.settings.tools import uv_has_limits, uv_settings
from ftenv.system.solvers.answers import read_answer
from ftenv.system.solvers.extensions import TorchSdists
from ftenv.system.solvers.sdists import sdist_of
from ftenv.system.solvers.staging import staged
from ftenv.system.solvers.uv_failures import solving_error_from
from ftenv.system.solvers.uv_log import LOG_VARIABLES, Requirements, ResolverLog
from ftenv.system.solvers.uv_process import run_unchecked, run_uv

_MANYLINUX = (17, 28, *range(31, 41))  # the glibc 2.x levels that --python-platform accepts
_PYTORCH_INDEX = re.compile(r"/(cpu|cu\d+)/?$")
_PROJECT_NAME = re.compile(r"[\w.-]*")

_Listing = dict[str, dict[str, Any]]
"""The packages of a pylock, by name."""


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
class _Answer:
    pins: tuple[Pin, ...]
    log: ResolverLog


@dataclass(frozen=True)
class Uv:
    """Solves for one target, and answers questions about the index. It remembers what it has learned."""

    target: Target
    indexes: Indexes
    packages: Packages
    offline: bool = False
    as_of: datetime.date | None = None
    """Every question is asked as at the end of this day, in UTC."""
    _project_names: dict[str | None, str] = field(default_factory=dict, compare=False)
    _answers: dict[Problem, _Answer] = field(default_factory=dict, compare=False)
    _fetched: set[tuple[str, tuple[str, ...]]] = field(default_factory=set, compare=False)
    """The packages whose pages this process has fetched, each with the links that it read beside them."""
    _listings: dict[tuple[Pin, tuple[str, ...]], dict[str, Any]] = field(default_factory=dict, compare=False)

    @cached_property
    def extensions(self) -> TorchSdists:
        return TorchSdists(self.packages, self.target)

    @property
    def all_indexes(self) -> Indexes:
        """The indexes that uv is told of, together with those that it reads from its own settings."""
        from_environment = Indexes(cert=os.environ.get("SSL_CERT_FILE"))
        from_settings = uv_settings()
        told = self.indexes.mapped(from_settings.with_credentials)
        return from_environment | from_settings | told

    @property
    def cutoff(self) -> str | None:
        """The moment from which uploads are passed over."""
        if self.as_of is None:
            return None
        return f"{self.as_of}T23:59:59.999Z"

    @property
    def compile(self) -> list[str]:
        """The start of a `uv pip compile` command for the target and the day."""
        command = self._compile_for_target()
        if self.cutoff:
            command.append(f"--exclude-newer={self.cutoff}")
            if self._names_a_pytorch_index():
                command += [f"--exclude-newer-package={name}=false" for name in ("torch", *self.packages.companions)]
        return command

    def _names_a_pytorch_index(self) -> bool:
        """Return whether an index is laid out as PyTorch's, which may give no upload times."""
        urls = (self.indexes.index_url or "", *self.indexes.extra_index_urls)
        return any(_PYTORCH_INDEX.search(url) for url in urls)

    def _compile_for_target(self) -> list[str]:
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
        if problem not in self._answers:
            self._answers[problem] = self._solve_from_cache(problem) or self._solve_from_index(problem)
        return self._with_true_hashes(self._answers[problem].pins, problem)

    def requirements(self, pins: Sequence[Pin], problem: Problem) -> Requirements:
        """Return the name and the specifier text of each requirement that each pin has in this answer to `problem`."""
        answer = self._answers.get(problem)
        if answer is None or _releases(answer.pins) != _releases(pins):
            answer = self._solve_again(pins, problem)
        if answer is None:
            return {pin.name: () for pin in pins}
        return answer.log.requirements(pins)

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
        answer = self._resolve_once(exactly_these, "--no-deps")
        for pin in self._with_true_hashes(answer.pins, exactly_these):
            via = via_by_name.get(pin.name) or via_by_url.get(pin.url or "", ())
            hashed.append(replace(pin, via=via))
        return tuple(hashed)

    def newest(self, requirement: str, find_links: tuple[str, ...]) -> Version | None:
        """Return the newest release that meets `requirement`. uv reads only the index's page, and builds nothing."""
        name = _name_in(requirement)
        page_is_fresh = (name, find_links) in self._fetched and not self.offline
        problem = Problem((requirement,), find_links=find_links)
        try:
            if page_is_fresh:
                with suppress(UnreachableError):  # an index may forbid caching
                    return self._versions(problem, "--offline").get(name)
            return self._versions(problem).get(name)
        except ConflictError:
            return None

    def oldest(self, requirement: str) -> Version | None:
        """Return the oldest release that meets `requirement`."""
        versions = self._newest([requirement], "--resolution=lowest")
        return next(iter(versions.values()), None)

    def newest_of(self, names: Sequence[str]) -> dict[str, Version]:
        """Return the newest release of each of some packages whose pages uv has just read."""
        if not self.offline:
            with suppress(UnreachableError):  # an index may forbid caching
                return self._newest(names, "--offline")
        return self._newest(names)

    def newest_wheel(self, requirement: str) -> Version | None:
        """Return the newest release that meets `requirement` and has a wheel for the target."""
        versions = self._newest([requirement], "--no-build")
        return next(iter(versions.values()), None)

    def newest_before(self, days: Mapping[str, datetime.date]) -> dict[str, Version]:
        """Return each package's newest release before its day.

        The result is empty if any of them had no release by then, or the index does not give upload times.
        """
        flags = []
        for name, day in days.items():
            moment = f"{day}T00:00:00Z"
            flags.append(f"--exclude-newer-package={name}={min(moment, self.cutoff or moment)}")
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
        selected: dict[tuple[str, str], str] = {}
        for problem, answer in self._answers.items():
            if problem.find_links == find_links:
                selected |= answer.log.selected

        unbuilt = self._selected_as_sdists(pins, selected)
        unknown = [pin for pin in pins if not pin.url and (pin.name, str(pin.version)) not in selected]
        listing = self._listing(unknown, find_links)
        return unbuilt | {pin.name for pin in unknown if not listing.get(pin.name, {}).get("wheels")}

    def pylock(self, pins: Sequence[Pin], find_links: tuple[str, ...], *flags: str) -> dict[str, Any]:
        """Return a PEP 751 document with the target's files for exactly these pins."""
        indexes = self.indexes | Indexes(find_links=find_links)
        lines = [*indexes.lines(), *(pin.requirement for pin in pins)]
        command = [*self.compile, *flags, "--no-deps", "--no-header", "--format=pylock.toml", "-"]
        output = run_uv(command, indexes, stdin="\n".join(lines))
        return tomllib.loads(without_login(output))

    def sdist(self, pin: Pin, find_links: tuple[str, ...]) -> Sdist | None:
        """Return what the release's sdist says of itself, or None if that cannot be had."""

        def locate() -> tuple[str, str] | None:
            file = self._listing([pin], find_links)[pin.name].get("sdist")
            if file is None:
                return None
            return location(file.get("url") or file["path"], Path()), hash_of(file)

        return sdist_of(pin, locate, self.all_indexes, offline=self.offline)

    def pytorch_index(self) -> str:
        """Return the address of PyTorch's index, without a variant. uv knows it, and says it when it uses it."""
        flags = ["--torch-backend=cpu", "--no-deps", "--no-header", "--emit-index-annotation", "-"]
        answer = run_uv([*self._compile_for_target(), *flags], stdin="torch")
        return str(re.findall(r"# from (\S+)/cpu", answer)[0])

    def _solve_from_index(self, problem: Problem) -> _Answer:
        answer = self._resolve(problem)
        self._fetched.update((name, problem.find_links) for name, _ in answer.log.selected)
        return answer

    def _solve_from_cache(self, problem: Problem) -> _Answer | None:
        """Return an answer from uv's cache, so that no page is asked for twice, if the index would give the same.

        Offline, uv passes over the releases that it has not cached. So each release that it passed over must have
        been passed over before, and each pin must be preferred, be in an earlier answer, or be on a fresh page.
        """
        if not self._answers or self.offline:
            return None
        try:
            answer = self._resolve(problem, "--offline")
        except FtenvError:
            return None
        expected = _releases(problem.preferred) | _releases(problem.provided)
        passed_over: set[tuple[str, str]] = set()
        for earlier in self._answers.values():
            expected |= _releases(earlier.pins)
            passed_over |= earlier.log.passed_over(earlier.pins)
        unsure = [pin for pin in answer.pins if (pin.name, problem.find_links) not in self._fetched]
        if _releases(unsure) <= expected and answer.log.passed_over(answer.pins) <= passed_over:
            return answer
        return None

    def _solve_again(self, pins: Sequence[Pin], problem: Problem) -> _Answer | None:
        """Return uv's own way to another solver's answer, or None if it finds none."""
        releases = tuple(pin for pin in pins if not pin.url and pin not in problem.provided)
        exactly_these = Problem(
            requirements=problem.requirements,
            constraints=(*problem.constraints, *(pin.requirement for pin in releases)),
            find_links=problem.find_links,
            provided=problem.provided,
        )
        if not self.offline:
            with suppress(FtenvError):
                return self._resolve(exactly_these, "--offline")
        try:
            return self._resolve(exactly_these)
        except (ConflictError, UnbuildableError):
            return None

    def _resolve(self, problem: Problem, *flags: str) -> _Answer:
        """Return uv's answer, once each sdist in it that needs torch has its build tools there too."""
        read = partial(self.sdist, find_links=problem.find_links)
        while True:
            try:
                answer = self._resolve_once(problem, *flags)
            except UnbuildableError as error:
                if not self.extensions.learn_from_failure(error, read):
                    raise
                continue
            unbuilt = self._selected_as_sdists(answer.pins, answer.log.selected)
            if not self.extensions.learn_from_answer(answer.pins, unbuilt, read):
                return _Answer(self.extensions.marked(answer.pins, unbuilt), answer.log)

    def _selected_as_sdists(self, pins: Sequence[Pin], selected: Mapping[tuple[str, str], str]) -> set[str]:
        names = set()
        for pin in pins:
            file = selected.get((pin.name, str(pin.version)), ".whl")
            has_stand_in = Pin(pin.name, pin.version) in self.extensions.stand_ins
            if not pin.url and (has_stand_in or not file.endswith(".whl")):
                names.add(pin.name)
        return names

    def _resolve_once(self, problem: Problem, *flags: str) -> _Answer:
        # Isolated, an extension's build may download a torch of its own. This way it fails at once.
        from_urls = {_name_in(line) for line in problem.requirements if "://" in line}
        extensions = self.packages.compiled_on_install.keys() - from_urls
        unisolated = [f"--no-build-isolation-package={name}" for name in sorted(extensions)]
        with staged(problem, self.indexes, self.packages, self.extensions.stand_ins) as stage:
            log = self._run_resolver(*stage.arguments, "--generate-hashes", *unisolated, *flags)
            pins = self._with_project_names(read_answer(stage.answer, problem.provided))
        has_other_constraints = bool(problem.constraints) and uv_has_limits()
        return _Answer(pins, ResolverLog(log, problem.constraints, has_other_constraints))

    def _run_resolver(self, *arguments: str) -> str:
        """Run `uv pip compile`, and return its log."""
        done = run_unchecked([*self.compile, *arguments], self.indexes, "", None, LOG_VARIABLES)
        if done.returncode:
            raise solving_error_from(done.stderr)
        return done.stderr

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

    def _with_true_hashes(self, pins: Sequence[Pin], problem: Problem) -> tuple[Pin, ...]:
        """Put each sdist's hash in place of its stand-in's, and add the hashes of --find-links files.

        uv can leave those out of a requirements file, but not out of a pylock.
        """
        links = (*self.indexes.find_links, *problem.find_links)
        locked = [pin for pin in pins if not pin.url and pin not in problem.provided]
        stood_in = {pin.name for pin in locked if Pin(pin.name, pin.version) in self.extensions.stand_ins}
        in_doubt = stood_in | _linked_packages(links, {pin.name for pin in locked})
        if links:
            in_doubt |= {pin.name for pin in locked if not pin.hashes}
        listing = self._listing([pin for pin in locked if pin.name in in_doubt], problem.find_links)

        hashed = []
        for pin in pins:
            hashes = {hash_of(file) for file in files_of(listing.get(pin.name, {}))}
            if pin.name not in stood_in:
                hashes.update(pin.hashes)
            hashed.append(replace(pin, hashes=tuple(sorted(hashes))))
        return tuple(hashed)

    def _newest(self, requirements: Sequence[str], *flags: str) -> dict[str, Version]:
        if not requirements:
            return {}
        try:
            return self._versions(Problem(tuple(requirements)), *flags)
        except UnreachableError:
            raise
        except FtenvError:
            return {}

    def _versions(self, problem: Problem, *flags: str) -> dict[str, Version]:
        """Return the newest release for each requirement, whatever that needs itself."""
        with staged(problem, self.indexes, self.packages) as stage:
            self._run_resolver(*stage.arguments, "--no-deps", *flags)
            return {pin.name: pin.version for pin in read_answer(stage.answer) if pin.version}

    def _listing(self, pins: Sequence[Pin], find_links: tuple[str, ...]) -> _Listing:
        """Return the target's files for pins that uv has just solved, so that its cache usually has them all."""
        releases = [Pin(pin.name, pin.version) for pin in pins if not pin.url]
        missing = [pin for pin in releases if (pin, find_links) not in self._listings]
        if missing:
            cache_only = [] if self.offline else ["--offline"]  # uv refuses the flag twice
            try:
                document = self.pylock(missing, find_links, *cache_only)
            except FtenvError:
                document = self.pylock(missing, find_links)
            packages = {package["name"]: package for package in document["packages"]}
            for pin in missing:
                self._listings[pin, find_links] = packages.get(pin.name, {})
        return {pin.name: self._listings[pin, find_links] for pin in releases}


def _name_in(requirement: str) -> str:
    return canonicalize_name(_PROJECT_NAME.findall(requirement)[0])


def _releases(pins: Iterable[Pin]) -> set[str]:
    return {pin.requirement for pin in pins}


def _linked_packages(links: Iterable[str], names: set[str]) -> set[str]:
    """Return those of the packages of which the --find-links may have a file."""
    linked: set[str] = set()
    for link in links:
        last_part = link.rstrip("/").rpartition("/")[2]
        if link.startswith("file:") and local_path(link).is_dir():
            for file in local_path(link).iterdir():
                linked.add(canonicalize_name(re.split(r"-\d", file.name)[0]))
        elif last_part in names:  # one project's page on an index
            linked.add(last_part)
        else:
            return names
    return linked
