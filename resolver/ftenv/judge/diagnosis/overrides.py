"""A call that failed because a library changed a signature: the caller, or an override, is of another release."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from packaging.version import Version

from ftenv.core.finding import Finding, derived
from ftenv.database.frames.classes import ClassName, ClassTables, Declarations
from ftenv.database.frames.history import releases_passing
from ftenv.judge.diagnosis.bad_calls import BadCall, Split
from ftenv.judge.diagnosis.blame import with_requirements
from ftenv.judge.diagnosis.callers import acting_frames, libraries_in
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.missing import last_code
from ftenv.judge.diagnosis.moves import advise_move, advise_update, offer_ways, remedy, when_changed
from ftenv.judge.diagnosis.patchers import patcher_of, unpatched_name
from ftenv.readers.logs.tracebacks import Raised


@dataclass(frozen=True)
class _Change:
    """A library's function whose history accounts for a bad call."""

    package: str
    name: str
    """As `Class.method`, or a function's."""
    declarations: Declarations
    split: Split
    is_replaced: bool
    """Whether the callee only stands in for the function. Otherwise it is the function itself."""
    writer: str | None
    """The package whose code does not fit, if that is known."""
    suspect: str | None
    """The nearest other package in the traceback, whose code it may be."""

    def installed(self, case: Case) -> Version | None:
        """Return the newest failing release that the package may be at. Return None if it is at none."""
        versions = case.versions(self.package)
        newest = max(self.declarations)
        if not versions or min(versions) > newest:
            candidates = self.split.failing & {newest} if versions else self.split.failing
        else:
            candidates = self.split.failing.intersection(versions)
        return max(candidates, default=None)


def overrides(case: Case) -> Iterator[Hypothesis]:
    """Yield a hypothesis for each bad call that some releases would take, and the installed one may refuse."""
    for raised in case.chain:
        call = BadCall.parse(raised.message)
        if call is None:
            continue
        possible = []
        for change in _Search(call, raised, case).changes():
            installed = change.installed(case) if change.split.fitting else None
            if installed:
                possible.append((change, installed))
        if possible:
            # Code falls behind a library more often than it runs ahead.
            change, installed = min(possible, key=lambda each: min(each[0].split.fitting) > each[1])
            yield Hypothesis(_finding(call, change, installed, case), "likely", Basis.COMPUTED)


class _Search:
    """Looks for the functions that the callee of one bad call may be, or may stand in for."""

    def __init__(self, call: BadCall, raised: Raised, case: Case) -> None:
        self._call = call
        self._raised = raised
        self._case = case
        self._tables = ClassTables(case.database)
        frame = next(acting_frames(raised), None)
        self._caller = case.package_at(frame.path) if frame else None
        self._is_called_by_script = frame is not None and self._caller is None

    def changes(self) -> Iterator[_Change]:
        call = self._call
        if call.owner:
            yield from self._of_class(call.owner, [call.function])
            return
        class_name = re.match(r"[A-Z][a-z0-9]+[A-Z][A-Za-z0-9]+(?=_)", call.function)
        if class_name:  # a replacement such as LlamaAttention_fast_forward
            yield from self._of_class(class_name[0], _endings(call.function)[1:])
        else:
            yield from self._of_bare_name()

    def _of_class(self, owner: str, methods: list[str]) -> Iterator[_Change]:
        name = unpatched_name(owner, self._case)
        resemblance = self._tables.identify(name, libraries_in(self._raised, self._case))
        if resemblance is None:
            yield from self._of_callers_class(self._call.function)
            if self._namesake() and _is_telling(self._call.function):  # such as a framework's mixin
                for base in self._tables.family_bases():
                    yield from self._replaced(base, self._call.function)
            return
        known = resemblance.known
        is_itself = resemblance.is_same and methods == [self._call.function]
        for base in self._tables.ancestry(known):
            is_overridden_by_known = is_itself and base.package != known.package
            # Where a library calls its own class amiss, a subclass has taken that class's name.
            if is_overridden_by_known or not is_itself or self._caller == base.package:
                for method in methods:
                    yield from self._replaced(base, method, known.package if is_overridden_by_known else None)
        if is_itself:
            yield from self._called(known, self._call.function)

    def _of_callers_class(self, method: str) -> Iterator[_Change]:
        """Look among the methods of the library that called one on `self`, whatever the subclass is named."""
        caller = self._caller
        if caller is None or f"self.{method}(" not in last_code(self._raised):
            return
        if caller in self._tables.mentioning(f"{method}("):
            for owner in self._tables.table(caller).definers(method):
                yield from self._replaced(ClassName(caller, owner), method)

    def _of_bare_name(self) -> Iterator[_Change]:
        """Look for a function, or a method whose class the message leaves out."""
        function = self._call.function
        for name in _endings(function):
            if not _is_telling(name):
                yield from self._of_callers_class(name)
                continue
            for package in self._tables.mentioning(f"{name}("):
                for owner in ("", *self._tables.table(package).definers(name)):
                    known = ClassName(package, owner)
                    if self._may_be_replaced(known, name):
                        yield from self._replaced(known, name)
                    if name == function:
                        yield from self._called(known, name)

    def _may_be_replaced(self, owner: ClassName, function: str) -> bool:
        """Return whether others build on the class, or the call comes from its package's code or a copy of that."""
        if owner in self._tables.family_bases():
            return True
        if self._caller is None:
            return function.startswith("_")
        return self._caller == owner.package or patcher_of(self._caller, self._case) is not None

    def _called(self, owner: ClassName, function: str) -> Iterator[_Change]:
        """Yield the change if the library's own function was called by other code."""
        declarations = self._declarations(owner, function)
        if declarations and self._caller != owner.package:
            split = self._call.as_callee(declarations)
            suspect = None if self._is_called_by_script else self._suspect(owner.package)
            yield _Change(owner.package, _dotted(owner, function), declarations, split, False, self._caller, suspect)

    def _replaced(self, owner: ClassName, function: str, definer: str | None = None) -> Iterator[_Change]:
        """Yield the change if a library called something that stands in for its function."""
        entries = self._tables.scope.packages[owner.package].entry_methods()
        is_for_scripts = function == "__init__" or (function in entries and self._caller is None)
        declarations = self._declarations(owner, function)
        if declarations and not self._is_called_by_script and not is_for_scripts:
            name = _dotted(owner, function)
            passing = partial(releases_passing, owner.package, name, database=self._case.database)
            split = self._call.as_original(declarations, passing)
            writer = self._namesake() or definer
            yield _Change(owner.package, name, declarations, split, True, writer, self._suspect(owner.package))

    def _declarations(self, owner: ClassName, function: str) -> Declarations:
        table = self._tables.table(owner.package)
        return table.method(owner.name, function) if owner.name else table.function(function)

    def _namesake(self) -> str | None:
        """Return the framework that the callee is named after. A word such as `peft` may be in anybody's names."""
        for word in re.findall(r"[A-Z]?[a-z]+", f"{self._call.owner}_{self._call.function}"):
            package = self._case.known_package(word.lower())
            if package in self._tables.scope.packages and package not in self._foundations():
                return package
        return None

    def _suspect(self, library: str) -> str | None:
        """Return the innermost package of the traceback that `library` does not itself rest on."""
        innocent = {*with_requirements({library}, self._case), *self._foundations()}
        return next((each for each in libraries_in(self._raised, self._case) if each not in innocent), None)

    def _foundations(self) -> set[str]:
        """Return the packages whose own classes are known, with those that they require."""
        return with_requirements(set(self._tables.packages), self._case)


