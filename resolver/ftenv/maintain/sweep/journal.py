"""Writing what the sweep saw into a database's folder, as it goes."""

import datetime
import platform
from pathlib import Path

from msgspec.structs import replace

from ftenv.core.files import read_toml, validate
from ftenv.core.record import to_data
from ftenv.core.versions import minor
from ftenv.core.writing import exclusive, write_together
from ftenv.database.database import Database
from ftenv.database.sweeps import SWEEPS_FOLDER, Boundary, SweepFile, SweptStack, read_sweeps
from ftenv.maintain.refresh.rows import inline
from ftenv.system.smoke.plan import SmokePlan


class SweepJournal:
    """What has been swept. Each new entry is written at once, so a sweep that is stopped loses one at most."""

    def __init__(self, folder: Path, plan: SmokePlan, database: Database) -> None:
        """New entries go into today's file in `folder`. Those of `database` count as done too."""
        files = read_sweeps([*database.folders.layers, folder])
        self.stacks = [stack for file in files for stack in file.stacks]
        self.boundaries = [boundary for file in files for boundary in file.boundaries]

        python = minor(platform.python_version())
        self._empty = SweepFile(datetime.date.today(), plan.where, python, platform.machine())
        self.path = folder / SWEEPS_FOLDER / f"{self._empty.date}-{self._empty.arch}-py{python}.toml"

    def add_stack(self, stack: SweptStack) -> None:
        with exclusive(self.path.parent):
            file = self._read()
            if stack not in file.stacks:  # another sweep may be running
                self._write(replace(file, stacks=(*file.stacks, stack)))
        self.stacks.append(stack)

    def add_boundary(self, boundary: Boundary) -> None:
        with exclusive(self.path.parent):
            file = self._read()
            if boundary not in file.boundaries:
                self._write(replace(file, boundaries=(*file.boundaries, boundary)))
        self.boundaries.append(boundary)

    def _read(self) -> SweepFile:
        if not self.path.exists():
            return self._empty
        return validate(read_toml(self.path), SweepFile, self.path)

    def _write(self, file: SweepFile) -> None:
        lines = ["# Written by: ftenv matrix sweep"]
        for key, value in to_data(file).items():
            lines.append(f"{key} = {inline(list(value) if isinstance(value, tuple) else value)}")
        write_together({self.path: "\n".join(lines) + "\n"})
