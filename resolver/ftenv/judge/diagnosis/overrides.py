"""A subclass of Trainer whose methods were written for another release."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.version import Version

from ftenv.core.finding import Finding, derived
from ftenv.database.frames.history import releases_with, releases_without
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import FROM_TRACEBACK, Basis, Hypothesis
from ftenv.judge.diagnosis.missing import last_code
from ftenv.judge.diagnosis.moves import advise_move, offer_ways, remedy
from ftenv.readers.logs.tracebacks import Raised

_PACKAGE = "transformers"
_CALLED_BY_SCRIPTS = ("train", "evaluate", "predict", "save_model", "push_to_hub")
_BAD_CALL = re.compile(
    r"(?<![\w.])(?:(?P<owner>\w+)\.)?(?P<method>\w+)\(\) (?:got an unexpected keyword argument '(?P<keyword>\w+)'"
    r"|takes (?:from \d+ to )?\d+ positional arg|missing \d+ required positional arguments?: '(?P<needed>\w+)')"
)
_NO_ATTRIBUTE = re.compile(r"'(?P<subclass>\w+Trainer)' object has no attribute '(?P<attribute>\w+)'")


class _BadCall(NamedTuple):
    """A call whose arguments did not fit the method's signature."""

    owner: str | None
    """The class, which the message leaves out before Python 3.10."""
    method: str
    argument: str
    """The argument at issue. It is empty if the log does not show one."""
    is_unexpected_keyword: bool
    is_missing_argument: bool


def overrides(case: Case) -> Iterator[Hypothesis]:
    """Yield a hypothesis for each exception that shows a subclass and the installed Trainer to disagree."""
    for raised in case.chain:
        if finding := _missing_inherited_attribute(raised, case):
            yield Hypothesis(finding, "possible", Basis.GENERAL, support=(1,))
        if finding := _outdated_method(raised, case):
            yield Hypothesis(finding, "likely", Basis.COMPUTED, support=(1,))


def _missing_inherited_attribute(raised: Raised, case: Case) -> Finding | None:
    """Return a finding if a trainer's own code wants an attribute that its base class should have set."""
    match = _NO_ATTRIBUTE.match(raised.message)
    if not match or not raised.frames:
        return None
    attribute = match["attribute"]
    frame = raised.frames[-1]
    if f"self.{attribute}" not in frame.code or "trainer" not in frame.path.lower():
        return None
    package = case.package_at(frame.path)
    if package == _PACKAGE:
        return None
    author = package or "the project"
    return Finding(
        id="trainer-subclass-outdated",
        severity="error",
        category="version",
        title=f"{match['subclass']} uses {attribute}, which its base class does not have in {case.named(_PACKAGE)}",
        cause="Trainer's attributes change between releases, and the subclass was written for another one.",
        fix=(
            f"Install the transformers, and the trl, that {author} requires: upgrade transformers if it is the older "
            f"of the two, and otherwise upgrade {author} or downgrade transformers."
        ),
        packages=(_PACKAGE,),
        evidence=(FROM_TRACEBACK,),
    )


def _outdated_method(raised: Raised, case: Case) -> Finding | None:
    """Return a finding if a call failed because a subclass overrides a method with another release's signature."""
    call = _parse_bad_call(raised)
    if call is None or call.method in ("__init__", "forward"):
        return None
    having, lacking = _argument_history(call, case)
    versions = set(case.versions(_PACKAGE))
    if versions and versions <= set(lacking):
        return None  # The installed Trainer does not pass the argument yet.

    was_added = bool(having and lacking and lacking[-1] < having[0])
    history_suffices = was_added and call.method not in _CALLED_BY_SCRIPTS
    if not history_suffices and not _is_surely_an_override(call, raised, case):
        return None
    if was_added:
        return _argument_was_added(call, having, lacking, case)
    return _signature_differs(call, case)


