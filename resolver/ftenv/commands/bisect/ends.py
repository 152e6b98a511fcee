"""The two ends as stacks that can be installed on this machine, and the indexes that have them."""

import os
import platform
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace
from packaging.version import Version

from ftenv.commands.lock.target import target_from
from ftenv.core.errors import FtenvError, InputError, UnreachableError
from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.reporter import Reporter
from ftenv.core.solving import Problem
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.core.urls import local_path
from ftenv.core.versions import minor, public, variant_of
from ftenv.database.database import Database
from ftenv.judge.changes.snapshot import Snapshot
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.planner.goal import BUILT_PER_VARIANT
from ftenv.judge.planner.torch_pages import pages_of
from ftenv.system.machine.detect import detect_machine
from ftenv.system.settings.for_lock import indexes_for
from ftenv.system.settings.tools import pip_settings, unseen_by, uv_settings
from ftenv.system.solvers.uv import Uv

Pins = Mapping[str, Pin]


@dataclass(frozen=True)
class Ends:
    good: Pins
    bad: Pins
    uv: Uv
    """For this machine, with every index that either end needs."""
    stated: Indexes
    """Those of the indexes that do not come from the user's settings. They hold no login."""


def trial_target(good: Snapshot, bad: Snapshot, python: str | None, database: Database, *, cpu: bool) -> Target:
    """Return this machine, with the one Python that every trial uses."""
    here = detect_machine(database.hardware).target
    python = python or bad.target.python or good.target.python or platform.python_version()
    flags = TargetFlags(gpu="cpu" if cpu or not here.gpus else None, python_version=python)
    return target_from(flags, here, database.hardware)


def other_pythons(snapshots: Iterable[Snapshot], target: Target) -> Iterator[str]:
    """Yield a note for each end that has another Python than the trials."""
    for snapshot in snapshots:
        if snapshot.target.python and minor(snapshot.target.python) != target.python:
            yield f"{snapshot.name} has Python {snapshot.target.python}, and every trial uses {target.python}."


def installable_ends(good: Snapshot, bad: Snapshot, target: Target, database: Database, reporter: Reporter) -> Ends:
    good_pins = _installable(good, database)
    bad_pins = _installable(bad, database)

    stated = Indexes()
    indexes = unseen_by(uv_settings(), pip_settings())
    for end in (good, bad):
        if end.lock:
            stated |= end.lock.located(end.folder)[0]
            indexes |= indexes_for(end.lock, end.folder)
    pages = Indexes(
        find_links=_torch_pages([*good_pins.values(), *bad_pins.values()], Uv(target, indexes, database.packages))
    )
    uv = Uv(target, indexes | pages, database.packages)

    bad_pins = _completed(bad, bad_pins, good_pins, uv, reporter)
    good_pins = _completed(good, good_pins, bad_pins, uv, reporter)
    return Ends(good_pins, bad_pins, uv, stated | pages)


def _installable(snapshot: Snapshot, database: Database) -> Pins:
    """Return the pins as an index knows them."""
    pins = {}
    for name, pin in snapshot.pins.items():
        is_gone = pin.url and pin.url.startswith("file:") and not local_path(pin.url.partition("#")[0]).exists()
        if is_gone:  # such as the folder in which conda built it
            pin = Pin(name, pin.version)
        pins[name] = replace(pin, via=())

    build = Subject(snapshot.environment, snapshot.target, database).torch_build
    if build is None or snapshot.lock:
        return pins
    # Once installed, a default wheel calls itself 2.5.1+cu124; and a report may state the build apart from the version.
    for name in pins.keys() & set(BUILT_PER_VARIANT):
        version = pins[name].version
        if version and not pins[name].url and (name == "torch" or variant_of(version) == build.variant):
            pins[name] = Pin(name, with_build_of(build.version, version))
    return pins


def with_build_of(torch: Version, version: Version) -> Version:
    """Return `version` with torch's tag, or with none if torch has none."""
    return Version(f"{public(version)}+{torch.local}") if torch.local else public(version)


def _torch_pages(pins: Iterable[Pin], uv: Uv) -> tuple[str, ...]:
    """Return the pages of PyTorch's index for the builds that the user's own indexes lack."""
    pages: list[str] = []
    for pin in pins:
        variant = variant_of(pin.version) if pin.version and not pin.url else None
        if variant and pin.name in BUILT_PER_VARIANT and not uv.newest(pin.requirement, ()):
            index = os.environ.get("FTENV_TORCH_INDEX") or uv.pytorch_index()
            pages += pages_of([variant], [pin.name], index)
    return tuple(dict.fromkeys(pages))


def _completed(snapshot: Snapshot, pins: Pins, other: Pins, uv: Uv, reporter: Reporter) -> Pins:
    """Return the pins with what the snapshot leaves unsaid, which is as in the other end wherever that fits."""
    exact = {name: pin for name, pin in pins.items() if pin.url or pin.version}
    unsaid = {name for name in other.keys() | pins.keys() if name not in exact and not snapshot.lacks(name)}
    if snapshot.kind != "report" and not unsaid:
        return exact

    borrowed = {name: pin for name, pin in other.items() if name in unsaid and (pin.url or pin.version)}
    lines = [pin.requirement for pin in exact.values()]
    lines += [
        borrowed[name].requirement if name in borrowed and borrowed[name].url else name for name in sorted(unsaid)
    ]
    preferred = tuple(pin for pin in other.values() if pin.version and not pin.url)
    try:
        solved = uv.solve(Problem(tuple(lines), preferred=preferred))
    except UnreachableError:
        raise
    except FtenvError as error:  # pip lets an environment break its own requirements
        if unknown := unsaid - borrowed.keys():
            raise InputError(
                f"{snapshot.name} gives no version of {min(unknown)}, and none is found that fits; pin it. {error}"
            ) from None
        reporter.detail(f"{snapshot.name} is taken as it is, since it does not resolve: {error}")
        return borrowed | exact

    added = {pin.name: replace(pin, via=(), hashes=()) for pin in solved if pin.name not in exact}
    if added:
        reporter.detail(f"To {snapshot.name} were added {', '.join(pin.requirement for pin in added.values())}")
    return added | exact
