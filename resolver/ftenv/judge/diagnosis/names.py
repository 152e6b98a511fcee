"""Missing modules, names and keywords, and versions that a package refuses."""

from collections.abc import Iterator

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from ftenv.core.finding import Finding, Remedy, derived
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.contracts import from_contracts
from ftenv.judge.diagnosis.general import shadowed, without_data
from ftenv.judge.diagnosis.history import from_history
from ftenv.judge.diagnosis.missing import find_missing

_REFUSED = (
    r"(?<![\w.-])(?P<name>[\w.-]{1,60})(?P<range>[<>=!][<>=!,\w.]{1,200}) is required for a normal functioning of "
    r"this module, but found [\w.-]+==(?P<found>[\w.+]*\w)"
)
_CHECKED_BY_TRANSFORMERS = r"dependency_versions_check|pip install transformers -U|pip install -e '\.\[dev"


def missing_names(case: Case) -> Iterator[Hypothesis]:
    """Yield why each name is missing: looked up where the data knows it, and reasoned about where it does not."""
    for name in find_missing(case):
        known = (
            shadowed(name, case)
            or from_contracts(name, case, guess=name.is_hidden)
            or from_history(name, case)
            or from_contracts(name, case, guess=not name.raised.frames)
        )
        if known:
            yield known
            return  # what comes after it in the chain follows from it
        reasoned = without_data(name, case)
        if reasoned:
            yield reasoned


def refused_versions(case: Case) -> Iterator[Hypothesis]:
    """Yield the version that a check at import refused. transformers has the check, and lends it to other projects.

    The message itself gives the range, so this needs no contract.
    """
    hit = case.find(_REFUSED)
    if hit is None:
        return
    package = canonicalize_name(hit.match["name"])
    written_range = hit.match["range"]
    try:
        wanted = SpecifierSet(written_range)
    except InvalidSpecifier:
        return
    checker = "transformers" if case.find(_CHECKED_BY_TRANSFORMERS) else "the training framework"
    fix = f"pip install '{package}{written_range}'"
    is_capped = "<" in written_range or "==" in written_range
    if is_capped:
        fix += f", or upgrade {checker}"
    finding = Finding(
        id="version-refused",
        severity="error",
        category="version",
        title=f"{package} {hit.match['found']} is refused by {case.named(checker)}",
        cause=(
            f"It requires {package}{written_range}. Another install has replaced that, or it was changed while "
            "Python was running."
        ),
        fix=f"{fix}. Restart a notebook.",
        packages=(package,),
        evidence=(derived("the range in the error message"),),
        remedies=(Remedy(package, wanted),),
        other_fix="restart the notebook, if that was done while it ran",
    )
    yield Hypothesis(finding, "certain", Basis.COMPUTED, hit.line)