def _parse_bad_call(raised: Raised) -> _BadCall | None:
    match = _BAD_CALL.search(raised.message)
    if match is None:
        return None
    return _BadCall(
        owner=match["owner"],
        method=match["method"],
        argument=match["keyword"] or match["needed"] or _last_argument(raised),
        is_unexpected_keyword=bool(match["keyword"]),
        is_missing_argument=bool(match["needed"]),
    )


def _last_argument(raised: Raised) -> str:
    match = re.search(r"(\w+)\)$", last_code(raised))
    return match[1] if match else ""


def _argument_history(call: _BadCall, case: Case) -> tuple[tuple[Version, ...], tuple[Version, ...]]:
    """Return the releases in which Trainer's method takes the argument, and those in which it does not."""
    if not call.argument:
        return (), ()
    method = f"Trainer.{call.method}"
    having = releases_with(_PACKAGE, method, call.argument, database=case.database)
    if not having:
        return (), ()
    return having, releases_without(_PACKAGE, method, call.argument, database=case.database)


def _is_surely_an_override(call: _BadCall, raised: Raised, case: Case) -> bool:
    """Return whether Trainer itself made the call, or the method is a trainer's that no script would call."""
    if raised.frames:
        frame = raised.frames[-1]
        is_in_trainer = case.package_at(frame.path) == _PACKAGE and "trainer" in frame.path
        if is_in_trainer and f"self.{call.method}(" in frame.code:
            return True
    is_of_trainer = "Trainer" in (call.owner or "")
    return is_of_trainer and not call.is_unexpected_keyword and call.method not in _CALLED_BY_SCRIPTS


def _argument_was_added(
    call: _BadCall, having: tuple[Version, ...], lacking: tuple[Version, ...], case: Case
) -> Finding:
    if call.is_missing_argument:
        edit = f"pass {call.argument} in the call"
    else:
        edit = f"add {call.argument}=None to its {call.method}"
    downgrade = advise_move(_PACKAGE, bad=having, good=lacking, case=case)
    return Finding(
        id="trainer-subclass-outdated",
        severity="error",
        category="version",
        title=_title(call, case),
        cause=(
            f"transformers {having[0]} added {call.argument} to Trainer.{call.method}, and the subclass predates that."
        ),
        fix=_fix(call, edit, downgrade, case),
        packages=(_PACKAGE,),
        evidence=(derived("the wheels of transformers"),),
        remedies=tuple(remedy(_PACKAGE, lacking, case)),
        other_fix="; or ".join(_other_ways(call, edit, case)),
    )


def _signature_differs(call: _BadCall, case: Case) -> Finding:
    edit = f"give {call.method} the installed Trainer's signature"
    downgrade = "downgrade transformers to the version that it requires"
    return Finding(
        id="trainer-subclass-outdated",
        severity="error",
        category="version",
        title=_title(call, case),
        cause=(
            f"Trainer.{call.method} has another signature in this release than in the one that the subclass was "
            "written for."
        ),
        fix=_fix(call, edit, downgrade, case),
        packages=(_PACKAGE,),
        evidence=(FROM_TRACEBACK,),
    )


def _subclass(call: _BadCall) -> str | None:
    """Return the name of the subclass, if the message gives it."""
    return None if call.owner == "Trainer" else call.owner


def _title(call: _BadCall, case: Case) -> str:
    subclass = _subclass(call) or "A subclass of Trainer"
    return f"{subclass} does not fit {call.method} of {case.named(_PACKAGE)}"


def _fix(call: _BadCall, edit: str, downgrade: str | None, case: Case) -> str:
    return offer_ways([*_other_ways(call, edit, case), downgrade])


def _other_ways(call: _BadCall, edit: str, case: Case) -> list[str]:
    """Return the ways out that keep transformers. Editing the subclass is not offered when it is trl's."""
    subclass = _subclass(call)
    if subclass and releases_with("trl", subclass, database=case.database):
        return ["upgrade trl"]
    return [edit, "upgrade the library that defines the subclass"]
