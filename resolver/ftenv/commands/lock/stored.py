"""Requirements and URLs as a lock stores them: the same in any clone, and with no secret."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.core.lock import Lock
from ftenv.core.pin import Pin
from ftenv.core.requirements import Requirements
from ftenv.core.secrets.text import holds_secret, scrub
from ftenv.core.secrets.urls import without_login
from ftenv.core.secrets.variables import expand
from ftenv.core.urls import comparable, location, portable

_WITH_A_PLACE = re.compile(r"(?P<start>-e |[\w.-]+(?:\[.*?\])? ?@ |(?=[./]))(?P<place>[^\[]+?)(?P<end>\[.*| ; .*)?")


def stored_lines(wanted: Requirements, folder: Path) -> tuple[str, ...]:
    lines = {_stored(each, folder, wanted.fixed) for each in wanted.requirements}
    lines |= {str(replace(each, url=portable(each.url, folder, wanted.fixed))) for each in wanted.sources}
    return tuple(sorted(lines))


def _stored(requirement: Requirement, folder: Path, fixed: frozenset[str]) -> str:
    line = str(requirement)
    return line.replace(requirement.url, portable(requirement.url, folder, fixed)) if requirement.url else line


def meaning(line: str, folder: Path) -> str:
    """What a stored line stands for here, however its path is spelled."""
    line = without_login(expand(line))
    parts = _WITH_A_PLACE.fullmatch(line)
    if parts is None:
        return line
    return f"{parts['start']}{location(parts['place'], folder)}{parts['end'] or ''}"


def is_same_source(requested: str, locked: str) -> bool:
    """Whether a requirement's URL led to a pin's, which for a repository names the commit."""
    return _place(requested) == _place(locked)


def _place(url: str) -> str:
    place = comparable(url)
    if place.startswith("git+"):
        place = re.sub(r"(://[^/]*/[^@]*)@.*", r"\1", place).lower()
    return place.rstrip("/").removesuffix(".git")


def config_settings(pin: Pin, wanted: Requirements) -> tuple[str, ...]:
    """Those that the files give for a pin whose URL is absolute."""
    return tuple(
        each.assignment
        for each in wanted.config_settings
        if each.package == pin.name or (pin.url and is_same_source(each.package, pin.url))
    )


def secrets_in(lock: Lock) -> list[str]:
    """What the lock would give away, as it may be shown."""
    request, indexes = lock.request, lock.indexes
    urls = [*request.specs, *request.requirements, *request.constraints, request.torch_index]
    urls += [indexes.index_url, *indexes.extra_index_urls, *indexes.find_links, *(pin.url for pin in lock.packages)]
    found = [url for url in urls if url and holds_secret(url)]
    found += [each for pin in lock.packages for each in pin.config_settings if scrub(each) != each]
    return list(dict.fromkeys(map(scrub, found)))


def refuse_secrets(lock: Lock) -> None:
    if found := secrets_in(lock):
        raise InputError(
            f"the lock would hold a secret, so nothing was written: {found[0]}\n"
            "Put that part in an environment variable, and write ${VARIABLE} in its place. The lock keeps the "
            "variable, and ftenv, pip and uv expand it."
        )


def dropped_logins(wanted: Requirements) -> Iterator[NotChecked]:
    """An index's login is found again in the user's files and settings. That of one package's URL is not."""
    for url in (*(each.url for each in wanted.requirements), *(each.url for each in wanted.sources)):
        if url and without_login(url) != url:
            reason = "its login stays out of the lock; to install it, use .netrc or write the password as ${VARIABLE}"
            yield NotChecked(scrub(url), reason)