def _endings(name: str) -> list[str]:
    """Return the name and what follows each of its underscores, with and without that one."""
    endings = [name]
    for underscore in re.finditer("_", name):
        endings += [name[underscore.end() :], name[underscore.start() :]]
    return [ending for ending in dict.fromkeys(endings) if ending.strip("_")]


def _is_telling(name: str) -> bool:
    """Return whether the name has several words. One such as `log` or `forward` may be anybody's."""
    return "_" in name.strip("_")


def _dotted(owner: ClassName, function: str) -> str:
    return f"{owner.name}.{function}".lstrip(".")


def _finding(call: BadCall, change: _Change, installed: Version, case: Case) -> Finding:
    package = change.package
    failing, fitting = change.split
    callee = f"{call.owner}.{call.function}".lstrip(".")
    if change.is_replaced:
        is_of_trainer = change.name.partition(".")[0].endswith("Trainer")
        finding_id = "trainer-subclass-outdated" if is_of_trainer else "override-outdated"
        title = f"{callee} does not fit {change.name} of {case.named(package)}"
        code = f"{callee} of {case.named(change.writer)}" if change.writer else callee
    else:
        finding_id = f"{package}-signature-changed"
        title = f"The call does not fit {change.name} of {case.named(package)}"
        code = case.named(change.writer) if change.writer else "the calling code"

    earlier = [release for release in fitting if release < installed]
    if earlier:
        before = max(earlier)
        after = min(release for release in failing if release > before)
        other_fixes = _fixes_in_code(call, change, case)
        fixes = [*other_fixes, advise_move(package, failing, fitting, case, only_down=True)]
        if max(fitting) > installed:
            fixes.append(advise_move(package, failing, fitting, case))
    else:
        after = min(fitting)
        before = max(release for release in failing if release < after)
        other_fixes = [f"downgrade {change.writer}"] if change.writer in case.database.covered else []
        fixes = [advise_move(package, failing, fitting, case), *other_fixes]
    difference = _difference(change.declarations, before, after)
    when = when_changed(package, before, after, case)
    written_for = "an earlier" if earlier else "a later"
    cause = f"{change.name} {difference} {when}, and {code} was written for {written_for} release."
    return Finding(
        id=finding_id,
        severity="error",
        category="version",
        title=title,
        cause=cause,
        fix=offer_ways(fixes),
        packages=(package,),
        evidence=(derived(f"the wheels of {package} {min(change.declarations)} to {max(change.declarations)}"),),
        remedies=tuple(remedy(package, fitting, case)),
        other_fix="; or ".join(other_fixes),
    )


def _difference(declarations: Declarations, before: Version, after: Version) -> str:
    """Return what became of the parameters from one release to another, as the verb of a sentence."""
    old = declarations[before][0]
    new = declarations[after][0]
    changes = {
        "gained": new.names - old.names,
        "lost": old.names - new.names,
        "began to require": (new.required - old.required) & old.names,
    }
    phrases = [f"{verb} {', '.join(sorted(names))}" for verb, names in changes.items() if names]
    return " and ".join(phrases) or "began to be called with other arguments"


def _fixes_in_code(call: BadCall, change: _Change, case: Case) -> list[str]:
    """Return the ways out that keep the library's release."""
    if change.writer:
        return [advise_update(change.writer, case)]
    if not change.is_replaced:
        edit = f"give the call the arguments of the installed {change.name}"
    elif call.unexpected:
        edit = f"add {call.unexpected}=None to {call.function}"
    else:
        edit = f"give {call.function} the parameters of the installed {change.name}"
    if change.suspect:
        return [f"{advise_update(change.suspect, case)}, if that code is part of it", edit]
    return [edit, "upgrade the library that this code is part of"]
