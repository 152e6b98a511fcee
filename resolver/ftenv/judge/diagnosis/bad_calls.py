"""A call whose arguments did not fit, and the releases whose signatures account for that."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from packaging.version import Version

from ftenv.database.frames.calls import FunctionDeclaration
from ftenv.database.frames.classes import Declarations

_BAD_CALL = re.compile(
    r"(?<!\w)(?:(?P<owner>\w{1,200})\.)?(?P<function>\w{1,200})\(\) (?:"
    r"got an unexpected keyword argument ['\"`](?P<unexpected>\w+)"
    r"|got multiple values for argument ['\"`](?P<twice>\w+)"
    r"|missing \d+ required (?:positional|keyword-only) arguments?: (?P<missing>.+)"
    r"|takes (?:from \d+ to )?(?P<takes>\d{1,3}) positional arguments? but (?P<given>\d{1,3})\b)"
)
_Test = Callable[[Version, FunctionDeclaration], bool]


class Split(NamedTuple):
    """The releases with which a call fails as it did, and those with which it would not."""

    failing: frozenset[Version]
    fitting: frozenset[Version]


@dataclass(frozen=True)
class BadCall:
    """What Python says of it. Just one of the complaints is set."""

    owner: str
    """The class that defines the callee. It is empty for a function, and before Python 3.10."""
    function: str
    unexpected: str = ""
    """A keyword that the callee does not take."""
    twice: str = ""
    """A keyword whose place a positional argument took."""
    missing: tuple[str, ...] = ()
    takes: int = 0
    given: int = 0
    """With `takes`, the counts of positional arguments where there were too many."""

    @classmethod
    def parse(cls, message: str) -> "BadCall | None":
        match = _BAD_CALL.search(message)
        if match is None:
            return None
        return cls(
            owner=match["owner"] or "",
            function=match["function"],
            unexpected=match["unexpected"] or "",
            twice=match["twice"] or "",
            missing=tuple(re.findall(r"['\"`](\w+)['\"`]", match["missing"] or "")),
            takes=int(match["takes"] or 0),
            given=int(match["given"] or 0),
        )

    def as_callee(self, declarations: Declarations) -> Split:
        """Split the releases, supposing that their function is the one that refused the call."""
        if self.unexpected:
            return _split(
                declarations,
                fails=lambda _, each: self.unexpected not in each.names and not each.takes_any_keyword,
                fits=lambda _, each: self.unexpected in each.names,
            )
        if self.twice:
            return _split_by_place(declarations, self.twice)
        if self.missing:
            # If every release has these parameters, the caller has just forgotten them.
            if all(each.names.issuperset(self.missing) for group in declarations.values() for each in group):
                return Split(frozenset(), frozenset())
            return _split(
                declarations,
                fails=lambda _, each: each.required.issuperset(self.missing),
                fits=lambda _, each: each.required.isdisjoint(self.missing),
            )
        return _split(
            declarations,
            fails=lambda _, each: len(each.positional) == self.takes and not each.takes_any_positional,
            fits=lambda _, each: len(each.positional) >= self.given > 0,
        )

    def as_original(self, declarations: Declarations, passing: Callable[[str], Collection[Version]]) -> Split:
        """Split the releases, supposing that they call a replacement as they would call their own function.

        `passing` gives the releases that pass it a keyword, which their own function may leave to `**kwargs`.
        """
        if self.twice:
            earliest, later = _split_by_place(declarations, self.twice)
            return Split(failing=later, fitting=earliest)
        if self.given:
            return _split(
                declarations,
                fails=lambda _, each: len(each.positional) >= self.given,
                fits=lambda _, each: len(each.positional) <= self.takes and not each.takes_any_positional,
            )
        passed = {name: passing(name) for name in self.missing or [self.unexpected]}

        def gives(release: Version, declaration: FunctionDeclaration) -> bool:
            return all(name in declaration.names or release in passed[name] for name in passed)

        giving, others = _split(declarations, fails=gives, fits=lambda *_: True)
        return Split(giving, others) if self.unexpected else Split(others, giving)


def _split(declarations: Declarations, fails: _Test, fits: _Test) -> Split:
    """Leave out a release whose declarations of that name disagree, since it is not known which one was called."""
    failing = set()
    fitting = set()
    for release, group in declarations.items():
        some_fail = any(fails(release, each) for each in group)
        some_fit = any(fits(release, each) and not fails(release, each) for each in group)
        if some_fail and not some_fit:
            failing.add(release)
        elif some_fit and not some_fail:
            fitting.add(release)
    return Split(frozenset(failing), frozenset(fitting))


def _split_by_place(declarations: Declarations, name: str) -> Split:
    """Return the releases that have the parameter at its earliest place, and those that have it later."""
    everywhere = [each for group in declarations.values() for each in group]
    earliest = min((each.positional.index(name) for each in everywhere if name in each.positional), default=0)
    return _split(
        declarations,
        fails=lambda _, each: name in each.positional[: earliest + 1],
        fits=lambda _, each: name in each.names,
    )
