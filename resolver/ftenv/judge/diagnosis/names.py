"""Missing modules, names and keywords."""

from collections.abc import Iterator

from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Hypothesis
from ftenv.judge.diagnosis.contracts import from_contracts, with_known_users
from ftenv.judge.diagnosis.general import shadowed, without_data
from ftenv.judge.diagnosis.history import from_history
from ftenv.judge.diagnosis.missing import find_missing


def missing_names(case: Case) -> Iterator[Hypothesis]:
    """Yield why each name is missing: looked up where the data knows it, and reasoned about where it does not."""
    for name in find_missing(case):
        known = (
            shadowed(name, case)
            or from_contracts(name, case, guess=name.is_hidden)
            or with_known_users(from_history(name, case), name, case)
            or from_contracts(name, case, guess=not name.raised.frames)
        )
        if known:
            yield known
            return  # what comes after it in the chain follows from it
        reasoned = without_data(name, case)
        if reasoned:
            yield reasoned
