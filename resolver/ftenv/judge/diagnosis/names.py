"""Missing modules, names and keywords, and versions that a package refuses."""

import re
from collections.abc import Iterator

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from ftenv.core.finding import Finding, Remedy, derived
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.contracts import from_contracts
from ftenv.judge.diagnosis.general import shadowed, without_data
from ftenv.judge.diagnosis.history import from_history
from ftenv.judge.diagnosis.missing import missing

_REFUSED = (
    r"(?<![\w.-])(?P<name>[\w.-]{1,60})(?P<range>[<>=!][<>=!,\w.]{1,200}) is required for a normal functioning of "
    r"this module, but found [\w.-]+==(?P<found>[\w.+]*\w)"
)


def missing_names(case: Case) -> Iterator[Hypothesis]:
    """Looked up where the data knows them, and reasoned about where it does not."""
    for each in missing(case):
        known = (
            shadowed(each, case)
            or from_contracts(each, case, guess=each.is_hidden)
            or from_history(each, case)
            or from_contracts(each, case, guess=not each.raised.frames)
        )
        if found := known or without_data(each, case):
            yield found
        if known:  # what comes after it in the chain follows from it
            return


def refused_versions(case: Case) -> Iterator[Hypothesis]:
    """transformers checks its dependencies as it is imported, and lends the check to other projects."""
    if not (hit := case.find(_REFUSED)):
        return
    try:
        package, wanted = canonicalize_name(hit.match["name"]), SpecifierSet(hit.match["range"])
    except InvalidSpecifier:
        return
    is_own = case.find(r"dependency_versions_check|pip install transformers -U|pip install -e '\.\[dev") is not None
    checker = "transformers" if is_own else "the training framework"
    is_capped = re.search(r"<|==", hit.match["range"]) is not None
    finding = Finding(
        "version-refused",
        "error",
        "version",
        f"{package} {hit.match['found']} is refused by {case.named(checker)}",
        f"It requires {package}{hit.match['range']}. Another install has replaced that, or it was changed while "
        "Python was running.",
        f"pip install '{package}{hit.match['range']}'{f', or upgrade {checker}' * is_capped}. Restart a notebook.",
        (package,),
        (derived("the range in the error message"),),
        (Remedy(package, wanted),),
    )
    yield Hypothesis(finding, "certain", Basis.COMPUTED, hit.line)
