"""Mistakes in the database that no schema can see."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from packaging.utils import is_normalized_name

from ftenv.core.finding import Evidence
from ftenv.core.versions import NEGATABLE
from ftenv.database.database import Database
from ftenv.database.hardware import Hardware, words
from ftenv.database.rules import Condition, Rule
from ftenv.database.symptoms import PLACEHOLDER, Symptom


def lint_database(database: Database) -> Iterator[str]:
    features = database.features.features
    seen = {run.evidence for run in database.reproductions}
    yield from _hardware(database.hardware)
    for build in _repeated(f"{build.version} for {build.arch}" for build in database.torch):
        yield f"torch {build} is listed twice"
    for torch in database.torch:
        if torch.cuda and not (torch.sm and database.hardware.toolkit(torch.cuda)):
            yield f"torch {torch.version} lacks GPU architectures, or a driver floor for CUDA {torch.cuda}"
    for name, feature in features.items():
        yield from (f"feature {name} implies unknown {n}" for n in feature.implies if n not in features)
        yield from (f"feature {name} gives way to unknown {n}" for n in feature.assumed_unless if n not in features)
    yield from (f"[gpu.{name}] is no feature" for name in database.features.gpu if name not in features)
    for rule in database.rules:
        yield from (f"rule {rule.id}: unknown feature {n}" for n in rule.when.features if n not in features)
        yield from (f"rule {rule.id}: {problem}" for problem in _rule(rule))
        if any(each.kind == "reproduced" and each not in seen for each in rule.evidence):
            yield f"rule {rule.id}: only `ftenv matrix verify` earns the label reproduced"
    yield from (f"symptom {s.id}: {problem}" for s in database.symptoms for problem in _symptom(s))
    for rename in database.renames:
        if rename.package not in database.mined:
            yield f"renames.toml: no releases of {rename.package} are listed"
    for shared in sorted({each.id for each in database.rules} & {each.id for each in database.symptoms}):
        yield f"a rule and a symptom share the id {shared}"
    for contract in (*database.contracts, *database.other_contracts):
        unknown = contract.when.keys() - database.mined.keys()
        yield from (f"{contract.id}: no releases of {name} are listed" for name in sorted(unknown))
    yield from (f"stack {s.id} has no torch" for s in database.stacks if "torch" not in s.packages)
    for path in database.folders.files("releases"):
        for version, release in database.shipped(path.stem).items():
            if not re.fullmatch(r"(\s*[0-9a-f]{64}\b)+\s*", release.hashes):
                yield f"releases/{path.name}: {version} needs SHA-256 hashes"


def _hardware(hardware: Hardware) -> Iterator[str]:
    keys = [key for gpu in hardware.gpus for key in {"".join(words(n)) for n in (gpu.name, *gpu.aliases)}]
    yield from (f"two GPUs answer to {key}" for key in _repeated(keys))
    yield from (f"GPU {gpu.name} is in no family" for gpu in hardware.gpus if not hardware.family(gpu.capability))
    yield from (f"instance {name} is listed twice" for name in _repeated(i.name for i in hardware.instances))
    names = {gpu.name for gpu in hardware.gpus}
    yield from (f"instance {i.name} has unknown GPU {i.gpu}" for i in hardware.instances if i.gpu not in names)


def _rule(rule: Rule) -> Iterator[str]:
    if rule.when == Condition():
        yield "it has no condition"
    yield from _names((*rule.when.packages, *rule.when.missing))
    for name, spans in rule.when.packages.items():
        for span in spans:
            if span.is_unsatisfiable():
                yield f"no version of {name} is in {span}"
            if not {clause.operator for clause in span} <= NEGATABLE:
                yield f"{name}{span} may use only {' '.join(sorted(NEGATABLE))}"
    yield from _sources(rule.evidence)
    yield from _patterns((*rule.signatures, *rule.context))


def _symptom(symptom: Symptom) -> Iterator[str]:
    yield from _names(symptom.packages)
    yield from _sources(symptom.evidence)
    if any(each.kind == "reproduced" for each in symptom.evidence):
        yield "only `ftenv matrix verify` earns the label reproduced"
    if broken := list(_patterns((*symptom.signatures, *symptom.context, *symptom.unless))):
        yield from broken
        return
    wanted = set(PLACEHOLDER.findall(f"{symptom.title} {symptom.cause} {symptom.fix}"))
    wanted -= {name for pattern in symptom.context for name in re.compile(pattern).groupindex}
    for signature in symptom.signatures:
        for name in sorted(wanted - re.compile(signature).groupindex.keys()):
            yield f"signature {signature!r} has no group for {{{name}}}"
    for number, example in enumerate(symptom.examples, 1):
        lines = example.splitlines()
        if not any(_occurs(signature, lines) for signature in symptom.signatures):
            yield f"no signature matches example {number}"
        yield from (f"example {number} lacks the context {p!r}" for p in symptom.context if not _occurs(p, lines))
        yield from (f"example {number} is excluded by {p!r}" for p in symptom.unless if _occurs(p, lines))


def _occurs(pattern: str, lines: Iterable[str]) -> bool:
    return any(re.search(pattern, line.strip()) for line in lines)


def _names(packages: Iterable[str]) -> Iterator[str]:
    yield from (f"{name} is not a normalized package name" for name in packages if not is_normalized_name(name))


def _sources(evidence: Iterable[Evidence]) -> Iterator[str]:
    for each in evidence:
        if each.kind == "reported" and not each.source.startswith("https://"):
            yield "reported evidence needs a URL"


def _patterns(patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            yield f"signature {pattern!r}: {error}"


def _repeated(items: Iterable[str]) -> list[str]:
    return [item for item, count in Counter(items).items() if count > 1]
