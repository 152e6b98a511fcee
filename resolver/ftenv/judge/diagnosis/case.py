"""The log, and everything that is known about where it came from."""

import datetime
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding
from ftenv.core.installed_code import InstalledCode
from ftenv.core.target import Target
from ftenv.core.versions import release_of
from ftenv.database.database import Database
from ftenv.database.patterns import literals, search_signature
from ftenv.judge.code.installed import installed_findings
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.evaluator.subject import Subject
from ftenv.readers.logs.lines import Line
from ftenv.readers.logs.log import Log
from ftenv.readers.logs.tracebacks import Raised

REMOTE_CODE = "the model's own code"
_INSTALLED = re.compile(r".*(?:site|dist)-packages/(\w+)")
# What stands above a package's folder in a checkout, or in a path that was shortened.
_ABOVE_A_PACKAGE = re.compile(r"|src|.*\.\.\.\]?")
_DISTRIBUTIONS = {"google": "protobuf", "cv2": "opencv-python"}

_Search = Callable[[str, str], re.Match[str] | None]


class Hit(NamedTuple):
    """Where a pattern matches in the log."""

    match: re.Match[str]
    line: Line | None
    """None within the root failure."""


@dataclass(frozen=True)
class Case:
    log: Log
    environment: Environment
    target: Target
    inferred: Mapping[str, tuple[Version, ...]]
    """The releases that fit the frames, for the packages whose version is not stated."""
    database: Database
    installed: tuple[InstalledCode, ...] = ()
    """The source of the packages in the frames that the database lacks, if the environment is at hand."""

    @property
    def chain(self) -> tuple[Raised, ...]:
        """The exceptions of the root failure."""
        return self.log.root.chain if self.log.root else ()

    @cached_property
    def root_text(self) -> str:
        """The root failure as it was understood, then as it was printed."""
        root = self.log.root
        return f"{root.text}\n{root.passage}\n{root.unwrapped}" if root else ""

    @cached_property
    def checked(self) -> dict[str, Finding]:
        """What the evaluator says of the environment, by id."""
        report = evaluate(self.environment, self.target, self.database)
        of_sources = [finding for code in self.installed for finding in installed_findings(code, self.environment)]
        return {finding.id: finding for finding in (*report.findings, *of_sources)}

    @cached_property
    def subject(self) -> Subject:
        """The case as the evaluator sees it, with the further releases that the failed run may have had."""
        suspected = dict(self.inferred)
        for name, version in self.environment.packages.items():
            if version and version.is_prerelease:  # it may still behave as the release before
                earlier = [release for release in self.database.releases(name) if release < version]
                if earlier:
                    suspected[name] = (max(earlier),)
        return Subject(self.environment, self.target, self.database, suspected)

    def find(self, *patterns: str) -> Hit | None:
        """Return the first line that one of `patterns` matches, in the root failure if there is one there."""
        return self._find(patterns, re.search)

    def find_signature(self, *signatures: str) -> Hit | None:
        """Return what `find` does, for a match of whole words."""
        return self._find(signatures, search_signature)

    def _find(self, patterns: tuple[str, ...], search: _Search) -> Hit | None:
        match = _first_match(patterns, self.root_text, search)
        if match:
            return Hit(match, None)
        match = _first_match(patterns, self.log.text, search)
        if match:
            return Hit(match, self._lines[match.string])
        return None

    @cached_property
    def _lines(self) -> dict[str, Line]:
        return {line.text: line for line in self.log.lines}

    def versions(self, package: str) -> tuple[Version, ...]:
        """Return the releases that the package may be at. There are none if nothing is known."""
        stated = self.environment.packages.get(package)
        return (release_of(stated),) if stated else self.inferred.get(package, ())

    def released(self, package: str) -> datetime.date | None:
        """Return the latest day on which the package's version can have been released."""
        return max(self._release_dates(package), default=None)

    def _release_dates(self, package: str) -> list[datetime.date]:
        declared = self.database.declared(package) if self.versions(package) else None
        if declared is None:
            return []
        dates = [declared.releases.get(str(version)) for version in self.versions(package)]
        return [date for date in dates if date]

    @cached_property
    def date(self) -> datetime.date:
        """About when the run was: by its timestamps, else by its newest package, else as late as the database."""
        if self.log.date:
            return self.log.date
        known = self.database.mined.keys() & {*self.environment.packages, *self.inferred}
        first_days = [min(dates) for package in known if (dates := self._release_dates(package))]
        return max(first_days, default=self.database.date or datetime.date.max)

    def named(self, package: str) -> str:
        """Return the package's name with its version, as far as that is known."""
        versions = self.versions(package)
        if not versions:
            return package
        if len(versions) > 1:
            return f"{package} ({versions[0]} to {versions[-1]})"
        stated = self.environment.packages.get(package)
        return f"{package} {stated or versions[0]}"

    @cached_property
    def _owners(self) -> dict[str, str]:
        covered = {name.replace("-", "_"): name for name in self.database.covered}
        return {**covered, **_DISTRIBUTIONS, **self.database.coverage.owners()}

    def known_package(self, module: str) -> str | None:
        """Return the package that holds a module, if the database knows it."""
        top_level = module.partition(".")[0]
        return self._owners.get(top_level)

    def package_at(self, path: str) -> str | None:
        """Return the package that holds a file, or None for the user's own code and the standard library."""
        path = path.replace("\\", "/")
        if "transformers_modules/" in path:
            return REMOTE_CODE
        for name, patcher in self.database.packages.patchers.items():
            if patcher.generated_folder in path:
                return name
        installed = _INSTALLED.match(path)
        if installed:
            return self.known_package(installed[1]) or canonicalize_name(installed[1])
        return self._package_in_checkout(path)

    def _package_in_checkout(self, path: str) -> str | None:
        """Return the package of a file outside site-packages. A project may have a folder of any package's name."""
        folders = path.split("/")[:-1]
        for above, folder in zip(["", *folders], folders, strict=False):
            package = self.known_package(folder) if folder.isidentifier() else None
            if package is None:
                continue
            is_in_own_repository = _letters(package) in _letters(above)
            if is_in_own_repository or _ABOVE_A_PACKAGE.fullmatch(above):
                return package
        return None


def _letters(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def _first_match(patterns: tuple[str, ...], text: str, search: _Search) -> re.Match[str] | None:
    for pattern in patterns:
        for line in _candidate_lines(pattern, text):
            match = search(pattern, line)
            if match:
                return match
    return None


def _candidate_lines(pattern: str, text: str) -> Iterator[str]:
    """Yield the lines of `text` that hold a literal part of the pattern. No other line can match."""
    for literal in literals(pattern):
        position = text.find(literal)
        while position >= 0:
            start = text.rfind("\n", 0, position) + 1
            end = text.find("\n", position)
            if end == -1:
                end = len(text)
            yield text[start:end]
            position = text.find(literal, end + 1)
