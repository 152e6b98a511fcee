"""A version that a package refuses at run time, in a message that gives the range."""

import re
from collections.abc import Iterator

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from ftenv.core.finding import Finding, Remedy, derived
from ftenv.core.versions import format_specifier
from ftenv.judge.diagnosis.callers import libraries_in
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis

_NAME = r"(?<![\w.-])(?P<name>[A-Za-z][\w.-]{0,60})"
_CLAUSE = r"(?:[<>=!~]=|[<>]) ?\d[\w.*+]{0,30}(?<!\.)"
_RANGE = rf"(?P<range>{_CLAUSE}(?: ?, ?{_CLAUSE}){{0,20}})"
_VERSION = r"v?(?P<floor>\d+(?:\.\d+){1,3})"
_ASKS_FOR = rf"(?:[Rr]equires?|needs?|install|upgrade to) [`'\"]?{_NAME}[`'\"]? ?(?:version )?"

# These come from checks of the installed version, which have no other reading.
_CHECKS = (
    rf"{_NAME}{_RANGE} is required for a normal functioning of this module, but found [\w.-]+==(?P<found>[\w.+]*\w)",
    rf"The '{_NAME}{_RANGE}' distribution was not found and is required by",
)
# These are how other errors ask for a version. They count only in the root error, and for a known package.
_REQUESTS = (
    rf"pip3? install (?:-[\w-]+ )*['\"]?{_NAME}(?:\[[\w,]+\])?{_RANGE}",
    rf"{_ASKS_FOR}{_RANGE}",
    rf"{_ASKS_FOR}{_VERSION} or (?:higher|later|newer)",
    rf"(?:[Uu]pgrade|[Uu]pdate) [`'\"]?{_NAME}[`'\"]? to (?:at least |version |>= ?)+{_VERSION}",
)


def refused_versions(case: Case) -> Iterator[Hypothesis]:
    """Yield the version that the error asks for. The message itself gives the range, so this needs no contract."""
    hit = case.find(*_CHECKS)
    if hit and (finding := _finding(hit.match, canonicalize_name(hit.match["name"]), case)):
        yield Hypothesis(finding, "certain", Basis.COMPUTED, hit.line)
        return
    for match in _requests(case):
        package = case.known_package(match["name"].lower().replace("-", "_").replace("pytorch", "torch"))
        if package and (finding := _finding(match, package, case)):
            yield Hypothesis(finding, "likely", Basis.GENERAL, support=(1,))
            return


def _requests(case: Case) -> Iterator[re.Match[str]]:
    summary = case.log.root.summary if case.log.root else ""
    for pattern in _REQUESTS:
        yield from re.finditer(pattern, summary)


def _finding(match: re.Match[str], package: str, case: Case) -> Finding | None:
    parts = match.groupdict()
    try:
        wanted = SpecifierSet(parts.get("range") or f">={parts['floor']}")
    except InvalidSpecifier:
        return None
    requirement = f"{package}{format_specifier(wanted)}"
    checker = _checker(package, case)
    is_capped = any(clause.operator in ("<", "<=", "==", "~=") for clause in wanted)
    if is_capped:
        fix = f"pip install '{requirement}', or upgrade {checker}"
    else:
        fix = f"Upgrade {package}: pip install '{requirement}'"
    installed = f"{package} {parts['found']}" if parts.get("found") else f"The installed {case.named(package)}"
    return Finding(
        id="version-refused",
        severity="error",
        category="version",
        title=f"{installed} is refused by {case.named(checker)}",
        cause=(
            f"It requires {requirement}. The package is missing, another install has replaced it, or it was changed "
            "while Python was running."
        ),
        fix=f"{fix}. Restart a notebook.",
        packages=(package,),
        evidence=(derived("the range in the error message"),),
        remedies=(Remedy(package, wanted),),
        other_fix="restart the notebook, if that was done while it ran",
    )


def _checker(package: str, case: Case) -> str:
    """Return who made the check. transformers has one for itself, and lends it to other projects."""
    if case.find(r"dependency_versions_check|pip install transformers -U|pip install -e '\.\[dev"):
        return "transformers"
    libraries = libraries_in(case.log.error, case) if case.log.error else []
    is_lent = any(frame.path.endswith("versions.py") for raised in case.chain for frame in raised.frames)
    for library in libraries:
        if library != package and not (is_lent and library == "transformers"):
            return library
    return "the training framework"
