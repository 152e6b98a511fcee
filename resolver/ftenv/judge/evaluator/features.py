"""Whether the features that the user named can work at all: their packages are there, and the GPU has what they use."""

from packaging.specifiers import SpecifierSet

from ftenv.core.finding import Finding, NotChecked, Remedy, derived
from ftenv.core.versions import outside
from ftenv.database.rules import GpuNeed
from ftenv.judge.evaluator.subject import Results, Subject


def check_features(subject: Subject) -> Results:
    environment, table = subject.environment, subject.database.features
    for name in sorted(environment.features - environment.revealed):
        if name in table.features:
            yield from _packages(name, subject)
        if name in table.gpu:
            yield from _gpus(name, table.gpu[name], subject)


def _packages(name: str, subject: Subject) -> Results:
    environment = subject.environment
    for package in subject.database.features.features[name].missing_from(environment.packages):
        if not environment.complete:
            yield NotChecked(name, f"it needs {package}, which is not listed")
            continue
        yield Finding(
            f"{package}-missing",
            "error",
            "version",
            f"{name} needs {package}, which is not installed",
            "The run stops when it first needs the package.",
            f"Install {package}; `ftenv lock --with {name}` finds a version that fits.",
            (package,),
            (derived("the environment's installed packages"),),
            (Remedy(package, SpecifierSet(), install=True),),
        )


def _gpus(name: str, need: GpuNeed, subject: Subject) -> Results:
    target, torch = subject.target, subject.releases.get("torch")
    if target.gpus is None:
        yield NotChecked(name, "the GPU is not known; name it with --gpu")
    lacking = [
        f"{gpu} (capability {capability})"
        for capability, gpu in target.models.items()
        if capability not in need.capability
    ]
    if not lacking:
        return
    is_fatal = torch is not None and torch in need.fails_with_torch
    remedies = tuple(Remedy("torch", way_out) for way_out in outside(need.fails_with_torch))
    yield Finding(
        f"{name}-not-in-gpu",
        "error" if is_fatal else "warning",
        "hardware",
        f"there is no {name} in {' or '.join(lacking)}",
        need.cause,
        need.fix,
        evidence=need.evidence,
        remedies=remedies if is_fatal else (),
    )
