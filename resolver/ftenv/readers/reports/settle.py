"""One answer from several claims: the most trusted, made more exact by any that agree with it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from packaging.version import Version

from ftenv.core.environment import Host
from ftenv.core.finding import NotChecked
from ftenv.core.target import Gpu, Target
from ftenv.core.versions import distinct, variant_of
from ftenv.database.stacks import CORE
from ftenv.readers.reports.gpus import settle_gpus
from ftenv.readers.reports.pasted import Pasted
from ftenv.readers.reports.sheet import Claim, Fact, Sheet, Trust

T = TypeVar("T")

_SUBJECTS: dict[Fact, str] = {"python": "Python", "driver": "the driver", "arch": "the CPU architecture"}


def settle(sheet: Sheet) -> Pasted:
    packages = {name: _version(name, sheet) for name in sorted(sheet.packages)}
    variants = {name: variant for name in sheet.variants if (variant := _variant(name, packages.get(name), sheet))}
    facts = {
        fact: value
        for fact, claims in sheet.facts.items()
        if (value := _best(claims, _extends, _SUBJECTS.get(fact), sheet))
    }
    gpus, counted = settle_gpus(sheet)
    known = sheet.database.features
    return Pasted(
        packages,
        variants,
        _target(facts, gpus),
        sheet.host or _host(facts),
        known.expand(sheet.features & known.features.keys()),
        tuple(sorted(sheet.formats, key=sheet.formats.__getitem__)),
        counted,
        tuple(dict.fromkeys(sheet.doubts)),
        {name: versions for name in packages if len(versions := _listed(name, sheet)) > 1},
    )


def _listed(name: str, sheet: Sheet) -> list[Version]:
    """The versions that listings give for a package that matters, unless a running process has the last word."""
    claims = [claim for claim in sheet.packages[name] if claim.value]
    if name not in sheet.database.covered or any(claim.trust > Trust.LISTED for claim in claims):
        return []
    return distinct(claim.value for claim in claims if claim.value and claim.trust == Trust.LISTED)


def _best(claims: Sequence[Claim[T]], refines: Callable[[T, T], bool], subject: str | None, sheet: Sheet) -> T | None:
    """None if equally trusted claims disagree. Only a disagreement on a `subject` is told."""
    best, *others = sorted(claims, key=lambda claim: -claim.trust)
    value = best.value
    for other in others:
        if refines(other.value, value):
            value = other.value
        elif not refines(value, other.value):
            lines = "lines {} and {}".format(*sorted((best.line, other.line)))
            if other.trust == best.trust:
                if subject:
                    sheet.doubts.append(NotChecked(subject, f"{lines} give both {value} and {other.value}"))
                if subject in CORE and best.trust > Trust.LISTED:
                    sheet.faults.append(f"{lines}: {subject} is both {value} and {other.value}; give one environment")
                return None
            if subject and other.trust > Trust.MENTIONED:
                reason = f"line {best.line} gives {value}, which is judged instead"
                sheet.doubts.append(NotChecked(f"{subject} {other.value}, on line {other.line}", reason))
    return value


def _extends(longer: str, shorter: str) -> bool:
    return f"{longer}.".startswith(f"{shorter}.")


def _adds_a_tag(tagged: Version, plain: Version) -> bool:
    return tagged == plain or (plain.local is None and Version(tagged.public) == plain)


def _version(name: str, sheet: Sheet) -> Version | None:
    claims = [Claim(claim.value, claim.trust, claim.line) for claim in sheet.packages[name] if claim.value]
    return _best(claims, _adds_a_tag, name if name in sheet.database.covered else None, sheet) if claims else None


def _variant(name: str, version: Version | None, sheet: Sheet) -> str | None:
    """A tag on the version comes first. A build that was listed beside another version is not this one's."""
    if version is None or variant_of(version):
        return None
    others = {claim.line for claim in sheet.packages[name] if claim.value and claim.value.release != version.release}
    claims = [claim for claim in sheet.variants[name] if claim.line not in others]
    return _best(claims, str.__eq__, f"{name}'s build", sheet) if claims else None


def _target(facts: dict[Fact, str], gpus: tuple[Gpu, ...] | None) -> Target:
    python = facts.get("python")
    # Before 3.9, platform.platform() gives the glibc that Python was linked against, which may be far older.
    modern = python is not None and Version(python) >= Version("3.9")
    return Target(
        gpus=gpus,
        driver=facts.get("driver"),
        driver_cuda=_parsed(facts.get("driver_cuda")) if "driver" in facts else None,
        arch=facts.get("arch"),
        glibc=_parsed(facts.get("glibc") or (facts.get("platform_glibc") if modern else None)),
        python=python,
    )


def _host(facts: dict[Fact, str]) -> Host | None:
    shm, ram = facts.get("shm_mb"), facts.get("ram_mb")
    host = Host(shm_mb=int(shm) if shm else None, ram_mb=int(ram) if ram else None, nvcc=_parsed(facts.get("nvcc")))
    return None if host == Host() else host


def _parsed(text: str | None) -> Version | None:
    return Version(text) if text else None
