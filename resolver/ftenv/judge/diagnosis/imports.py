"""Which packages were being imported when the run failed."""

from collections.abc import Iterator

from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis


def being_imported(case: Case) -> list[str | None]:
    """Return the package of each module that was being imported, innermost first. The user's own code is None."""
    if case.log.error is None:
        return []
    frames = reversed(case.log.error.frames)
    return [case.package_at(frame.path) for frame in frames if frame.function == "<module>"]


def failed_imports(case: Case) -> Iterator[Hypothesis]:
    """Yield the evaluator's errors about the very package whose import failed."""
    packages = being_imported(case)
    if not packages or not packages[0]:
        return
    for finding in case.checked.values():
        is_version_error = finding.severity == "error" and finding.category == "version"
        if is_version_error and finding.packages and finding.packages[0] == packages[0]:
            yield Hypothesis(finding, "likely", Basis.GENERAL, support=(1,))
