"""A missing name that the mined contracts know: who needs it, which releases lack it, and which side to move."""

from collections.abc import Iterable, Sequence

from packaging.version import Version

from ftenv.core.finding import Finding
from ftenv.core.versions import format_specifier
from ftenv.database.contracts import Contract
from ftenv.judge.diagnosis.callers import libraries_in
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.missing import Missing
from ftenv.judge.diagnosis.moves import advise_move, offer_ways
from ftenv.judge.evaluator.breach import Breach, possible_breach
from ftenv.judge.evaluator.conditions import match_contract, matching_span


def from_contracts(missing: Missing, case: Case, *, guess: bool) -> Hypothesis | None:
    """Return the contract that accounts for the missing name, if there is one.

    With `guess`, a contract that ordinary training reaches is taken even if nothing points to its user. A
    framework's is not, as most environments have none.
    """
    ordinary = _possible(case.database.contracts, missing, case)
    others = _possible(case.database.other_contracts, missing, case)
    fitting = [contract for contract in ordinary + others if _is_pointed_to(contract, missing, case)]
    if guess and not fitting:
        common = [contract for contract in ordinary if contract.user in case.database.foundations]
        fitting = [contract for contract in common if contract.kind != "undeclared"]
    if not fitting:
        return None

    def known_versions(contract: Contract) -> int:
        return sum(1 for name in contract.when if case.versions(name))

    best = max(fitting, key=lambda contract: (contract.user == missing.user, known_versions(contract)))
    finding = _finding([contract for contract in fitting if contract.id == best.id], case)
    knows_all_versions = known_versions(best) == len(best.when)
    return Hypothesis(finding, "certain" if knows_all_versions else "likely", Basis.COMPUTED)


def last_users(missing: Missing, case: Case) -> dict[str, Version]:
    """Return each library that once wanted the name and no longer does, with its last release that did."""
    contracts = _possible((*case.database.contracts, *case.database.other_contracts), missing, case)
    last_releases: dict[str, Version] = {}
    for contract in contracts:
        releases = case.database.releases(contract.user)
        using = [release for release in releases if matching_span(contract.when[contract.user], [release])]
        if using:
            last_releases[contract.user] = max(*using, last_releases.get(contract.user, using[0]))
    return {user: last for user, last in last_releases.items() if last < max(case.database.releases(user))}


def _possible(contracts: Iterable[Contract], missing: Missing, case: Case) -> list[Contract]:
    """Return the contracts about the missing name that the evaluator does not rule out."""
    about = [contract for contract in contracts if _is_about(contract, missing)]
    if missing.kind == "module":
        # A release may have the module, and lack only a name in it. So a contract about the module itself says more.
        about = [contract for contract in about if contract.name == missing.dotted] or about
    return [contract for contract in about if match_contract(contract, case.subject)]


def _is_about(contract: Contract, missing: Missing) -> bool:
    if missing.kind == "keyword":
        callee, _, keyword = contract.name.partition("(")
        called = missing.owner.removesuffix(".__init__").rpartition(".")[2]
        return keyword == f"{missing.name}=)" and called in ("__init__", callee.rpartition(".")[2])
    if missing.kind == "attribute":
        return contract.name.endswith(f".{missing.dotted}")
    is_package_absent = missing.kind == "module" and not missing.owner
    if is_package_absent != (contract.kind == "undeclared"):
        return False
    is_inside = missing.kind == "module" and contract.name.startswith(f"{missing.dotted}.")
    return contract.name == missing.dotted or (is_inside and contract.kind != "keyword")


def _is_pointed_to(contract: Contract, missing: Missing, case: Case) -> bool:
    """Return whether the frames lead to the contract's user; or, where they are cut short, it is known to be there."""
    if missing.user in (contract.user, case.known_package(contract.at)):
        return True
    if missing.kind == "keyword" and missing.caller(contract.needs, case) == contract.user:
        return True
    is_the_scripts = missing.user is None and missing.is_user_shown
    if is_the_scripts or missing.is_at_its_frame:
        return False
    is_above_gap = not missing.is_user_shown and contract.user in libraries_in(missing.raised, case)
    return is_above_gap or bool(case.versions(contract.user))


def _finding(contracts: Sequence[Contract], case: Case) -> Finding:
    breach = possible_breach(contracts, case.database)
    first = contracts[0]
    user = case.named(first.user)
    cause = f"In {_with_ranges(first.user, first)}, {first.at} {first.describe()}"
    if first.kind == "undeclared":
        title = f"{user} needs {first.needs}, and does not declare it"
        fix = f"Install it: pip install {first.needs}."
    else:
        title = f"{user} needs {first.name}, which the installed {case.named(first.needs)} lacks"
        fix = _fix(breach, case)
        if first.needs in first.when:
            cause += f", which is missing from {_with_ranges(first.needs, first)}"
    return breach.finding(title=title, cause=f"{cause}.", fix=fix)


def _with_ranges(package: str, contract: Contract) -> str:
    return package + " or ".join(format_specifier(span) for span in contract.when[package])


def _fix(breach: Breach, case: Case) -> str:
    first = breach.contracts[0]
    ways: list[str] = []
    for name, releases in breach.moves.items():
        # If the provider is too old for its user, a later user is unlikely to suit it either.
        is_provider_behind = name == first.user and any(way.startswith("upgrade") for way in ways)
        way = advise_move(name, releases.breaking, releases.fitting, case, only_down=is_provider_behind)
        if way:
            ways.append(way)
    if not ways:
        return f"Change {first.user} and {first.needs} together."
    upgrades_first = sorted(ways, reverse=True)
    return offer_ways(upgrades_first)
