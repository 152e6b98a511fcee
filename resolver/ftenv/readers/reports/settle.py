"""Makes one answer from several claims: the most trusted, made more exact by any that agree with it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from packaging.version import Version

from ftenv.core.environment import Host
from ftenv.core.finding import NotChecked
from ftenv.core.target import Gpu, Target
from ftenv.core.versions import distinct, variant_of
from ftenv.readers.reports.gpus import settle_gpus
from ftenv.readers.reports.pasted import Pasted
from ftenv.readers.reports.sheet import Claim, Fact, Sheet, Trust

T = TypeVar("T")

# The facts on which a disagreement is told, and what the note calls them.
_SUBJECTS: dict[Fact, str] = {"python": "Python", "driver": "the driver", "arch": "the CPU architecture"}


def settle(sheet: Sheet) -> Pasted:
    """Return the environment that the sheet's claims describe. Disagreements are added to its doubts and faults."""
    packages = {name: _settle_version(name, sheet) for name in sorted(sheet.packages)}
    variants = _settle_variants(packages, sheet)
    facts = _settle_facts(sheet)
    gpus, counted = settle_gpus(sheet)
    known = sheet.database.features
    return Pasted(
        packages=packages,
        variants=variants,
        target=_target(facts, gpus),
        host=sheet.host or _host(facts),
        features=known.expand(sheet.features & known.features.keys()),
        formats=tuple(sorted(sheet.formats, key=lambda name: sheet.formats[name])),
        counted=counted,
        doubts=tuple(dict.fromkeys(sheet.doubts)),
        repeated=_repeated(sheet),
    )


def _settle_version(name: str, sheet: Sheet) -> Version | None:
    claims = [Claim(claim.value, claim.trust, claim.line) for claim in sheet.packages[name] if claim.value]
    subject = name if name in sheet.database.covered else None
    return _best(claims, refines=_adds_a_tag, subject=subject, sheet=sheet)


def _settle_variants(packages: dict[str, Version | None], sheet: Sheet) -> dict[str, str]:
    """Return the builds that the text states. A tag on the version comes first, and leaves the package out here."""
    variants = {}
    for name, claims in sheet.variants.items():
        version = packages.get(name)
        if version is None:
            if all(claim.value == "rocm" for claim in claims):  # which matters even at an unknown version
                variants[name] = "rocm"
            continue
        if variant_of(version):
            continue
        # A build that was listed beside another version is not this one's.
        other_lines = {
            claim.line for claim in sheet.packages[name] if claim.value and claim.value.release != version.release
        }
        own_claims = [claim for claim in claims if claim.line not in other_lines]
        if variant := _best(own_claims, refines=str.__eq__, subject=f"{name}'s build", sheet=sheet):
            variants[name] = variant
    return variants


def _settle_facts(sheet: Sheet) -> dict[Fact, str]:
    facts = {}
    for fact, claims in sheet.facts.items():
        if value := _best(claims, refines=_extends, subject=_SUBJECTS.get(fact), sheet=sheet):
            facts[fact] = value
    return facts


def _repeated(sheet: Sheet) -> dict[str, list[Version]]:
    """Return the covered packages that listings give at several versions."""
    repeated = {}
    for name in sorted(sheet.packages):
        if name not in sheet.database.covered:
            continue
        claims = sheet.packages[name]
        if any(claim.value and claim.trust > Trust.LISTED for claim in claims):
            continue  # a running process has the last word
        versions = distinct(claim.value for claim in claims if claim.value and claim.trust == Trust.LISTED)
        if len(versions) > 1:
            repeated[name] = versions
    return repeated


def _best(
    claims: Sequence[Claim[T]], *, refines: Callable[[T, T], bool], subject: str | None, sheet: Sheet
) -> T | None:
    """Return the most trusted value, or None if there is no claim or equally trusted ones disagree.

    `refines(a, b)` is true if `a` says all that `b` does. Only a disagreement that has a `subject` is told.
    """
    if not claims:
        return None
    best, *others = sorted(claims, key=lambda claim: -claim.trust)
    value = best.value
    for other in others:
        if refines(other.value, value):
            value = other.value
            continue
        if refines(value, other.value):
            continue
        if other.trust == best.trust:
            if subject:
                _note_contradiction(subject, Claim(value, best.trust, best.line), other, sheet)
            return None
        if subject and other.trust > Trust.MENTIONED:
            reason = f"line {best.line} gives {value}, which is judged instead"
            sheet.doubts.append(NotChecked(f"{subject} {other.value}, on line {other.line}", reason))
    return value


def _note_contradiction(subject: str, one: Claim[T], other: Claim[T], sheet: Sheet) -> None:
    """Add a doubt. If running processes disagree on a core package, the text is of two environments: a fault."""
    first, second = sorted((one.line, other.line))
    lines = f"lines {first} and {second}"
    values = f"both {one.value} and {other.value}"
    sheet.doubts.append(NotChecked(subject, f"{lines} give {values}"))
    if subject in sheet.database.packages.core and one.trust > Trust.LISTED:
        sheet.faults.append(f"{lines}: {subject} is {values}; give one environment")


def _extends(longer: str, shorter: str) -> bool:
    """Return whether `longer` is `shorter`, perhaps with more numbers: 3.11.7 extends 3.11."""
    return f"{longer}.".startswith(f"{shorter}.")


def _adds_a_tag(tagged: Version, plain: Version) -> bool:
    """Return whether `tagged` is `plain`, perhaps with a tag such as +cu121."""
    if tagged == plain:
        return True
    return plain.local is None and Version(tagged.public) == plain


def _target(facts: dict[Fact, str], gpus: tuple[Gpu, ...] | None) -> Target:
    python = facts.get("python")
    glibc = facts.get("glibc")
    # Before 3.9, platform.platform() gives the glibc that Python was linked against, which may be far older.
    if glibc is None and python is not None and Version(python) >= Version("3.9"):
        glibc = facts.get("platform_glibc")
    driver_cuda = facts.get("driver_cuda") if "driver" in facts else None
    return Target(
        gpus=gpus,
        driver=facts.get("driver"),
        driver_cuda=_optional_version(driver_cuda),
        arch=facts.get("arch"),
        glibc=_optional_version(glibc),
        python=python,
    )


def _host(facts: dict[Fact, str]) -> Host | None:
    """Return the facts of the host, or None if the text states none."""
    host = Host(
        shm_mb=_optional_int(facts.get("shm_mb")),
        ram_mb=_optional_int(facts.get("ram_mb")),
        nvcc=_optional_version(facts.get("nvcc")),
    )
    return None if host == Host() else host


def _optional_version(text: str | None) -> Version | None:
    return Version(text) if text else None


def _optional_int(text: str | None) -> int | None:
    return int(text) if text else None
