"""Mining the releases that a database lacks, into the files that replace its own."""

import dataclasses
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace
from pypi_simple import PyPISimple

from ftenv.core.errors import FtenvError, UnreachableError
from ftenv.core.folders import cache_folder
from ftenv.database.contracts import Contract, Mined
from ftenv.database.database import Database
from ftenv.database.declared import Declared
from ftenv.database.frames.schema import read_scope
from ftenv.maintain.mine.archive import published
from ftenv.maintain.mine.session import index_settings
from ftenv.maintain.mine.survey import Survey
from ftenv.maintain.mine.workers import worker_pool
from ftenv.maintain.refresh.contracts import contract_files
from ftenv.maintain.refresh.declared import DeclaredReader, declared_text
from ftenv.maintain.refresh.index import open_index
from ftenv.maintain.refresh.tables import build_tables
from ftenv.maintain.refresh.threads import map_in_threads
from ftenv.maintain.update.builds import in_order, read_row, stored_rows
from ftenv.maintain.update.contracts import ContractExtender
from ftenv.maintain.update.frames import FrameExtender
from ftenv.maintain.update.readings import Readings
from ftenv.maintain.update.timeline import Timeline


@dataclass
class Harvest:
    files: dict[Path, str] = field(default_factory=dict)
    """The text of each file that was made, by its path inside a database."""
    unreadable: list[str] = field(default_factory=list)
    """The wheels whose builds could not be read."""


def mine_new_releases(database: Database, step: Callable[[str], None]) -> Harvest:
    """Raises UnreachableError if the user's index does not answer."""
    settings = index_settings()
    if settings.no_index:
        raise UnreachableError("pip's or uv's settings forbid every index; `ftenv update --from FILE` needs none")
    try:
        with open_index(settings.index_url, "the new releases") as index, worker_pool() as pool:
            return _Update(database, index, pool, step).run()
    except BrokenExecutor:
        raise FtenvError("a process that read releases was killed, perhaps for lack of memory") from None


class _Update:
    def __init__(self, database: Database, index: PyPISimple, pool: Executor, step: Callable[[str], None]) -> None:
        self._database = database
        self._index = index
        self._pool = pool
        self._step = step
        self._cache = cache_folder() / "contracts"
        self._harvest = Harvest()

    def run(self) -> Harvest:
        self._step("Asking the index for new releases")
        packages = [package for package in self._database.coverage.packages if package in self._database.mined]
        timelines = dict(zip(packages, map_in_threads(self._timeline, packages), strict=True))

        frames = self._start_frames(timelines)
        declared = self._extend_declared(timelines)
        self._extend_builds()
        self._extend_contracts(timelines, declared)
        for future in frames:
            self._harvest.files |= future.result()
        return self._harvest

    def _timeline(self, package: str) -> Timeline:
        covered = self._database.coverage.packages[package]
        files = published(self._index, package, covered.since)
        return Timeline(self._database.mined[package], files, covered.lasted_days)

    def _start_frames(self, timelines: Mapping[str, Timeline]) -> list[Future[dict[Path, str]]]:
        extender = FrameExtender(self._database.folders, self._database.coverage, self._cache, Path())
        futures = []
        for package, indexed in read_scope(self._database).packages.items():
            timeline = timelines.get(package)
            if timeline and timeline.new:
                new = [timeline.files[position] for position in timeline.new]
                self._step(f"Reading {package} {', '.join(str(file.version) for file in new)}")
                releases = sorted([*timeline.releases, *timeline.mined.unread])
                futures.append(self._pool.submit(extender.extend, package, indexed, new, releases))
        return futures

    def _extend_declared(self, timelines: Mapping[str, Timeline]) -> dict[str, Declared]:
        self._step("Reading the requirements of the new releases")
        mined = {**self._database.mined, **{package: timeline.mined for package, timeline in timelines.items()}}
        today = dataclasses.replace(self._database, mined=mined)
        reader = DeclaredReader(self._index, self._cache, today, self._database.coverage.declared)
        extended = {}
        for package in sorted(self._database.declared_packages & self._database.covered):
            known = self._database.declared(package)
            declared = extended[package] = reader.read_package(package, known)
            self._harvest.files[Path(f"declared/{package}.toml")] = declared_text(declared)
        return extended

    def _extend_builds(self) -> None:
        cache = cache_folder() / "wheels"
        for package, table in build_tables(self._database.packages).items():
            name = f"builds/{package}.toml"
            path = self._database.folders.file_or_bundled(name)
            if not path.exists():
                continue
            rows = stored_rows(path)
            new = [wheel for wheel in table.wheels(self._index, package) if (wheel.version, wheel.arch) not in rows]
            if not new:
                continue
            self._step(f"Reading the builds of {package}")
            futures = [self._pool.submit(read_row, table, wheel, cache) for wheel in new]
            for wheel, future in zip(new, futures, strict=True):
                row = future.result()
                if row:
                    rows[wheel.version, wheel.arch] = row
                else:
                    self._harvest.unreadable.append(wheel.filename)
            self._harvest.files[Path(name)] = table.text(package, in_order(rows))

    def _extend_contracts(self, timelines: Mapping[str, Timeline], declared: Mapping[str, Declared]) -> None:
        results: dict[str, tuple[Mined, list[Contract]]] = {}
        if any(timeline.new for timeline in timelines.values()):
            releases = {package: timeline.releases for package, timeline in timelines.items()}
            readings = Readings(Survey(self._database.coverage, releases, self._cache), timelines, self._pool)
            for package, linked in ContractExtender(self._database, declared, readings, self._step).extend().items():
                mined = replace(timelines[package].mined, contracts=tuple(linked.blocking))
                results[package] = (mined, linked.for_diagnosis)
        else:
            for package, timeline in timelines.items():
                results[package] = (replace(timeline.mined, contracts=self._database.mined[package].contracts), [])
        self._harvest.files |= contract_files(results, Path())
