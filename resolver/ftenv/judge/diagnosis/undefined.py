"""A name that was used without having been imported."""

import re
from collections.abc import Iterator

from ftenv.database.frames.history import exporter, releases_with, releases_without
from ftenv.judge.diagnosis.callers import acting_frames, libraries_in
from ftenv.judge.diagnosis.case import REMOTE_CODE, Case
from ftenv.judge.diagnosis.cause import Hypothesis, from_traceback
from ftenv.judge.diagnosis.patchers import patcher_of

_UNDEFINED = re.compile(r"name '(?P<name>\w+)' is not defined")


def undefined_names(case: Case) -> Iterator[Hypothesis]:
    """Yield why a name is undefined. A library skips the import from an optional package that is missing or too old."""
    for raised in case.chain:
        undefined = _UNDEFINED.search(raised.message)
        if undefined is None:
            continue
        name = undefined["name"]
        frame = next(acting_frames(raised), None)
        user = case.package_at(frame.path) if frame else None
        if user == REMOTE_CODE or patcher_of(user, case):
            continue
        is_class = name[0].isupper()
        provider = exporter(name, libraries_in(raised, case), database=case.database) if is_class else None
        if user:
            yield _in_a_library(name, user, provider if provider != user else None, case)
        elif provider and frame is None:
            yield _in_unknown_code(name, provider, case)


def _in_a_library(name: str, user: str, provider: str | None, case: Case) -> Hypothesis:
    if provider:
        cause = f"It imports the name from {provider} only if that is installed, and new enough."
        fix = f"{_advise_install(name, provider, case)}; or upgrade {user}."
    else:
        cause = (
            f"Either this release of {user} has a bug, or it skipped the import because an optional package, "
            "such as torch, accelerate or bitsandbytes, is missing or too old for it."
        )
        fix = f"Upgrade {user}, or install or upgrade the package that provides {name}."
    return from_traceback(
        finding_id="package-name-undefined",
        title=f"{case.named(user)} uses {name} without having imported it",
        cause=cause,
        fix=f"{fix} Restart a notebook.",
        packages=(user, provider) if provider else (user,),
        confidence="likely" if provider else "possible",
    )


def _in_unknown_code(name: str, provider: str, case: Case) -> Hypothesis:
    return from_traceback(
        finding_id="name-not-imported",
        title=f"{name} was not imported from {provider}",
        cause=f"A script lacks the import, or a library skipped it because {provider} is missing or too old.",
        fix=f"If the line is your own, add `from {provider.replace('-', '_')} import {name}`. "
        f"Otherwise: {_advise_install(name, provider, case)}.",
        category="code",
        confidence="possible",
    )


def _advise_install(name: str, provider: str, case: Case) -> str:
    having = releases_with(provider, name, database=case.database) or ()
    lacking = releases_without(provider, name, database=case.database)
    if having and any(release < having[0] for release in lacking):
        return f"Install {provider}, or upgrade {provider} to {having[0]} or later"
    return f"Install {provider}"
