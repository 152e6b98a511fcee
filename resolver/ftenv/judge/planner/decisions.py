"""The reasons behind the search's answer, in words."""

from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding
from ftenv.core.lock import Decision
from ftenv.core.versions import public
from ftenv.database.builds import TorchBuild
from ftenv.database.rules import Rule
from ftenv.judge.evaluator.rules import rule_finding
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.evaluator.torch import obstacles, runnable, with_assumed_driver
from ftenv.judge.planner.attempt import Candidate
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.stacks import newest_torch


def decisions(goal: Goal, result: Candidate) -> list[Decision]:
    """Return why torch is the one that it is, which releases were avoided, and which packages were added."""
    found = list(_about_torch(goal, result))
    found += _about_exclusions(result)

    explained = {(decision.package, decision.rule) for decision in found}
    for decision in _about_avoided_releases(goal, result):
        if (decision.package, decision.rule) not in explained:
            found.append(decision)

    for name, reason in goal.added.items():
        if name != "torch":
            found.append(Decision(name, result.version(name), reason))
    return found


def _about_torch(goal: Goal, result: Candidate) -> Iterator[Decision]:
    if goal.provided:
        for pin in goal.provided:
            yield Decision(pin.name, pin.version, "kept as it is installed, so not locked")
        return

    version = result.version("torch")
    build = Subject(goal.environment(result.pins), goal.target, goal.database).torch_build
    if version is None or build is None:
        yield Decision("torch", version, "as requested; this build is not in the database")
        return

    source = "the default wheel" if version.local is None else f"the {build.variant} build"
    if goal.target.gpus:
        gpus = " and ".join(goal.target.models.values())
        yield Decision("torch", version, f"{source} (CUDA {build.cuda}) has kernels for {gpus}")
    else:
        yield Decision("torch", version, f"{source}, to run on the CPU")
    for other, reason in _torches_passed_over(version, goal, result):
        yield Decision("torch", version, reason, instead_of=other)


def _torches_passed_over(version: Version, goal: Goal, result: Candidate) -> Iterator[tuple[str, str]]:
    """Yield each torch that the user may have expected in place of `version`, with the reason against it."""
    defaults = {build.version: build for build in goal.torch_builds if build.is_default}
    release = public(version)
    if version.local and (reason := _why_it_cannot_run(defaults[release], goal)):
        yield f"the default {release}", reason

    specifier = goal.specifier("torch")
    allowed = [each for each in defaults if each in specifier]
    newest_known = max(defaults)
    newest_allowed = max([*allowed, release])
    if newest_allowed < newest_known:
        yield str(newest_known), f"the request says torch{specifier}"
    if newest_allowed > release and (reason := _why_it_cannot_run(defaults[newest_allowed], goal)):
        yield str(newest_allowed), reason

    can_run = {build.version for build in runnable(goal.target, goal.database)}
    limit = result.attempt.limit("torch")
    usable = [each for each in allowed if each in can_run and each in limit]
    newest_usable = max(usable, default=version)
    if newest_usable > version:
        yield str(newest_usable), _why_older(version, goal, result)


def _why_it_cannot_run(build: TorchBuild, goal: Goal) -> str | None:
    """Return why `build` cannot run on the target, or may not if the driver is unknown."""
    hardware = goal.database.hardware
    if found := obstacles(build, goal.target, hardware):
        return found[0].reason
    toolkit = hardware.toolkit(build.cuda) if build.cuda else None
    if toolkit and obstacles(build, with_assumed_driver(goal.target, hardware), hardware):
        return f"CUDA {toolkit.cuda.major} needs driver {toolkit.floor}, and the driver is not known (say --driver)"
    return None


def _why_older(version: Version, goal: Goal, result: Candidate) -> str:
    """Return why torch is at `version` though a newer one could run."""
    if goal.keeps("torch", version):
        return "kept from the existing lock (say --upgrade torch)"
    if result.start and "torch" not in goal.upgrading:
        preferred = newest_torch(goal.database, result.start, SpecifierSet())
        if preferred == public(version):
            return "no newer one was seen to pass every scenario with such a stack (say --upgrade torch)"
    return "the other requirements hold it back"


def _about_exclusions(result: Candidate) -> Iterator[Decision]:
    for exclusion in result.attempt.exclusions:
        package = exclusion.remedy.package
        version = result.version(package)
        if exclusion.remedy.install:
            yield Decision(package, version, f"added: {exclusion.reason}", rule=exclusion.rule)
        elif version:
            yield Decision(package, version, exclusion.reason, instead_of=str(exclusion.was), rule=exclusion.rule)


def _about_avoided_releases(goal: Goal, result: Candidate) -> Iterator[Decision]:
    """Yield the releases that the user's range allows and a rule forbids, even if the solver never proposed them."""
    environment = goal.environment(result.pins)
    limited = goal.specifiers.keys() & environment.packages.keys()
    for rule in goal.database.rules:
        if rule.id in goal.allowed:
            continue
        for package in sorted(rule.when.packages.keys() & limited):
            for avoided in _forbidden_spans(rule, package, environment, goal):
                yield Decision(package, result.version(package), rule.title, instead_of=avoided, rule=rule.id)


def _forbidden_spans(rule: Rule, package: str, environment: Environment, goal: Goal) -> Iterator[str]:
    """Yield each of the rule's spans in which an allowed release of `package` would be an error."""
    for span in rule.when.packages[package]:
        ends = [Version(clause.version.removesuffix(".*")) for clause in span]
        samples = [end for end in ends if end in span and end in goal.specifiers[package]]
        if not samples:
            continue
        sample = min(samples)
        moved = replace(environment, packages={**environment.packages, package: sample})
        verdict = rule_finding(rule, Subject(moved, goal.target, goal.database))
        if isinstance(verdict, Finding) and verdict.severity == "error":
            is_one_release = len(span) == 1 and str(span).startswith("==")
            yield str(sample) if is_one_release else str(span)
