"""Mistakes in `smoke/` that no schema can see."""

import re
from collections.abc import Iterator

from packaging.utils import is_normalized_name

from ftenv.core.errors import InputError
from ftenv.database.database import Database
from ftenv.database.launches import LAUNCHES_FOLDER, FrameworkLaunch


def lint_launches(database: Database) -> Iterator[str]:
    """Yield a line for each mistake."""
    try:
        launches = database.launches
    except InputError as error:
        yield str(error)
        return
    for name, launch in launches.items():
        for problem in (*_parts(launch), *_packages(name, launch), *_patterns(launch)):
            yield f"{LAUNCHES_FOLDER}/{name}.toml: {problem}"


def _parts(launch: FrameworkLaunch) -> Iterator[str]:
    if bool(launch.trainings) == bool(launch.why_untrained):
        yield "it needs either trainings or why_untrained"
    if all(entry.when for entry in launch.imports):
        yield "some of its imports must have no `when`, so that every release has one"
    if any(evidence.kind == "reproduced" for evidence in launch.evidence):
        yield "only `ftenv matrix verify` earns the label reproduced"


def _packages(name: str, launch: FrameworkLaunch) -> Iterator[str]:
    conditions = [pair for part in (*launch.imports, *launch.trainings) for pair in part.when.items()]
    for package, releases in conditions:
        if releases.is_unsatisfiable():
            yield f"no version of {package} is in {releases}"
    for package in (name, *launch.only_beside, *dict(conditions)):
        if not is_normalized_name(package):
            yield f"{package} is not a normalized package name"


def _patterns(launch: FrameworkLaunch) -> Iterator[str]:
    for pattern in launch.no_gpu:
        try:
            if re.search(pattern, ""):
                yield f"no_gpu {pattern!r} matches every error"
        except re.error as error:
            yield f"no_gpu {pattern!r}: {error}"
