"""What the user's code and model need, as clashes."""

from collections.abc import Iterator, Mapping, Sequence

from packaging.version import Version

from ftenv.core.code import CodeNeeds
from ftenv.core.versions import runs
from ftenv.judge.code.spans import describe_need
from ftenv.judge.planner.catalog import Catalog
from ftenv.judge.planner.clash import Clash, Reason
from ftenv.judge.planner.request_clashes import allowed_by_the_user
from ftenv.judge.planner.rule_clashes import Risk


def code_risks(catalog: Catalog) -> Iterator[Risk]:
    """Yield the later lines first, since of several causes the last is named."""
    code = catalog.goal.code
    if code is None:
        return
    for contract in reversed(code.contracts):
        for misfit in contract.misfits:
            finding_id = contract.finding_id(misfit)
            terms = _terms(misfit.releases, code, catalog)
            if terms and finding_id not in catalog.goal.allowed:
                text = describe_need(contract, misfit, code)
                yield Risk("error" if contract.is_sure else "code", Clash(terms, Reason("code", text, finding_id)))

    for package in code.packages:
        terms = _terms(package.only_with, code, catalog)
        if terms and package.names[0] in catalog.domains:
            terms[package.names[0]] = catalog.domains[package.names[0]].absent
            yield Risk("error", Clash(terms, Reason("finding", package.reason, package.finding_id)))


def _terms(releases: Mapping[str, frozenset[Version]], code: CodeNeeds, catalog: Catalog) -> dict[str, int] | None:
    if not releases.keys() <= catalog.domains.keys():
        return None
    terms = {name: _mask(name, chosen, code.known_releases[name], catalog) for name, chosen in releases.items()}
    return terms if all(terms.values()) else None


def _mask(name: str, chosen: frozenset[Version], known: Sequence[Version], catalog: Catalog) -> int:
    """Return the chosen releases, and those beyond a chosen end of the known ones, which are no way around it.

    Those are left alone where the user has asked for one: what is unknown does not block.
    """
    domain = catalog.domains[name]
    has_a_choice = allowed_by_the_user(name, catalog) & domain.within(f">={known[0]},<={known[-1]}")
    is_open = has_a_choice and not catalog.is_fixed(name)
    mask = 0
    for first, last in runs(chosen, known):
        lower = [] if is_open and first == known[0] else [f">={first}"]
        upper = [] if is_open and last == known[-1] else [f"<={last}"]
        mask |= domain.within(",".join([*lower, *upper]))
    return mask
