"""Curated rules, in three-valued logic: None is unknown."""

from collections.abc import Iterable, Iterator

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Finding, NotChecked, Remedy
from ftenv.core.versions import outside, spelled
from ftenv.database.rules import Condition, Rule
from ftenv.judge.evaluator.subject import Results, Subject

Truth = bool | None


def check_rules(subject: Subject) -> Results:
    for name, version in subject.environment.packages.items():
        if version is None and name in subject.database.covered and name != "torch":
            yield NotChecked(name, "its version is not known")
    for rule in subject.database.rules:
        if result := rule_finding(rule, subject):
            yield result


def rule_finding(rule: Rule, subject: Subject) -> Finding | NotChecked | None:
    """Where only a feature's use, or one unlisted version, is unknown, an error becomes a warning."""
    when = rule.when
    matched = {name: _matching(spans, subject.releases.get(name)) for name, spans in when.packages.items()}
    spans = {name: span for name, span in matched.items() if span is not None}
    unlisted = [name for name in matched if name not in spans]
    if unlisted and not (spans and len(unlisted) == 1 and unlisted[0] in subject.unlisted):
        return None
    facts = dict(_facts(when, subject))
    features = {name: _in_use(name, subject) for name in when.features}
    unsure = [name for name, used in features.items() if used is None]
    if False in (*facts.values(), *features.values()):
        return None
    known = subject.database.features.features
    if any(known[name].hushes(rule.severity) for name in set(unsure) - subject.environment.hinted):
        return None
    if unknown := [fact for fact, truth in facts.items() if truth is None]:
        return None if unsure or unlisted else NotChecked(f"rule {rule.id}", f"unknown: {'; '.join(unknown)}")
    unsure += [f"{name}{' or '.join(map(spelled, when.packages[name]))}" for name in unlisted]
    versions = " with ".join(f"{name} {subject.version(name)}" for name in spans)
    title = f"{versions}: {rule.title}" if versions else rule.title
    if unsure:
        title += f" (if you use {' with '.join(unsure)})"
    elif assumed := [name for name in when.features if name not in subject.environment.features]:
        title += f" (on several GPUs, {assumed[0]} is assumed unless --with names another way)"
    return Finding(
        rule.id,
        "warning" if unsure and rule.severity == "error" else rule.severity,
        rule.category,
        title,
        rule.cause,
        rule.fix,
        (*when.packages, *when.missing),
        rule.evidence,
        (
            *(Remedy(name, SpecifierSet(), install=True) for name in when.missing),
            *(Remedy(name, way_out) for name, span in spans.items() for way_out in outside(span)),
        ),
    )


def _matching(spans: Iterable[SpecifierSet], version: Version | None) -> SpecifierSet | None:
    return next((span for span in spans if version in span), None) if version else None


def _facts(when: Condition, subject: Subject) -> Iterator[tuple[str, Truth]]:
    environment, target = subject.environment, subject.target
    for name in when.missing:
        yield (
            f"whether {name} is installed",
            name not in environment.packages and (environment.complete or None),
        )
    if when.python is not None:
        yield "the Python version", target.python in when.python if target.python else None
    if when.cpu:
        yield "the GPU", None if target.gpus is None else not target.gpus
    if when.capability is not None:
        unknown = target.gpus is None or any(gpu.capability is None for gpu in target.gpus)
        hit = any(capability in when.capability for capability in target.models)
        yield "the GPU", None if unknown and not hit else hit
    if when.shm_below_mb is not None:
        shm = environment.host.shm_mb if environment.host else None
        yield "the size of /dev/shm", None if shm is None else shm < when.shm_below_mb


def _in_use(feature: str, subject: Subject) -> Truth:
    environment, features = subject.environment, subject.database.features
    if feature in environment.features:
        return True
    if feature in environment.unused:
        return False
    rivals = features.features[feature].assumed_unless
    if rivals and len(subject.target.gpus or ()) > 1 and environment.features.isdisjoint(rivals):
        return True
    needed = {package for name in features.expand([feature]) for package in features.features[name].packages}
    return False if environment.complete and not needed <= environment.packages.keys() else None
