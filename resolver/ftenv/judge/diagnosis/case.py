"""The log, and everything that is known about where it came from."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding
from ftenv.core.target import Target
from ftenv.core.versions import release_of
from ftenv.database.database import Database
from ftenv.database.symptoms import literals
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.readers.logs.lines import Line
from ftenv.readers.logs.log import Log
from ftenv.readers.logs.tracebacks import Raised

REMOTE_CODE = "the model's own code"
_INSTALLED = re.compile(r".*(?:site|dist)-packages/(\w+)")
_DISTRIBUTIONS = {"google": "protobuf", "cv2": "opencv-python"}


class Hit(NamedTuple):
    match: re.Match[str]
    line: Line | None
    """None within the root failure."""


@dataclass(frozen=True)
class Case:
    log: Log
    environment: Environment
    target: Target
    inferred: Mapping[str, tuple[Version, ...]]
    """From the frames, for the packages whose version is not stated."""
    database: Database

    @property
    def chain(self) -> tuple[Raised, ...]:
        return self.log.root.chain if self.log.root else ()

    @cached_property
    def root_text(self) -> str:
        """The root failure as it was understood, then as it was printed."""
        return f"{self.log.root.text}\n{self.log.root.passage}" if self.log.root else ""

    @cached_property
    def checked(self) -> dict[str, Finding]:
        """What the evaluator says of the environment, by id."""
        return {finding.id: finding for finding in evaluate(self.environment, self.target, self.database).findings}

    def find(self, *patterns: str) -> Hit | None:
        """The first line that one of `patterns` matches, in the root failure if there is one there."""
        root = self.root_text
        for text in (root, self.log.text):
            for pattern in patterns:
                for line in _lines_for(pattern, text):
                    if match := re.search(pattern, line):
                        return Hit(match, None if text is root else self._lines[line])
        return None

    @cached_property
    def _lines(self) -> dict[str, Line]:
        return {line.text: line for line in self.log.lines}

    def versions(self, package: str) -> tuple[Version, ...]:
        """The releases that it may be. Empty if nothing is known."""
        stated = self.environment.packages.get(package)
        return (release_of(stated),) if stated else self.inferred.get(package, ())

    def is_within(self, package: str, spans: Iterable[SpecifierSet]) -> bool | None:
        """Whether its version can be in one of `spans`. None if it is unknown."""
        versions, stated = self.versions(package), self.environment.packages.get(package)
        if stated and stated.is_prerelease:  # it may still behave as the release before
            versions += tuple(sorted(each for each in self.database.releases(package) if each < stated)[-1:])
        if not versions:
            return False if self.environment.complete and package not in self.environment.packages else None
        return any(version in span for span in spans for version in versions)

    def released(self, package: str) -> datetime.date | None:
        dates = self.database.releases(package)
        return max((dates[each] for each in self.versions(package) if each in dates), default=None)

    def named(self, package: str) -> str:
        """With its version, as far as that is known."""
        versions = self.versions(package)
        if len(versions) > 1:
            return f"{package} ({versions[0]} to {versions[-1]})"
        return f"{package} {self.environment.packages.get(package) or versions[0]}" if versions else package

    @cached_property
    def _owners(self) -> dict[str, str]:
        covered = {name.replace("-", "_"): name for name in self.database.covered}
        return {**covered, **_DISTRIBUTIONS, **self.database.coverage.owners()}

    def known_package(self, module: str) -> str | None:
        return self._owners.get(module.partition(".")[0])

    def package_at(self, path: str) -> str | None:
        """The package that holds a file. None for the user's own code and the standard library."""
        path = path.replace("\\", "/")
        if "transformers_modules/" in path:
            return REMOTE_CODE
        if "unsloth_compiled_cache" in path:
            return "unsloth"
        if found := _INSTALLED.match(path):
            return self.known_package(found[1]) or canonicalize_name(found[1])
        # A checkout, or a path that was shortened. A project may have a folder of any of these names too.
        found = re.search(r"(?:^|\.\.\.\]?/|/src/|/(\w+)/(?=\1/))(\w+)/", path)
        return self.known_package(found[2]) if found else None


def _lines_for(pattern: str, text: str) -> Iterator[str]:
    """The lines of `text` that can match."""
    for literal in literals(pattern):
        position = text.find(literal)
        while position >= 0:
            end = text.find("\n", position) % (len(text) + 1)
            yield text[text.rfind("\n", 0, position) + 1 : end]
            position = text.find(literal, end + 1)
