"""A draft rule with its reproduction, as `ftenv matrix check` and `ftenv matrix verify` take them."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Effect, derived
from ftenv.core.record import to_data
from ftenv.core.versions import format_specifier, minor, release_of
from ftenv.database.rules import Condition, Rule

DRAFT_MARK = "# A draft by ftenv."
"""Both files have this line. Whoever finishes a draft removes it."""


@dataclass(frozen=True)
class BadReleases:
    """The releases of one package that have the fault."""

    package: str
    first: Version | None
    """None if the fault is that the package is absent."""
    last: Version | None = None
    """None if no release is known to mend it."""

    @property
    def specifier(self) -> SpecifierSet:
        if self.first is None:
            return SpecifierSet()
        first = release_of(self.first)
        if self.last is None:
            return SpecifierSet(f">={first}")
        last = release_of(self.last)
        return SpecifierSet(f"=={first}" if first == last else f">={first},<={last}")

    def __str__(self) -> str:
        if self.first is None:
            return f"no {self.package}"
        if self.last is None:
            return f"{self.package} {self.first} and later"
        if self.last == self.first:
            return f"{self.package} {self.first}"
        return f"{self.package} {self.first} to {self.last}"


@dataclass(frozen=True)
class BothSides:
    """Two stacks that were run, of which only one failed. Each pin is a requirement, such as peft==0.14.0."""

    bad: Sequence[str]
    """The pins that only the failing stack has."""
    good: Sequence[str]
    shared: Sequence[str]
    python: str
    date: datetime.date
    """The day of the runs."""
    seen_by: str
    """The command and the place, such as "ftenv bisect on cpu-gloo x2"."""
    as_of: datetime.date | None = None
    """The reproduction takes what is not pinned as of this day."""


@dataclass(frozen=True)
class Fault:
    """What goes wrong, and the code that shows it."""

    slug: str
    """The end of the rule's id."""
    what: str
    """It completes "With peft 0.14.0, ...", without a full stop."""
    message: str
    effect: Effect
    code: str
    """The body of the reproduction."""
    fails_with: str
    """A regular expression for the exception that `code` raises."""
    features: tuple[str, ...] = ()
    signatures: tuple[str, ...] = ()


@dataclass(frozen=True)
class Draft:
    rule: Rule
    rule_text: str
    script_text: str

    def files(self, matrices: Path) -> dict[Path, str]:
        """Return the two files, at their places in a database's folder."""
        folder = matrices / "rules"
        return {folder / f"{self.rule.id}.toml": self.rule_text, folder / f"{self.rule.id}.py": self.script_text}


def draft_rule(culprits: Sequence[BadReleases], fault: Fault, sides: BothSides) -> Draft:
    """Return the draft for a fault that takes all of `culprits` together."""
    together = " and ".join(map(str, culprits))
    cause = f"With {together}, {fault.what}"
    cause += f": {fault.message.rstrip('.')}." if fault.message else "."
    good_side = ", ".join(sides.good) or "a stack without it"
    bad_side = ", ".join(sides.bad) or together
    when = Condition(
        packages={each.package: (each.specifier,) for each in culprits if each.first},
        missing=tuple(each.package for each in culprits if each.first is None),
        features=fault.features,
    )
    rule = Rule(
        id=_id_for(culprits, fault),
        severity="error",
        category="version",
        effect=fault.effect,
        title=f"With {together}, {fault.what}",
        cause=cause,
        fix=f"Use {good_side}.",
        signatures=fault.signatures,
        when=when,
        evidence=(derived(f"{sides.seen_by}, {sides.date}: fails with {bad_side}; passes with {good_side}"),),
    )
    return Draft(rule, _rule_text(rule), _script_text(fault, sides))


def _id_for(culprits: Sequence[BadReleases], fault: Fault) -> str:
    names = [f"{each.package} {release_of(each.first) if each.first else 'missing'}" for each in culprits]
    words = re.findall(r"[a-z0-9]+", " ".join([*names, fault.slug]).lower())
    return "-".join(words)


def _rule_text(rule: Rule) -> str:
    data = to_data(rule)
    for package, spans in rule.when.packages.items():
        data["when"]["packages"][package] = [format_specifier(span) for span in spans]
    return f"{DRAFT_MARK} Say what the cause is, check the range, and remove this line.\n{tomlkit.dumps(data)}"


def _script_text(fault: Fault, sides: BothSides) -> str:
    dependencies = tomlkit.array()
    dependencies.extend(sides.shared)
    table: dict[str, object] = {"bad": list(sides.bad), "good": list(sides.good)}
    if sides.as_of:
        table["date"] = sides.as_of
    table["fails-with"] = fault.fails_with
    metadata = {
        "requires-python": f"=={minor(sides.python)}.*",
        "dependencies": dependencies.multiline(multiline=True),
        "tool": {"ftenv": table},
    }
    block = [f"# {line}".rstrip() for line in tomlkit.dumps(metadata).strip().split("\n")]
    return "\n".join(["# /// script", *block, "# ///", "", DRAFT_MARK, fault.code])
