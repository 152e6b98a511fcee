"""The ways in which a need can fail, given what each release has."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.versions import format_specifier
from ftenv.database.contracts import Kind
from ftenv.maintain.mine.conditions import ABSENT, NEVER, InstallCondition, ReleasesByPackage, both, one_of
from ftenv.maintain.mine.reach import ReachedUse
from ftenv.maintain.mine.references import top_module_of
from ftenv.maintain.mine.survey import Declared, Question, Reply


class Gap(NamedTuple):
    """A name that some releases of its package have, and others lack."""

    name: str
    positions: frozenset[int]
    """The releases that lack it."""


@dataclass(frozen=True)
class Breakage:
    """A contract, without the releases of the package that has it."""

    kind: Kind
    name: str
    provider: str
    condition: InstallCondition
    """When it is broken."""

    @property
    def lacking(self) -> frozenset[int]:
        """The provider's releases with which it is broken."""
        return dict(self.condition).get(self.provider, frozenset())

    def only_when(self, condition: InstallCondition) -> "Breakage":
        return replace(self, condition=both(self.condition, condition))


@dataclass(frozen=True)
class Providers:
    """What the covered packages offer."""

    releases: ReleasesByPackage
    unread: ReleasesByPackage
    owners: Mapping[str, str]
    """The package that holds each top module."""
    gap_of: Callable[[Question], Gap | None]

    def breakages(self, need: ReachedUse, user: str, declared: Declared) -> Iterator[Breakage]:
        """Yield each way in which `need` can fail for the package `user`.

        `declared` is what the release that has the need requires.
        """
        if need.kind == "version":
            yield from self._failed_check(need.condition)
            return

        top_module = top_module_of(need.reference)
        provider = self.owners[top_module]
        gap = self.gap_of(Question(need.reference, need.keyword))
        if gap:
            condition = both(need.condition, one_of(provider, gap.positions))
            if condition != NEVER:
                yield Breakage(need.kind, gap.name, provider, condition)

        # Every lock has torch.
        is_installed = provider in declared or provider in (user, "torch")
        if need.kind == "import" and not is_installed and allows_absence(need.condition, provider):
            on_others = frozenset((package, positions) for package, positions in need.condition if package != provider)
            yield Breakage("undeclared", top_module, provider, on_others)

    def can_resolve(self, breakage: Breakage, declared: Declared) -> bool:
        """Return whether a solver could install the broken combination."""
        for package, positions in breakage.condition:
            limit = declared.get(package, SpecifierSet())
            versions = [self.releases[package][position] for position in positions - {ABSENT}]
            if not any(version in limit for version in versions):
                return False
        return True

    def _failed_check(self, condition: InstallCondition) -> Iterator[Breakage]:
        """Yield the breakage of a version check, unless it accepts no release."""
        refused = dict(condition)
        # The check is taken to be about a package whose absence also fails it, if there is one.
        required = [package for package in refused if ABSENT in refused[package]]
        provider = min(required or refused)
        releases = self.releases[provider]
        accepted = set(range(len(releases))) - refused[provider]
        if accepted:
            wanted = " or ".join(format_specifier(span) for span in as_ranges(accepted, releases, closed=False))
            yield Breakage("version", f"{provider}{wanted}", provider, condition)


def allows_absence(condition: InstallCondition, package: str) -> bool:
    positions = dict(condition).get(package)
    return positions is None or ABSENT in positions


def find_gap(question: Question, replies: Sequence[Reply]) -> Gap | None:
    """Return the gap that the replies of a package's releases show, if there is one.

    A name that no release has is taken to be made in some way that cannot be read.
    """
    lacking = frozenset(position for position, reply in enumerate(replies) if reply not in (True, None))
    if not lacking or True not in replies:
        return None
    if question.keyword:
        return Gap(question.name, lacking)
    missing_names = [reply for reply in replies if isinstance(reply, str)]
    return Gap(max(missing_names, key=len), lacking)


def as_ranges(
    positions: Collection[int], releases: Sequence[Version], unread: Collection[Version] = (), *, closed: bool
) -> tuple[SpecifierSet, ...]:
    """Return each run of releases as a range. Unless `closed`, one that reaches an end of `releases` goes past it.

    A range stops before the `unread` releases that follow its run, since they may be on either side of the change.
    """
    ranges = []
    for is_chosen, group in groupby(range(len(releases)), key=lambda position: position in positions):
        if not is_chosen:
            continue
        run = list(group)
        first = run[0]
        following = run[-1] + 1
        bounds = []
        if first > 0 or closed:
            bounds.append(f">={releases[first]}")
        if following < len(releases):
            end = min(version for version in (releases[following], *unread) if version > releases[run[-1]])
            bounds.append(f"<{end}")
        elif closed:
            bounds.append(f"<={releases[-1]}")
        ranges.append(SpecifierSet(",".join(bounds)))
    return tuple(ranges)
