"""A native abort of which nothing more is known: which package's compiled code it was."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ftenv.core.secrets.text import excerpt
from ftenv.database.silent import AbortFacts, read_abort_facts
from ftenv.judge.diagnosis.case import REMOTE_CODE, Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.readers.logs.tracebacks import Raised

_LIBRARY = re.compile(r"[\w./-]{0,300}(?:site|dist)-packages/[\w./-]{1,300}\.so\b")
_QUOTED_CHARACTERS = 200


def aborts(case: Case) -> Iterator[Hypothesis]:
    """Yield a possibility if the text shows the package, and otherwise only a lead."""
    root = case.log.root
    if root is None or not root.is_abort or case.log.is_echo:
        return
    facts = read_abort_facts(case.database.folders)
    abort = root.chain[0]
    message = excerpt(abort.message.replace("\n", " "), _QUOTED_CHARACTERS)
    package = _package(abort, facts, case)
    if package is None:
        yield Hypothesis(facts.anywhere.finding(message=message), None, Basis.GENERAL)
        return
    finding = facts.in_package.finding(message=message, package=case.named(package), name=package)
    # A C++ exception says what was wrong, which is as often the input as the package.
    is_exception = bool(abort.kind)
    yield Hypothesis(replace(finding, packages=(package,)), None if is_exception else "possible", Basis.GENERAL)


def _package(abort: Raised, facts: AbortFacts, case: Case) -> str | None:
    for package, marker in facts.markers.items():
        if re.search(marker, abort.message):
            return package
    paths = [*_LIBRARY.findall(abort.message), *(frame.path for frame in reversed(abort.frames))]
    for path in paths:
        owner = case.package_at(path)
        if owner and owner != REMOTE_CODE:
            return owner
    return None
