"""One self-contained page of grids. The evaluator's verdicts are written into it, and its script only looks them up."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

from jinja2 import Environment as Templates
from packaging.version import Version

from ftenv import __version__
from ftenv.core.record import to_data
from ftenv.core.versions import is_vendors, public
from ftenv.database.database import Database
from ftenv.database.stacks import Stack, fails_with, trained_packages
from ftenv.judge.overview.choices import PageChoices
from ftenv.judge.overview.facts import FactScope, Marks, PageFact, page_facts
from ftenv.judge.overview.stacks import is_known_good

Data = dict[str, Any]


def matrix_page(database: Database) -> str:
    """Return the page's HTML."""
    templates = Templates(autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"sort_keys": True, "separators": (",", ":")}
    return templates.from_string(_part("page.html.jinja")).render(
        data=_data(PageChoices(database)),
        style=_part("page.css"),
        script=_part("page.js"),
        date=database.date,
        version=__version__,
    )


def _part(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _data(choices: PageChoices) -> Data:
    """Return all that the script shows. Many scopes share their marks, so each list of marks is stored once."""
    facts = page_facts(choices)
    scopes = [scope for fact in facts for scope in fact.scopes]
    marks = list(dict.fromkeys(scope.marks for scope in scopes))
    return {
        "releases": to_data(choices.releases),
        "gpus": to_data(choices.gpus),
        "drivers": choices.drivers,
        "features": list(choices.features),
        "marks": to_data(marks),
        "facts": _facts_data(facts, marks, choices),
        "stacks": [_stack_data(stack, scopes, choices) for stack in choices.database.trained_stacks],
    }


def _facts_data(facts: Sequence[PageFact], marks: Sequence[Marks], choices: PageChoices) -> list[Data]:
    """Return the facts, with each release and each list of marks given by its position."""
    mark_positions = {each: position for position, each in enumerate(marks)}
    release_positions = {}
    for name, releases in choices.releases.items():
        release_positions[name] = {release: position for position, release in enumerate(releases)}

    def scope_data(scope: FactScope) -> Data:
        positions = {}
        for name, releases in scope.releases.items():
            positions[name] = [release_positions[name][release] for release in releases]
        limits = {"capabilities": to_data(scope.capabilities), "drivers": scope.drivers, "without": scope.without}
        stated_limits = {name: limit for name, limit in limits.items() if limit is not None}
        return {"releases": positions, "marks": mark_positions[scope.marks], **stated_limits}

    return [{**to_data(fact.text), "scopes": [scope_data(scope) for scope in fact.scopes]} for fact in facts]


def _stack_data(stack: Stack, scopes: Sequence[FactScope], choices: PageChoices) -> Data:
    """A cell stands for default wheels. Another build on a GPU does not prove those, and a vendor's is in no cell."""
    builds = {name: stack.packages[name] for name in choices.releases if name in stack.packages}
    pins = {name: build if is_vendors(build) else public(build) for name, build in builds.items()}
    proofs = stack.gpu_proofs if pins == builds else ()
    return {
        "id": stack.id,
        "packages": to_data(pins),
        "builds": to_data({name: build for name, build in builds.items() if build.local}),
        "proofs": [{"capability": to_data(run.capability), "arch": run.arch} for run in proofs],
        "runs": [{"where": str(run), "gpu": run.is_on_a_gpu, "passed": run.passed} for run in stack.runs],
        "good": is_known_good(stack, choices.database),
        "speaks_for": sorted(trained_packages(stack, choices.database.features).intersection(pins)),
        "fails_with": [name for name, in_use in choices.features.items() if fails_with(stack, in_use)],
        "fits": _where_it_fits(pins, scopes, choices),
    }


def _where_it_fits(pins: Mapping[str, Version], scopes: Sequence[FactScope], choices: PageChoices) -> list[Data]:
    """Return the GPUs, drivers and features with which no fact is an error for a stack's pins."""
    against = [scope for scope in scopes if _covers(scope, pins)]
    with_bad_features = [(scope, _bad_features(scope.marks)) for scope in against]
    capabilities_by_fit = defaultdict(list)
    for capability in choices.capabilities:
        drivers_by_features = defaultdict(list)
        for driver in choices.drivers:
            features = set(range(len(choices.features)))
            for scope, bad_features in with_bad_features:
                if _is_on(scope, capability, driver):
                    features -= bad_features
            if features:
                drivers_by_features[tuple(sorted(features))].append(driver)
        for fitting, drivers in drivers_by_features.items():
            capabilities_by_fit[tuple(drivers), fitting].append(str(capability))
    return [
        {"capabilities": capabilities, "drivers": drivers, "features": features}
        for (drivers, features), capabilities in capabilities_by_fit.items()
    ]


def _covers(scope: FactScope, pins: Mapping[str, Version]) -> bool:
    if scope.without in pins:
        return False
    return all(name in pins and pins[name] in releases for name, releases in scope.releases.items())


def _is_on(scope: FactScope, capability: Version, driver: str) -> bool:
    has_gpu = scope.capabilities is None or capability in scope.capabilities
    has_driver = scope.drivers is None or driver in scope.drivers
    return has_gpu and has_driver


def _bad_features(marks: Marks) -> set[int]:
    return {position for position, mark in enumerate(marks) if mark and mark.level == "bad"}
