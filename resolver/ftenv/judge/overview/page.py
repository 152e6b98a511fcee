"""One self-contained page of grids. Every verdict is worked out here; its script only looks them up."""

import json
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from typing import Any

from jinja2 import Environment as Templates
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv import __version__
from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, derived
from ftenv.core.record import to_data
from ftenv.core.target import Gpu, Target
from ftenv.core.versions import public
from ftenv.database.database import Database
from ftenv.database.stacks import CORE
from ftenv.judge.evaluator.rules import rule_finding
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.evaluator.torch import obstacles

Data = dict[str, Any]
_ARCH = "x86_64"


def matrix_page(database: Database) -> str:
    parts = {name: resources.files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js")}
    template = resources.files(__package__).joinpath("page.html.jinja").read_text("utf-8")
    fields = {"style": parts["page.css"], "script": parts["page.js"], "date": database.date, "version": __version__}
    return Templates(autoescape=True).from_string(template).render(data=_data(database), **fields)


def _data(database: Database) -> Data:
    hardware, features = database.hardware, database.features
    names = [name for name in dict.fromkeys([*CORE, *database.mined]) if name in database.mined]
    releases = {name: sorted(database.releases(name), reverse=True) for name in names}
    gpus = {gpu.name: gpu.capability for gpu in hardware.gpus if gpu.arch in (None, _ARCH)}
    capabilities = sorted(set(gpus.values()))
    branches = {driver[:3] for toolkit in hardware.toolkits for driver in (toolkit.floor, toolkit.driver) if driver}
    drivers = sorted(branches, reverse=True)
    facts = [*_rules(database, releases, capabilities), *_contracts(database, releases)]
    return {
        "releases": {name: list(map(str, versions)) for name, versions in releases.items()},
        "gpus": {name: str(capability) for name, capability in sorted(gpus.items())},
        "drivers": drivers,
        "features": {name: sorted(features.expand([name])) for name in features.features},
        "facts": [*facts, *_builds(database, releases["torch"], capabilities, drivers)],
        "stacks": [
            {
                "id": stack.id,
                "packages": {name: str(public(stack.packages[name])) for name in names if name in stack.packages},
                "runs": [{"where": str(run), "passed": run.passed} for run in stack.runs],
            }
            for stack in database.stacks
        ],
    }


def _within(ranges: Mapping[str, Sequence[SpecifierSet]], releases: Mapping[str, list[Version]]) -> Data | None:
    """By package, the positions of its releases that are in range. None where no grid could show the fact."""
    if not ranges or len(ranges) > 2 or ranges.keys() - releases.keys():
        return None
    found = {
        name: [at for at, release in enumerate(releases[name]) if any(release in span for span in spans)]
        for name, spans in ranges.items()
    }
    return found if all(found.values()) else None


def _rules(database: Database, releases: Mapping[str, list[Version]], capabilities: list[Version]) -> Iterator[Data]:
    for rule in database.rules:
        if rule.severity == "info" or not (within := _within(rule.when.packages, releases)):
            continue
        sample = {name: releases[name][positions[0]] for name, positions in within.items()}
        environment = Environment(sample, features=database.features.expand(rule.when.features))
        subjects = {str(each): Subject(environment, _target(each, None), database) for each in capabilities}
        verdicts = {name: rule_finding(rule, subject) for name, subject in subjects.items()}
        if on := [name for name, verdict in verdicts.items() if verdict]:
            # What the page cannot know, such as the Python version, leaves only a caution.
            is_certain = rule.severity == "error" and isinstance(verdicts[on[0]], Finding)
            texts = {name: to_data(getattr(rule, name)) for name in ("id", "title", "cause", "fix", "evidence")}
            only = {"capabilities": on} if len(on) < len(verdicts) else {}
            hushed = [name for name in rule.when.features if database.features.features[name].hushes(rule.severity)]
            uses = {"features": rule.when.features, "hushed": hushed}
            yield {**texts, **only, **uses, "releases": within, "blocks": is_certain}


def _contracts(database: Database, releases: Mapping[str, list[Version]]) -> Iterator[Data]:
    for contract in database.contracts:
        # An undeclared package is harmless once it is installed, which `lock` sees to.
        if contract.kind != "undeclared" and (within := _within(contract.when, releases)):
            yield {
                "id": contract.id,
                "title": f"{contract.user} {contract.describe()}",
                "cause": f"Ordinary training reaches {contract.at}, and this {contract.needs} does not provide it.",
                "evidence": to_data([derived(f"the wheels of {' and '.join(contract.when)}")]),
                "releases": within,
                "blocks": True,
            }


def _builds(database: Database, torch: list[Version], capabilities: list[Version], drivers: list[str]) -> list[Data]:
    """Against the default wheel of each torch release, with the targets where it holds."""
    builds = database.torch_for(_ARCH)
    facts: dict[str, Data] = {}
    for capability in capabilities:
        for driver in drivers:
            found = {each: obstacles(each, _target(capability, driver), database.hardware) for each in builds}
            runs = [each.version for each in builds if not found[each]]
            for build in (each for each in builds if each.is_default and each.version in torch):
                others = [str(version) for version in runs if public(version) == build.version]
                for obstacle in found[build]:
                    fact = {
                        "id": obstacle.id,
                        "title": f"The default wheel of torch: {obstacle.reason}",
                        "cause": obstacle.cause,
                        "fix": f"These builds on PyTorch's index do run: {', '.join(others)}." if others else "",
                        "evidence": to_data(obstacle.evidence),
                        "blocks": obstacle.severity == "error",
                    }
                    targets = facts.setdefault(json.dumps(fact), {**fact, "targets": {}})["targets"]
                    targets.setdefault(f"{capability} {driver}", []).append(torch.index(build.version))
    return list(facts.values())


def _target(capability: Version, driver: str | None) -> Target:
    return Target((Gpu("this GPU", capability),), driver, arch=_ARCH)
