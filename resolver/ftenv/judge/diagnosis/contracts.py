"""A missing name that the mined contracts know: who needs it, which releases lack it, and which side to move."""

from collections.abc import Sequence

from ftenv.core.finding import Finding, Remedy, derived
from ftenv.core.versions import spelled
from ftenv.database.contracts import Contract
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.missing import Missing
from ftenv.judge.diagnosis.moves import either, move, remedy, within


def from_contracts(missing: Missing, case: Case, *, guess: bool) -> Hypothesis | None:
    """With `guess`, a contract that ordinary training reaches is taken even if nothing points to its user."""
    ordinary = [each for each in case.database.contracts if _is_about(each, missing)]
    known = [*ordinary, *(each for each in case.database.other_contracts if _is_about(each, missing))]
    possible = [each for each in known if False not in (case.is_within(*limit) for limit in each.when.items())]
    fitting = [each for each in possible if _is_pointed_to(each, missing, case)]
    if guess and not fitting:
        fitting = [each for each in possible if each in ordinary and each.kind != "undeclared"]
    if not fitting:
        return None
    first = max(fitting, key=lambda each: (each.user == missing.user, sum(map(bool, map(case.versions, each.when)))))
    finding = _finding([each for each in fitting if each.id == first.id], case)
    return Hypothesis(finding, "certain" if all(map(case.versions, first.when)) else "likely", Basis.COMPUTED)


def _is_about(contract: Contract, missing: Missing) -> bool:
    if missing.kind == "keyword":
        callee, _, keyword = contract.name.partition("(")
        last = missing.owner.removesuffix(".__init__").rpartition(".")[2]
        return keyword == f"{missing.name}=)" and last in ("__init__", callee.rpartition(".")[2])
    if missing.kind == "attribute":
        return contract.name.endswith(f".{missing.dotted}")
    is_inside = missing.kind == "module" and contract.name.startswith(f"{missing.dotted}.")
    is_absent = missing.kind == "module" and not missing.owner
    return (contract.name == missing.dotted or is_inside) and is_absent == (contract.kind == "undeclared")


def _is_pointed_to(contract: Contract, missing: Missing, case: Case) -> bool:
    """The frames lead to the contract's user; or, where they are cut short, its version is known."""
    if missing.user in (contract.user, case.known_package(contract.at)):
        return True
    is_the_scripts = missing.user is None and bool(missing.raised.frames) and not missing.is_hidden
    return bool(case.versions(contract.user)) and not is_the_scripts and not missing.is_at_its_frame


def _finding(contracts: Sequence[Contract], case: Case) -> Finding:
    first = contracts[0]
    user, needs = first.user, first.needs
    ways: list[str | None] = []
    remedies: list[Remedy] = []
    for name in dict.fromkeys([needs, *first.when]):
        releases = case.database.releases(name)
        if bad := within((span for each in contracts for span in each.when.get(name, ())), releases):
            # If the provider is too old for its user, a later user is unlikely to suit it either.
            is_behind = name == user and any(way and way.startswith("upgrade") for way in ways)
            ways.append(move(name, bad, releases.keys() - bad, case, only_down=is_behind))
            remedies += remedy(name, releases.keys() - bad, case)
    ranges = {name: " or ".join(map(spelled, spans)) for name, spans in first.when.items()}
    cause = f"In {user}{ranges[user]}, {first.at} {first.describe()}"
    if first.kind == "undeclared":
        title = f"{case.named(user)} needs {needs}, and does not declare it"
        ways, remedies = [f"install it: pip install {needs}"], []
    else:
        title = f"{case.named(user)} needs {first.name}, which the installed {case.named(needs)} lacks"
        cause += f", which is missing from {needs}{ranges[needs]}" if needs in ranges else ""
    return Finding(
        first.id,
        "error",
        "version",
        title,
        f"{cause}.",
        either(sorted(filter(None, ways), reverse=True)) if any(ways) else f"Change {user} and {needs} together.",
        tuple(dict.fromkeys([user, needs, *first.when])),
        (derived(f"the wheels of {' and '.join(first.when)}"),),
        tuple(remedies),
    )
