"""Of two libraries that do not fit one another, which is likely behind."""

from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.versions import format_specifier
from ftenv.judge.diagnosis.case import Case

_DAYS_APART = 60
"""Releases that are closer than this are of one time, and their dates tell nothing."""


class Pair(NamedTuple):
    user: str
    """The library that is built on the other."""
    provider: str


def pair_of(inner: str, outer: str, case: Case) -> Pair:
    """Return the two in their roles. Unless the inner one declares the outer, the outer is the user."""
    if _declares(inner, outer, case) and not _declares(outer, inner, case):
        return Pair(user=inner, provider=outer)
    if case.database.declared(outer) and not case.database.declared(inner):
        return Pair(user=inner, provider=outer)
    return Pair(user=outer, provider=inner)


def which_is_behind(pair: Pair, case: Case) -> tuple[str, str]:
    """Return a sentence that says which of the two is likely behind and why, and the fix that follows from it."""
    user, provider = pair
    wanted = _declared_range(pair, case)
    installed = case.versions(provider)
    if wanted and installed and not any(wanted.contains(version) for version in installed):
        requirement = f"{provider}{format_specifier(wanted)}"
        is_too_old = all(_is_below(version, wanted) for version in installed)
        behind, other_way = (provider, f"downgrade {user}") if is_too_old else (user, f"upgrade {user}")
        verb = "Upgrade" if is_too_old else "Downgrade"
        reason = f"{behind} is behind: {case.named(user)} declares {requirement}."
        return reason, f"{verb} {provider}: pip install '{requirement}'; or {other_way}."

    upgrade_user = f"Upgrade {user}; or, if it is the newest, downgrade {provider} to a release of its time."
    user_date = case.released(user)
    provider_date = case.released(provider)
    if not user_date or not provider_date or abs((user_date - provider_date).days) < _DAYS_APART:
        reason = f"{user} is likely behind, since it is built on {provider} and has to follow its changes."
        return reason, f"{upgrade_user} If {provider} is the older of the two, upgrade {provider}."

    dates = f"{user} is of {user_date:%B %Y}, and {provider} of {provider_date:%B %Y}"
    if user_date < provider_date:
        return f"{user} is likely behind: {dates}.", upgrade_user
    return f"{provider} is likely behind: {dates}.", f"Upgrade {provider}; or downgrade {user}."


def _declares(user: str, provider: str, case: Case) -> bool:
    declared = case.database.declared(user)
    return declared is not None and any(need.name == provider for need in declared.requires)


def _declared_range(pair: Pair, case: Case) -> SpecifierSet | None:
    """Return what the user asks of the provider, if the user's release is known and asks for a range."""
    declared = case.database.declared(pair.user)
    versions = case.versions(pair.user)
    if declared is None or len(versions) != 1:
        return None
    for need in declared.requires:
        is_about_it = need.name == pair.provider and not need.marker
        if is_about_it and need.specifier and declared.includes(need.releases, versions[0]):
            return SpecifierSet(need.specifier)
    return None


def _is_below(version: Version, wanted: SpecifierSet) -> bool:
    floors = [clause.version.removesuffix(".*") for clause in wanted if clause.operator in (">=", ">", "==", "~=")]
    return any(version < Version(floor) for floor in floors)
