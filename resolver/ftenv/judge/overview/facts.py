"""What the evaluator says against releases, for every GPU, driver and feature that the page offers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from msgspec import Struct
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Evidence, Finding, NotChecked
from ftenv.core.versions import public
from ftenv.database.contracts import Contract
from ftenv.database.rules import Rule
from ftenv.judge.evaluator.breach import general_evidence
from ftenv.judge.evaluator.conditions import match_condition, match_contract, matching_span
from ftenv.judge.evaluator.features import check_gpu_need
from ftenv.judge.evaluator.rules import proviso, rule_finding
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.evaluator.torch import obstacles
from ftenv.judge.overview.choices import ARCH, PageChoices, page_target

_AXES = 2


class Mark(Struct, frozen=True):
    """How a fact is shown."""

    level: Literal["bad", "caution", "note"]
    """A note is about a feature that was not chosen. Nearly every release has one, so it does not colour a cell."""
    proviso: str = ""


Marks: TypeAlias = tuple[Mark | None, ...]
"""One for each choice of feature. None where the fact does not apply."""


@dataclass(frozen=True)
class FactScope:
    """The cells and machines on which a fact has the same marks."""

    releases: Mapping[str, Sequence[Version]]
    marks: Marks
    capabilities: Sequence[Version] | None = None
    """None for every GPU."""
    drivers: Sequence[str] | None = None
    """None for every driver."""
    without: str | None = None
    """A package that the grid must not have, because other scopes speak for its releases."""


class FactText(Struct, frozen=True):
    id: str
    title: str
    cause: str
    fix: str
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True)
class PageFact:
    text: FactText
    scopes: Sequence[FactScope]


def page_facts(choices: PageChoices) -> list[PageFact]:
    """Return every fact that some grid can show."""
    database = choices.database
    facts = [_rule(rule, choices) for rule in database.rules if rule.severity != "info"]
    facts += [_contract(contract, choices) for contract in database.contracts]
    facts += _gpu_needs(choices)
    facts += _default_torch_wheels(choices)
    return [fact for fact in facts if fact.scopes]


def _rule(rule: Rule, choices: PageChoices) -> PageFact:
    text = FactText(rule.id, rule.title, rule.cause, rule.fix, rule.evidence)
    releases = _releases_within(rule.when.packages, choices)
    if releases is None:
        return PageFact(text, scopes=[])
    sample = _one_cell(releases)
    if rule.when.capability is None:  # then one GPU stands for all
        scopes = [FactScope(releases, _rule_marks(rule, sample, choices.capabilities[0], choices))]
    else:
        capabilities_by_marks = defaultdict(list)
        for capability in choices.capabilities:
            capabilities_by_marks[_rule_marks(rule, sample, capability, choices)].append(capability)
        scopes = [FactScope(releases, marks, capabilities) for marks, capabilities in capabilities_by_marks.items()]
    return PageFact(text, [scope for scope in scopes if any(scope.marks)])


def _rule_marks(rule: Rule, pins: Mapping[str, Version], capability: Version, choices: PageChoices) -> Marks:
    target = page_target(capability)
    marks = []
    for features in choices.features.values():
        subject = Subject(Environment(pins, features=features), target, choices.database)
        marks.append(_rule_mark(rule, subject))
    return tuple(marks)


def _rule_mark(rule: Rule, subject: Subject) -> Mark | None:
    result = rule_finding(rule, subject)
    if result is None:
        return None
    if isinstance(result, NotChecked):  # it turns on what the page cannot know, such as the Python version
        return Mark("caution")
    match = match_condition(rule.when, subject)
    if match and not match.is_certain:
        return Mark("note", proviso(rule, match))
    return _mark(result.severity)


def _contract(contract: Contract, choices: PageChoices) -> PageFact:
    text = FactText(
        id=contract.id,
        title=f"{contract.user} {contract.describe()}",
        cause=f"Ordinary training reaches {contract.at}, and this {contract.needs} does not provide it.",
        fix="",
        evidence=(general_evidence(contract),),
    )
    releases = _releases_within(contract.when, choices)
    if releases is None:
        return PageFact(text, scopes=[])
    subject = Subject(Environment(_one_cell(releases)), page_target(choices.capabilities[0]), choices.database)
    match = match_contract(contract, subject)
    if match is None or not match.is_certain:  # an undeclared package is harmless once `lock` has added it
        return PageFact(text, scopes=[])
    return PageFact(text, [FactScope(releases, _for_every_feature(Mark("bad"), choices))])


def _gpu_needs(choices: PageChoices) -> Iterator[PageFact]:
    """Yield what a feature needs and a GPU lacks. How grave that is depends on torch, if the grid has it."""
    for feature in choices.database.features.gpu:
        for capability in choices.capabilities:
            finding = _gpu_need(feature, capability, {}, choices)
            if finding is None:
                continue
            scopes = [FactScope({}, _with_feature(feature, finding, choices), [capability], without="torch")]
            releases_by_marks = defaultdict(list)
            for release in choices.releases["torch"]:
                with_torch = _gpu_need(feature, capability, {"torch": release}, choices)
                if with_torch:
                    releases_by_marks[_with_feature(feature, with_torch, choices)].append(release)
            for marks, releases in releases_by_marks.items():
                scopes.append(FactScope({"torch": releases}, marks, [capability]))
            text = FactText(finding.id, finding.title, finding.cause, finding.fix, finding.evidence)
            yield PageFact(text, scopes)


def _gpu_need(feature: str, capability: Version, pins: Mapping[str, Version], choices: PageChoices) -> Finding | None:
    subject = Subject(Environment(pins), page_target(capability), choices.database)
    for result in check_gpu_need(feature, subject):
        if isinstance(result, Finding):
            return result
    return None


def _default_torch_wheels(choices: PageChoices) -> Iterator[PageFact]:
    """Yield each reason why the default wheel of a torch release does not run on some GPU and driver."""
    # Machines with the same verdict share a scope, which keeps the page small.
    capabilities_by_verdict = defaultdict(list)
    for capability in choices.capabilities:
        drivers_by_verdict = defaultdict(list)
        for driver in choices.drivers:
            for (text, mark), releases in _default_wheels_on(capability, driver, choices).items():
                drivers_by_verdict[text, mark, tuple(releases)].append(driver)
        for verdict, drivers in drivers_by_verdict.items():
            capabilities_by_verdict[verdict, tuple(drivers)].append(capability)

    scopes_by_text = defaultdict(list)
    for (verdict, branches), capabilities in capabilities_by_verdict.items():
        text, mark, stopped = verdict
        scope = FactScope({"torch": stopped}, _for_every_feature(mark, choices), capabilities, branches)
        scopes_by_text[text].append(scope)
    for text, scopes in scopes_by_text.items():
        yield PageFact(text, scopes)


def _default_wheels_on(
    capability: Version, driver: str, choices: PageChoices
) -> dict[tuple[FactText, Mark], list[Version]]:
    """Return each obstacle on this machine, with the releases whose default wheel meets it."""
    database = choices.database
    target = page_target(capability, driver)
    judged = [(build, obstacles(build, target, database.hardware)) for build in database.torch_for(ARCH)]
    running = defaultdict(list)
    for build, found in judged:
        if not found:
            running[public(build.version)].append(str(build.version))

    releases = defaultdict(list)
    for build, found in judged:
        if not build.is_default or build.version not in database.releases("torch"):
            continue
        others = running[build.version]
        for obstacle in found:
            text = FactText(
                id=obstacle.id,
                title=f"The default wheel of torch: {obstacle.reason}",
                cause=obstacle.cause,
                fix=f"These builds on PyTorch's index do run: {', '.join(others)}." if others else "",
                evidence=obstacle.evidence,
            )
            releases[text, _mark(obstacle.severity)].append(build.version)
    return releases


def _releases_within(
    ranges: Mapping[str, Sequence[SpecifierSet]], choices: PageChoices
) -> dict[str, list[Version]] | None:
    """Return each package's releases that are in range, or None if no grid has a cell for them."""
    if not ranges or len(ranges) > _AXES:
        return None
    within = {}
    for name, spans in ranges.items():
        releases = choices.releases.get(name, ())
        within[name] = [release for release in releases if matching_span(spans, [release]) is not None]
    return within if all(within.values()) else None


def _one_cell(releases: Mapping[str, Sequence[Version]]) -> dict[str, Version]:
    """Return the pins of one cell. The verdict is the same in every cell that is in range."""
    return {name: versions[0] for name, versions in releases.items()}


def _mark(severity: str) -> Mark:
    return Mark("bad" if severity == "error" else "caution")


def _for_every_feature(mark: Mark, choices: PageChoices) -> Marks:
    return tuple(mark for _ in choices.features)


def _with_feature(feature: str, finding: Finding, choices: PageChoices) -> Marks:
    mark = _mark(finding.severity)
    return tuple(mark if feature in in_use else None for in_use in choices.features.values())
