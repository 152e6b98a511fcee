"""A failure that the installed source of an uncovered package accounts for."""

from collections.abc import Iterator

from ftenv.core.code import CodeContract, Misfit
from ftenv.core.installed_code import InstalledCode, file_among
from ftenv.judge.code.installed import misfit_finding, misfits_by_package
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.missing import Missing, find_missing

# It knows every use that the package makes, where the others know only the one that failed.
_SUPPORT = (1000,)


def installed_source(case: Case) -> Iterator[Hypothesis]:
    """Yield the line of a package in the frames that wants just what the root error misses."""
    for code in case.installed:
        for broken in misfits_by_package(code, case.environment).values():
            for missing in find_missing(case):
                met = [line for line in broken if _is_met_by(*line, missing, code, case)]
                if met:
                    in_order = [*met, *(line for line in broken if line not in met)]
                    finding = misfit_finding(code, in_order, case.environment, "error")
                    yield Hypothesis(finding, "certain", Basis.COMPUTED, support=_SUPPORT)


def _is_met_by(contract: CodeContract, misfit: Misfit, missing: Missing, code: InstalledCode, case: Case) -> bool:
    subject = contract.does.split()[1]
    if contract.does.startswith("overrides "):  # the library is the caller, and the error names the method
        return missing.kind == "keyword" and missing.owner.rpartition(".")[2] == contract.name
    is_inside = missing.kind == "module" and f"{subject}.".startswith(f"{missing.dotted}.") and bool(missing.owner)
    return (is_inside or missing.name == contract.name) and _is_the_caller(code, misfit, missing, case)


def _is_the_caller(code: InstalledCode, misfit: Misfit, missing: Missing, case: Case) -> bool:
    """Return whether the innermost frame outside the libraries that lack the name is the package's."""
    for frame in reversed(missing.raised.frames):
        if file_among(frame.path, code.tops):
            return True
        package = case.package_at(frame.path)
        is_pythons = package is None and ("importlib" in frame.path or frame.path.startswith("<"))
        if package not in misfit.releases and not is_pythons:
            return False
    return False
