"""Pins that do not answer the request: the marks of a bad merge, or of an edit by hand."""

from collections.abc import Iterator
from pathlib import Path

from ftenv.commands.lock.stored import config_settings, is_same_source
from ftenv.core.lock import Lock
from ftenv.core.pin import Pin
from ftenv.core.secrets.variables import expand
from ftenv.core.urls import local_path
from ftenv.judge.planner.goal import Goal


def faults(lock: Lock, goal: Goal, folder: Path) -> Iterator[str]:
    _, pins = lock.located(folder)
    yield from _missing(lock, pins, goal)
    names = [pin.name for pin in pins]
    yield from (f"{name} is locked twice" for name in dict.fromkeys(names) if names.count(name) > 1)
    for pin in pins:
        if pin.url and not pin.hashes and _is_a_file(pin.url):
            yield f"{pin.name} comes from {pin.url} with no hash"
        elif not _is_asked_for(pin, lock, goal):
            yield f"nothing asks for {pin.requirement}"
        if pin.config_settings != config_settings(pin, goal.wanted):
            yield f"the --config-settings of {pin.name} have changed"


def _missing(lock: Lock, pins: tuple[Pin, ...], goal: Goal) -> Iterator[str]:
    names = {pin.name for pin in lock.everything}
    yield from (f"it lacks {name}, which is requested" for name in sorted({*goal.named, *goal.added} - names))
    for url in goal.urls:
        if not any(pin.url and is_same_source(url, pin.url) for pin in pins):
            yield f"it lacks {url}, which is requested"
    # A folder's pin may bear the folder's name, where its dependencies give the project's.
    if not any(pin.url and not pin.hashes for pin in pins):
        parents = {parent: pin.name for pin in pins for parent in pin.via}
        yield from (f"it lacks {name}, which brought in {parents[name]}" for name in sorted(parents.keys() - names))


def _is_a_file(url: str) -> bool:
    """A repository and a folder can have no hash."""
    if url.startswith("file:"):
        return local_path(url).is_file()
    return not expand(url).startswith(("git+", "${"))


def _is_asked_for(pin: Pin, lock: Lock, goal: Goal) -> bool:
    is_decided = any(each.package == pin.name for each in lock.decisions)
    if pin.url is None:
        return bool(pin.via) or pin.name in goal.named or pin.name in goal.added or is_decided
    constrained = (each.url for each in goal.wanted.constraints if each.url)
    if any(is_same_source(url, pin.url) for url in (*goal.urls, *constrained)):
        return True
    if pin.hashes and is_decided and pin.name in goal.database.features.prebuilt:
        return True
    # The solvers let only a package that comes from a URL itself require another's.
    from_an_index = {each.name for each in lock.packages if not each.url}
    return not from_an_index.issuperset(pin.via)
