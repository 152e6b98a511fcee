"""The reasons behind a lock, in words."""

from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Finding
from ftenv.core.lock import Decision
from ftenv.core.versions import public
from ftenv.database.builds import TorchBuild
from ftenv.judge.evaluator.rules import rule_finding
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.evaluator.torch import obstacles, runnable, with_assumed_driver
from ftenv.judge.planner.attempt import Candidate
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.stacks import newest_torch


def decisions(goal: Goal, result: Candidate) -> list[Decision]:
    found = [*_torch(goal, result), *_steps(result)]
    explained = {(decision.package, decision.rule) for decision in found}
    found += [each for each in _avoided(goal, result) if (each.package, each.rule) not in explained]
    found += [Decision(name, result.version(name), why) for name, why in goal.added.items() if name != "torch"]
    return found


def _torch(goal: Goal, result: Candidate) -> Iterator[Decision]:
    database, target, version = goal.database, goal.target, result.version("torch")
    subject = Subject(goal.environment(result.pins), target, database)
    build = subject.torch_build
    if goal.provided:
        yield from (Decision(pin.name, pin.version, "kept as it is installed, so not locked") for pin in goal.provided)
        return
    if version is None or build is None:
        yield Decision("torch", version, "as requested; this build is not in the database")
        return
    defaults = {each.version: each for each in subject.builds if each.is_default}
    source = "the default wheel" if version.local is None else f"the {build.variant} build"
    if target.gpus:
        names = " and ".join(target.models.values())
        yield Decision("torch", version, f"{source} (CUDA {build.cuda}) has kernels for {names}")
    else:
        yield Decision("torch", version, f"{source}, to run on the CPU")
    if version.local and (why := _why_not(defaults[public(version)], goal)):
        yield Decision("torch", version, why, instead_of=f"the default {public(version)}")

    allowed = [release for release in defaults if release in goal.specifier("torch")]
    newest = max([*allowed, public(version)])
    if newest < max(defaults):
        yield Decision("torch", version, f"the request says torch{goal.specifier('torch')}", str(max(defaults)))
    if newest > public(version) and (why := _why_not(defaults[newest], goal)):
        yield Decision("torch", version, why, str(newest))
    usable = {each.version for each in runnable(target, database)}
    limit = result.attempt.limit("torch")
    better = max((release for release in allowed if release in usable and release in limit), default=version)
    if better > version:
        yield Decision("torch", version, _why_older(version, goal, result), str(better))


def _why_not(build: TorchBuild, goal: Goal) -> str | None:
    hardware = goal.database.hardware
    if found := obstacles(build, goal.target, hardware):
        return found[0].reason
    toolkit = hardware.toolkit(build.cuda) if build.cuda else None
    if toolkit and obstacles(build, with_assumed_driver(goal.target, hardware), hardware):
        return f"CUDA {toolkit.cuda.major} needs driver {toolkit.floor}, and the driver is not known (say --driver)"
    return None


def _why_older(version: Version, goal: Goal, result: Candidate) -> str:
    if any(pin.name == "torch" and pin.version == version for pin in goal.kept):
        return "kept from the existing lock (say --upgrade torch)"
    preferred = result.start and newest_torch(goal.database, result.start, SpecifierSet())
    if preferred == public(version) and "torch" not in goal.freed:
        return "no newer one was seen to pass every scenario with such a stack (say --upgrade torch)"
    return "the other requirements hold it back"


def _steps(result: Candidate) -> Iterator[Decision]:
    for step in result.attempt.steps:
        package = step.remedy.package
        if step.remedy.install:
            yield Decision(package, result.version(package), f"added: {step.reason}", rule=step.rule)
        elif result.version(package):
            yield Decision(package, result.version(package), step.reason, str(step.was), step.rule)


def _avoided(goal: Goal, result: Candidate) -> Iterator[Decision]:
    """Releases that the user's range allows and a rule forbids, even where the solver never proposed them."""
    environment = goal.environment(result.pins)
    for rule in (rule for rule in goal.database.rules if rule.id not in goal.allowed):
        for package in sorted(rule.when.packages.keys() & goal.specifiers.keys() & environment.packages.keys()):
            for span in rule.when.packages[package]:
                named = [Version(clause.version.removesuffix(".*")) for clause in span]
                sample = min((v for v in named if v in span and v in goal.specifiers[package]), default=None)
                if sample is None:
                    continue
                other = replace(environment, packages={**environment.packages, package: sample})
                verdict = rule_finding(rule, Subject(other, goal.target, goal.database))
                if isinstance(verdict, Finding) and verdict.severity == "error":
                    avoided = str(sample) if len(span) == 1 and str(span).startswith("==") else str(span)
                    yield Decision(package, result.version(package), rule.title, avoided, rule.id)
