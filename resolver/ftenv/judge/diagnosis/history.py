"""A missing name or keyword that the history of a package's releases accounts for, whoever wanted it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from packaging.version import Version

from ftenv.core.finding import Finding, derived
from ftenv.database.frames.history import provider, releases_with, releases_without
from ftenv.judge.diagnosis.case import REMOTE_CODE, Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.missing import Missing
from ftenv.judge.diagnosis.moves import advise_move, offer_ways, remedy
from ftenv.judge.diagnosis.patchers import unpatched_name

# A bare class name is looked for in these, in this order.
_CLASS_OWNERS = ("transformers", "trl", "peft", "accelerate", "datasets", "huggingface-hub")
_MODEL_CONSTRUCTOR = re.compile(r"(?!Peft|Lora)\w+(?:For[A-Z]\w+|Model)\.__init__")
_FROM_PRETRAINED = "PreTrainedModel.from_pretrained"


class _Query(NamedTuple):
    """What to look up in the history."""

    package: str
    name: str
    keyword: str | None = None


def from_history(missing: Missing, case: Case) -> Hypothesis | None:
    """Return a hypothesis if the name came with a later release, went with an earlier one, or is in none."""
    query = _query(missing, case)
    if query is None:
        return None
    database = case.database
    package, name, keyword = query
    if keyword:
        package, name = provider(package, name, keyword, database=database)
    having = releases_with(package, name, keyword, database=database)
    known_to_lack = releases_without(package, name, keyword, database=database)

    if having is None:
        return None
    if not having:
        if missing.kind == "keyword" and releases_with(package, name, database=database):
            return Hypothesis(_never_taken(missing, package, known_to_lack), "likely", Basis.GENERAL)
        return None

    lacking = known_to_lack
    if not lacking and missing.kind == "keyword":
        # It takes **options, but the log shows that it refused this one.
        lacking = tuple(sorted(database.releases(package).keys() - set(having)))
    versions = set(case.versions(package))
    surely_has_it = bool(versions) and versions <= set(having)
    if not lacking or surely_has_it:
        return None
    surely_lacks_it = bool(versions) and versions <= set(known_to_lack)
    finding = _finding(missing, package, having, lacking, case)
    return Hypothesis(finding, "certain" if surely_lacks_it else "likely", Basis.COMPUTED)


def class_owner(missing: Missing, case: Case) -> str | None:
    """Return the package of the class or function that lacks a keyword or an attribute, going by its bare name."""
    name = unpatched_name(missing.owner, case).partition(".")[0]
    for package in _CLASS_OWNERS:
        if releases_with(package, name, database=case.database):
            return package
    return None


def _query(missing: Missing, case: Case) -> _Query | None:
    owner = unpatched_name(missing.owner, case)
    if missing.kind in ("name", "module"):
        package = case.known_package(owner) if owner else None
        return _Query(package, missing.dotted) if package else None
    if missing.kind == "keyword" and _MODEL_CONSTRUCTOR.fullmatch(owner):
        return _Query("transformers", _FROM_PRETRAINED, missing.name)

    package = class_owner(missing, case)
    if not package:
        return None
    fields_are_keywords = owner.endswith(("Arguments", "Config"))
    if missing.kind == "keyword" or fields_are_keywords:
        return _Query(package, owner, missing.name)
    return _Query(package, missing.dotted)


def _finding(
    missing: Missing, package: str, having: Sequence[Version], lacking: Sequence[Version], case: Case
) -> Finding:
    """Return the finding that the installed release is too old or too new for the name."""
    candidates = [version for version in case.versions(package) if version not in having]
    installed = max(candidates or lacking)
    # Within one package, the keyword is the script's: it was only passed along.
    user = None if missing.user == package else missing.user
    writer = case.named(user) if user else "the calling code"
    change_version = advise_move(package, lacking, having, case)

    later = [version for version in having if version > installed]
    if later:
        finding_id = f"{package}-name-too-new"
        title = f"{case.named(package)} does not yet have {missing.dotted}"
        added = min(later)
        verb = "arrived" if added == having[0] else "came back"
        cause = f"It {verb} in {package} {added}, so the installed {package} is too old for {writer}."
        fixes = [change_version]
        other_fixes = []
        if user not in (None, REMOTE_CODE):
            other_fixes.append(f"downgrade {user}")
        fixes += other_fixes
    else:
        finding_id = f"{package}-name-removed"
        title = f"{case.named(package)} no longer has {missing.dotted}"
        when = _when_removed(package, installed, having, lacking, case)
        cause = f"It was removed {when}, and {writer} was written for an earlier release."
        other_fixes = _fixes_in_caller(missing, package, user, case)
        fixes = [*other_fixes, change_version]

    examined = [*having, *lacking]
    return Finding(
        id=finding_id,
        severity="error",
        category="version",
        title=title,
        cause=cause,
        fix=offer_ways(fixes),
        packages=(package,),
        evidence=(derived(f"the wheels of {package} {min(examined)} to {max(examined)}"),),
        remedies=tuple(remedy(package, having, case)),
        other_fix="; or ".join(other_fixes),
    )


def _when_removed(
    package: str, installed: Version, having: Sequence[Version], lacking: Sequence[Version], case: Case
) -> str:
    """Return "in PACKAGE VERSION" if the release that removed the name is known, and otherwise "after ..."."""
    last = max(version for version in having if version < installed)
    after_last = [version for version in case.database.releases(package) if version > last]
    following = min(after_last, default=installed)
    if following in lacking:
        return f"in {package} {following}"
    return f"after {package} {last}"


def _fixes_in_caller(missing: Missing, package: str, user: str | None, case: Case) -> list[str]:
    """Return the ways to do without a name that `package` has removed."""
    fixes = []
    if rename := case.database.rename(package, missing.owner, missing.name):
        fixes.append(f"in the calling code, {rename.instead}")
    elif not user:
        fixes.append(f"in the calling code, stop using {missing.name}")
    if user == REMOTE_CODE:
        fixes.append(f"update {user}")
    elif user:
        fixes.append(f"upgrade {user}")
    return fixes


def _never_taken(missing: Missing, package: str, lacking: Sequence[Version]) -> Finding:
    callee = missing.owner.removesuffix(".__init__")
    span = f"{lacking[0]} to {lacking[-1]}"
    return Finding(
        id="keyword-in-no-release",
        severity="error",
        category="code",
        title=f"{callee} has no argument {missing.name}",
        cause=(
            f"No release of {package} from {span} takes it. It is misspelt, belongs to another class, or comes from "
            f"a fork or a later {package}."
        ),
        fix=f"Remove {missing.name} from the call or the configuration file, or pass it to the class that takes it.",
        packages=(package,),
        evidence=(derived(f"the wheels of {package} {span}"),),
    )
