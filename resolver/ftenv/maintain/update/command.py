"""The `update` command."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ftenv.core.errors import FtenvError, InputError
from ftenv.core.files import read_bytes
from ftenv.core.lock import DataStamp
from ftenv.core.reporter import Reporter
from ftenv.core.secrets.text import scrub
from ftenv.database.database import Database, load_database
from ftenv.database.declared_lint import lint_declared
from ftenv.database.folders import Folders, bundled_folder
from ftenv.database.stamp import stamp_of
from ftenv.database.updates import UpdateOrigin, own_updates_folder, updates_folder
from ftenv.maintain.update.store import one_at_a_time, remove_updates, swap_in, update_folders, verified_update


@dataclass(frozen=True)
class UpdateRequest:
    source: str | None = None
    """The path or URL of a published database. Without it, the index is mined."""
    sha256: str | None = None
    allow_older: bool = False
    status: bool = False
    reset: bool = False


@dataclass(frozen=True)
class DataInUse:
    stamp: DataStamp
    folder: Path
    bundled_date: datetime.date | None
    damage: str | None = None
    """What is wrong with the update, which was therefore passed over."""
    set_aside: Sequence[Path] = ()
    """The updates that other versions of ftenv made."""


@dataclass(frozen=True)
class UpdateResult:
    before: DataInUse
    after: DataInUse
    releases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Those that are known now, and were not before."""
    yanked: Mapping[str, Sequence[str]] = field(default_factory=dict)
    unreadable: Sequence[str] = ()
    """The new wheels whose builds could not be read."""


def update(request: UpdateRequest, reporter: Reporter) -> UpdateResult:
    """Put newer data in use, or raise and leave the old in use."""
    if request.status + request.reset + (request.source is not None) > 1:
        raise InputError("give only one of --from, --status and --reset")
    if request.source is None and (request.sha256 is not None or request.allow_older):
        raise InputError("--sha256 and --allow-older are about a published database; name it with --from")
    if request.status:
        in_use = _open()[1]
        return UpdateResult(in_use, in_use)

    reporter.detail(f"Waiting for any other update in {updates_folder()}")
    with one_at_a_time():
        old, before = _open()
        known = _listed_releases(old)
        unreadable: Sequence[str] = ()
        if request.reset:
            remove_updates()
        elif request.source is not None:
            _take_published(request.source, request, old, reporter)
        else:
            unreadable = _mine(old, reporter)
        new, after = _open()
        result = _compare(known, _listed_releases(new), UpdateResult(before, after))
    return replace(result, unreadable=unreadable)


def _open() -> tuple[Database, DataInUse]:
    damage = None
    try:
        current = verified_update()
        database = load_database(base=current.folders if current else None)
    except InputError as error:
        damage = str(error)
        current = None
        database = load_database()
    own = own_updates_folder()
    in_use = DataInUse(
        stamp=stamp_of(database),
        folder=current.folder if current else bundled_folder(),
        bundled_date=load_database().date,
        damage=damage,
        set_aside=[folder for folder in update_folders() if folder != own],
    )
    return database, in_use


def _take_published(source: str, request: UpdateRequest, old: Database, reporter: Reporter) -> None:
    from ftenv.maintain.update.published import read_published, refuse_unsound

    def check(folder: Path) -> None:
        name = scrub(source)
        reporter.progress(f"Checking {name}")
        refuse_unsound(folder, name, reporter)
        date = load_database(folder).date
        if date is None:
            raise InputError(f"{name} has no contracts")
        if old.date and date < old.date and not request.allow_older:
            advice = "To use it all the same, add --allow-older."
            raise InputError(f"{name} ends on {date}, and the data in use on {old.date}. {advice}")

    swap_in(read_published(source, request.sha256), "published", check)


def _mine(old: Database, reporter: Reporter) -> Sequence[str]:
    """Return the wheels that could not be read."""
    from ftenv.maintain.update.mining import mine_new_releases

    harvest = mine_new_releases(old, reporter.progress)
    files = {}
    if old.folders.origin != "bundled":
        earlier = Folders(old.folders.layers[-1:]).all_files()
        files = {Path(name): read_bytes(path).decode() for name, path in earlier.items()}
    origin: UpdateOrigin = "published+mined" if old.folders.origin.startswith("published") else "mined"
    swap_in(files | harvest.files, origin, _refuse_unreadable)
    return harvest.unreadable


def _refuse_unreadable(folder: Path) -> None:
    """The full lint would also object to what only editing can add, such as a new CUDA's driver floor."""
    try:
        database = load_database(folder)
        _ = database.other_contracts
        problems = list(lint_declared(database))
    except InputError as error:
        problems = [str(error)]
    if problems:
        raise FtenvError(f"what was mined does not load, so the old data stays in use: {problems[0]}")


def _listed_releases(database: Database) -> dict[tuple[str, str], bool]:
    """Return whether each release is yanked, by its package and version."""
    releases = {}
    for package in sorted(database.declared_packages):
        if declared := database.declared(package):
            for version in declared.releases:
                releases[package, version] = version in declared.yanked
    return releases


def _compare(
    old: Mapping[tuple[str, str], bool], new: Mapping[tuple[str, str], bool], result: UpdateResult
) -> UpdateResult:
    releases: dict[str, list[str]] = {}
    yanked: dict[str, list[str]] = {}
    for (package, version), is_yanked in new.items():
        if (package, version) not in old:
            releases.setdefault(package, []).append(version)
        if is_yanked and not old.get((package, version)):
            yanked.setdefault(package, []).append(version)
    return replace(result, releases=releases, yanked=yanked)
