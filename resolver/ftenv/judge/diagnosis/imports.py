"""Which packages were being imported when the run failed."""

import re
from collections.abc import Iterator

from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis

_STARTS_A_PROGRAM = re.compile(r"(?:sys\.exit\()?(?:\w*main|launch|run\w*|cli|app|fire\.Fire)\(")


def being_imported(case: Case) -> list[str | None]:
    """Return the package of each module that was being imported, innermost first. The user's own code is None."""
    if case.log.error is None:
        return []
    modules = [frame for frame in case.log.error.frames if frame.function == "<module>"]
    if len(modules) == 1 and _STARTS_A_PROGRAM.match(modules[0].code):
        return []  # a framework's launcher is running, and has long been imported
    return [case.package_at(frame.path) for frame in reversed(modules)]


def failed_imports(case: Case) -> Iterator[Hypothesis]:
    """Yield the evaluator's errors about the very package whose import failed."""
    packages = being_imported(case)
    if not packages or not packages[0]:
        return
    for finding in case.checked.values():
        is_version_error = finding.severity == "error" and finding.category == "version"
        if is_version_error and finding.packages and finding.packages[0] == packages[0]:
            yield Hypothesis(finding, "likely", Basis.GENERAL, support=(1,))
