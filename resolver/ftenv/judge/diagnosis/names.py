"""Missing modules, names and keywords."""

from collections.abc import Iterator
from dataclasses import replace

from ftenv.judge.diagnosis.blame import frameworks_in_use
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Hypothesis
from ftenv.judge.diagnosis.contracts import from_contracts, last_users
from ftenv.judge.diagnosis.general import shadowed, without_data
from ftenv.judge.diagnosis.history import from_history
from ftenv.judge.diagnosis.missing import Missing, find_missing
from ftenv.judge.diagnosis.moves import advise_update

_MOST_SUSPECTS = 3


def missing_names(case: Case) -> Iterator[Hypothesis]:
    """Yield why each name is missing: looked up where the data knows it, and reasoned about where it does not."""
    for name in find_missing(case):
        known = (
            shadowed(name, case)
            or from_contracts(name, case, guess=name.is_hidden)
            or _with_suspects(from_history(name, case), name, case)
            or from_contracts(name, case, guess=not name.raised.frames)
        )
        if known:
            yield known
            return  # what comes after it in the chain follows from it
        reasoned = _with_suspects(without_data(name, case), name, case)
        if reasoned:
            yield reasoned


def _with_suspects(hypothesis: Hypothesis | None, missing: Missing, case: Case) -> Hypothesis | None:
    """Return `hypothesis` with the libraries that may have wanted the name, where the log does not show who did."""
    if hypothesis is None or missing.is_user_shown or hypothesis.finding.id.endswith("name-too-new"):
        return hypothesis
    finding = hypothesis.finding
    if finding.category != "version" or not missing.owner:
        return hypothesis

    ways = {}
    for user, last in last_users(missing, case).items():
        ways[user] = f"If you have {user} {last} or older, that may be the caller: {advise_update(user, case)}."
    frameworks = [name for name in frameworks_in_use(case) if name not in finding.packages]
    if frameworks and frameworks[0] not in ways:
        first = frameworks[0]
        ways = {first: f"If the caller is part of {first}, {advise_update(first, case)}.", **ways}
    fix = " ".join([finding.fix, *list(ways.values())[:_MOST_SUSPECTS]])
    return replace(hypothesis, finding=replace(finding, fix=fix))
