"""A lock's scripts, configs and models: where they are listed, how they are stored, and what they need."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ftenv.commands.lock.request import LockRequest
from ftenv.core.code import CodeNeeds
from ftenv.core.finding import NotChecked
from ftenv.core.lock import Lock
from ftenv.core.model import ModelFacts
from ftenv.core.pin import Pin
from ftenv.core.requirements import Requirements
from ftenv.core.urls import stored_path
from ftenv.core.versions import release_of
from ftenv.database.database import Database


def needs_of(
    request: LockRequest, files: Sequence[Path], previous: Lock | None, database: Database
) -> CodeNeeds | None:
    """Return what the request's code needs. A notebook among the `files` of requirements is code too."""
    notebooks = [file for file in files if file.suffix.lower() == ".ipynb"]
    scripts = list(dict.fromkeys([*(request.scripts or ()), *notebooks]))
    if not (scripts or request.configs or request.models):
        return None

    from ftenv.commands.code import CodeRequest, read_needs  # most locks do without the reader of code
    from ftenv.readers.run.configs import read_configs

    code_request = CodeRequest(
        scripts=scripts,
        models=request.models or (),
        offline=request.offline or request.check,
        known_models=previous.models if previous else (),
        configs=read_configs(request.configs or (), database.configs),
    )
    return read_needs(code_request, database).needs


def configured_frameworks(configs: Sequence[Path], database: Database) -> set[str]:
    """Return the packages of the frameworks whose files are among `configs`."""
    if not configs:
        return set()

    from ftenv.readers.run.configs import read_configs

    return {config.package for config in read_configs(configs, database.configs).frameworks}


def with_packages(wanted: Requirements, packages: set[str]) -> Requirements:
    """Return `wanted` as if the user had named `packages` too."""
    named = {canonicalize_name(requirement.name) for requirement in wanted.requirements}
    added = tuple(Requirement(name) for name in sorted(packages - named))
    return Requirements.joined([wanted, Requirements(added)])


def stored_model(name: str, folder: Path) -> str:
    """Return a hub id as it is, and a path as one from the lock's `folder` that cannot be taken for an id."""
    if not os.path.exists(name):  # noqa: PTH110 (pathlib's raises for a name that is too long)
        return name
    path = stored_path(Path(name), folder, is_fixed=Path(name).is_absolute())
    return path if path.startswith(("/", ".")) else f"./{path}"


def stored_facts(code: CodeNeeds | None, request: LockRequest) -> tuple[ModelFacts, ...]:
    """Return the models' facts as they are on any machine. One that a script names keeps the script's words."""
    stored = []
    for model in code.models if code else ():
        name = stored_model(model.name, request.folder) if request.models else model.name
        stored.append(replace(model, name=name, source="hub" if model.source == "cache" else model.source))
    return tuple(stored)


def unmet_uses(code: CodeNeeds | None, pins: Sequence[Pin]) -> dict[str, str]:
    """Return what the code may do and the pins do not fit, each with who does it. The key outlasts a line's moving."""
    if code is None:
        return {}
    releases = {pin.name: release_of(pin.version) for pin in pins if pin.version}
    unmet = [contract for contract in code.contracts if not contract.is_sure and contract.misfit_with(releases)]
    return {contract.does: contract.who for contract in unmet}


def unprovided_imports(code: CodeNeeds | None, pins: Sequence[Pin]) -> Iterator[NotChecked]:
    """Yield the imports of unknown packages, unless a pin is named much like the module."""
    names = [pin.name.replace("-", "") for pin in pins]
    for module, place in code.unknown_imports if code else ():
        word = module.lower().replace("_", "")
        if not any(word in name for name in names):
            reason = "no package is known for it, so none was added; if the lock lacks it, list it as a requirement"
            yield NotChecked(f"{place.brief} imports {module}", reason)
