"""A missing name or keyword that the history of a package's releases accounts for, whoever wanted it."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.version import Version

from ftenv.core.finding import Finding, derived
from ftenv.database.frames.history import exporter, provider, releases_with, releases_without
from ftenv.judge.diagnosis.attributes import attribute_history, may_be_the_cause, outdated_subclass
from ftenv.judge.diagnosis.callers import libraries_in
from ftenv.judge.diagnosis.case import REMOTE_CODE, Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.missing import Missing
from ftenv.judge.diagnosis.moves import advise_move, advise_update, offer_ways, remedy, when_changed
from ftenv.judge.diagnosis.patchers import unpatched_name

_MODEL_CONSTRUCTOR = re.compile(r"(?!Peft|Lora)\w+(?:For[A-Z]\w+|Model)\.__init__")
_FROM_PRETRAINED = "PreTrainedModel.from_pretrained"
_AHEAD_OF_A_RELEASE = datetime.timedelta(days=90)
"""A library may use what another has only in its repository yet."""


class _Query(NamedTuple):
    """What to look up in the history."""

    package: str
    name: str
    keyword: str | None = None


def from_history(missing: Missing, case: Case) -> Hypothesis | None:
    """Return a hypothesis if the name came with a later release, went with an earlier one, or is in none."""
    history = attribute_history(missing, case) if missing.kind == "attribute" else None
    if history is None:
        query = _query(missing, case)
        if query and (known := _from_names(query, missing, case)):
            return known
        if missing.kind == "keyword" and missing.owner.endswith(".__init__"):
            history = attribute_history(missing, case)
    if history is None:
        return None
    if not may_be_the_cause(history, missing, case):
        return outdated_subclass(history, missing, case)
    hypothesis = _hypothesis(missing, history.package, history.having, history.lacking, case)
    if hypothesis is None or history.resemblance.is_same:
        return hypothesis
    # The class is only taken for the library's, so a symptom that knows this very error says more.
    confidence = "possible" if history.resemblance.is_loose else hypothesis.confidence
    return replace(hypothesis, confidence=confidence, basis=Basis.GENERAL, support=(2,))


def _from_names(query: _Query, missing: Missing, case: Case) -> Hypothesis | None:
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

    if not known_to_lack and missing.kind == "keyword":
        # It takes **options, but the log shows that it refused this one.
        others = sorted(database.releases(package).keys() - set(having))
        hypothesis = _hypothesis(missing, package, having, others, case)
        return replace(hypothesis, confidence="likely") if hypothesis else None
    return _hypothesis(missing, package, having, known_to_lack, case)


def _hypothesis(
    missing: Missing, package: str, having: Sequence[Version], lacking: Sequence[Version], case: Case
) -> Hypothesis | None:
    """Return a hypothesis unless each release that the package may be at has the name."""
    versions = case.versions(package)
    suspects = [version for version in versions if _may_lack(version, having, lacking)]
    if not lacking or (versions and not suspects):
        return None
    if _arrived_after_its_caller(missing, package, having[0], case):
        return None
    surely_lacks_it = bool(versions) and set(versions) <= set(lacking)
    finding = _finding(missing, package, max(suspects or lacking), having, lacking, case)
    return Hypothesis(finding, "certain" if surely_lacks_it else "likely", Basis.COMPUTED)


def _arrived_after_its_caller(missing: Missing, package: str, first: Version, case: Case) -> bool:
    """Return whether the calling library is too old to have been written for the first release with the name."""
    caller = missing.caller(package, case)
    written = case.released(caller) if caller else None
    arrived = case.database.releases(package).get(first)
    return written is not None and arrived is not None and arrived - written > _AHEAD_OF_A_RELEASE


def _may_lack(version: Version, having: Sequence[Version], lacking: Sequence[Version]) -> bool:
    """A release that is not known either way is taken to have the name if those on both sides of it do."""
    known = sorted([*having, *lacking])
    below = max((release for release in known if release <= version), default=None)
    above = min((release for release in known if release >= version), default=None)
    return below not in having or above not in having


def class_owner(missing: Missing, case: Case) -> str | None:
    """Return the package of the class or function that lacks a keyword or an attribute, going by its bare name."""
    name = unpatched_name(missing.owner, case).partition(".")[0]
    return exporter(name, libraries_in(missing.raised, case), database=case.database) if name else None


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
    missing: Missing,
    package: str,
    installed: Version,
    having: Sequence[Version],
    lacking: Sequence[Version],
    case: Case,
) -> Finding:
    """Return the finding that the installed release is too old or too new for the name."""
    user = missing.caller(package, case)
    writer = case.named(user) if user else "the calling code"
    change_version = advise_move(package, lacking, having, case)

    later = [version for version in having if version > installed]
    if later:
        finding_id = f"{package}-name-too-new"
        title = f"{case.named(package)} does not yet have {missing.dotted}"
        added = min(later)
        verb = "arrived" if added == having[0] else "came back"
        last_without = max((version for version in lacking if version < added), default=installed)
        when = when_changed(package, last_without, added, case)
        cause = f"It {verb} {when}, so the installed {package} is too old for {writer}."
        fixes = [change_version]
        other_fixes = []
        if having[0] < installed:  # so the code may as well be from before it went
            fixes.append(advise_move(package, lacking, having, case, only_down=True))
            if user:
                other_fixes.append(advise_update(user, case))
        elif user not in (None, REMOTE_CODE):
            other_fixes.append(f"downgrade {user}")
        fixes += other_fixes
    else:
        finding_id = f"{package}-name-removed"
        title = f"{case.named(package)} no longer has {missing.dotted}"
        first_without = min((version for version in lacking if version > having[-1]), default=None)
        when = f"after {package} {having[-1]}"
        if first_without:
            when = when_changed(package, having[-1], first_without, case)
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


def _fixes_in_caller(missing: Missing, package: str, user: str | None, case: Case) -> list[str]:
    """Return the ways to do without a name that `package` has removed."""
    fixes = []
    if rename := case.database.rename(package, missing.owner, missing.name):
        fixes.append(f"in the calling code, {rename.instead}")
    elif not user:
        fixes.append(f"in the calling code, stop using {missing.name}")
    if user:
        fixes.append(advise_update(user, case))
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
