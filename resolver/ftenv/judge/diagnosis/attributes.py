"""Which releases give an object the attribute that it lacked, going by the name of its class."""

import datetime
from typing import NamedTuple

from packaging.version import Version

from ftenv.core.finding import Finding, derived
from ftenv.database.frames.classes import ClassTables, Resemblance
from ftenv.database.frames.history import releases_with
from ftenv.judge.diagnosis.callers import libraries_in
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.missing import Missing
from ftenv.judge.diagnosis.moves import advise_move, offer_ways, remedy, when_changed
from ftenv.judge.diagnosis.patchers import unpatched_name

# An attribute that arrived longer ago than these is more likely just unset than unknown to the code that lacks it.
_LONG_BEFORE_A_LOG = datetime.timedelta(days=365)
_LONG_AGO = datetime.timedelta(days=900)


class AttributeHistory(NamedTuple):
    """The releases of the package that decides on an attribute, oldest first."""

    package: str
    having: tuple[Version, ...]
    lacking: tuple[Version, ...]
    resemblance: Resemblance

    @property
    def is_in_newest(self) -> bool:
        return not self.lacking or self.having[-1] > self.lacking[-1]


def attribute_history(missing: Missing, case: Case) -> AttributeHistory | None:
    """Return the history in the most basic class that has one. Return None if no release has the attribute.

    A keyword of a class that declares no constructor, such as a dataclass, is one of its attributes.
    """
    tables = ClassTables(case.database)
    name = unpatched_name(missing.owner.removesuffix(".__init__"), case)
    resemblance = tables.identify(name, libraries_in(missing.raised, case))
    if resemblance is None or (missing.kind == "keyword" and not resemblance.is_same):
        return None
    for base in tables.ancestry(resemblance.known):
        table = tables.table(base.package)
        if resemblance.is_same and missing.name in tables.scope.packages[base.package].stubs:
            return None
        verdicts = table.attribute(base.name, missing.name)
        if verdicts.having:
            if missing.kind == "keyword" and verdicts.having <= table.method(base.name, "__init__").keys():
                return None
            having = tuple(sorted(verdicts.having))
            return AttributeHistory(base.package, having, tuple(sorted(verdicts.lacking)), resemblance)
    return None


def may_be_the_cause(history: AttributeHistory, missing: Missing, case: Case) -> bool:
    """Return whether it is credible that the installed release lacks the attribute."""
    if history.resemblance.is_loose and (history.is_in_newest or not _is_of_the_family(history, missing, case)):
        return False
    if missing.kind == "attribute" and missing.user == history.package:
        return False  # a release has what its own code uses
    if case.versions(history.package) or not history.is_in_newest:
        return True
    is_log_dated = case.date != case.database.date
    return _age(history, case) <= (_LONG_BEFORE_A_LOG if is_log_dated else _LONG_AGO)


def _is_of_the_family(history: AttributeHistory, missing: Missing, case: Case) -> bool:
    """Return whether more than the end of its name says that the class is of the library's kind."""
    if missing.user or releases_with(history.package, missing.owner, database=case.database):
        return True
    is_long_name = missing.name.strip("_").count("_") >= 2
    return is_long_name and not missing.is_user_shown


def outdated_subclass(history: AttributeHistory, missing: Missing, case: Case) -> Hypothesis | None:
    """Return a hypothesis if a library wants an attribute that it began to set, of a class that is not its own."""
    package, having, lacking, resemblance = history
    if missing.kind != "attribute" or missing.user != package or resemblance.is_same:
        return None
    installed = max(set(case.versions(package)).intersection(having), default=having[-1])
    earlier = [release for release in lacking if release < installed]
    if not earlier or _age(history, case) > _LONG_AGO:
        return None
    arrived = min(release for release in having if release > earlier[-1])
    other_fix = f"update the code that defines {missing.owner}, such as the model's remote code or a framework"
    finding = Finding(
        id="subclass-outdated",
        severity="error",
        category="version",
        title=f"{case.named(package)} needs {missing.dotted}, which that class does not set",
        cause=(
            f"{resemblance.known.name} gained it {when_changed(package, earlier[-1], arrived, case)}. "
            f"{missing.owner} was probably written for an earlier release, and replaces the code that sets it."
        ),
        fix=offer_ways([other_fix, advise_move(package, having, earlier, case, only_down=True)]),
        packages=(package,),
        evidence=(derived(f"the wheels of {package} {earlier[0]} to {having[-1]}"),),
        remedies=tuple(remedy(package, earlier, case)),
        other_fix=other_fix,
    )
    return Hypothesis(finding, "possible", Basis.COMPUTED)


def _age(history: AttributeHistory, case: Case) -> datetime.timedelta:
    """Return how long before the log the attribute arrived."""
    return case.date - case.database.releases(history.package).get(history.having[0], case.date)
