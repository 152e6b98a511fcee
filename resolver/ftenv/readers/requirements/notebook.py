"""Reads a notebook's `pip install` cells as requirements."""

import os
from dataclasses import replace
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.core.requirements import Requirements
from ftenv.core.secrets.text import excerpt
from ftenv.readers.notebook import Notebook, read_notebook
from ftenv.readers.requirements.install_order import InstallOrder
from ftenv.readers.requirements.notebook_commands import NotebookCommand, installing_commands
from ftenv.readers.requirements.notebook_indexes import is_torch_index, shared_indexes
from ftenv.readers.requirements.pip_command import PipCommand, is_conda_install, read_pip_command
from ftenv.readers.requirements.pip_file import (
    Fetch,
    as_constraints,
    parse_requirements,
    read_options,
    with_own_options,
)
from ftenv.readers.requirements.shell_words import has_variable, split_commands
from ftenv.readers.requirements.specs import read_spec

MAX_COMMAND_LENGTH = 20_000
_INSTALLERS = ("pip", "uv")  # a notebook that upgrades these does not need them to run
_PLACES = ("--index-url", "--extra-index-url", "--find-links")
_SETTINGS = ("--no-index", "--pre", "--trusted-host", "--no-binary", "--only-binary")
_NOT_FOLLOWED = {
    "--no-deps": "--no-deps is not followed: the lock holds these packages' own requirements too",
    "--override": "--override is not followed",
    "--overrides": "--overrides is not followed",
    "--exclude-newer": "--exclude-newer is not followed; lock with --as-of",
    "--group": "--group is not followed",
    "--extra": "--extra is not followed",
}


def read_installs(path: Path, *, fetch: Fetch | None = None) -> Requirements:
    """Return what the notebook at `path` leaves installed. What cannot be known without running it is in `unread`."""
    notebook = read_notebook(path)
    reader = _InstallReader(path, notebook, fetch)
    for command in installing_commands(notebook):
        reader.read(command)
    return reader.result()


def has_installs(path: Path) -> bool:
    """Return whether the notebook installs any package that can be locked. Raises InputError if it is damaged."""
    wanted = read_installs(path, fetch=lambda _url: "")
    return bool(wanted.requirements or wanted.sources)


class _InstallReader:
    """Follows the commands in order. In its methods, `where` names the line, and `folder` is where it runs."""

    def __init__(self, path: Path, notebook: Notebook, fetch: Fetch | None) -> None:
        self._path = path
        self._written = {os.path.normpath(name): text for name, text in notebook.written.items()}
        self._fetch = fetch
        self._folder = path.parent
        self._order = InstallOrder()
        self._installs: list[Requirements] = []
        self._notes = list(notebook.unparsed)

    def result(self) -> Requirements:
        everything = Requirements.joined(self._installs)
        remaining = self._order.remaining()
        indexes = shared_indexes([install.indexes for install in self._installs])
        notes = [*self._notes, *everything.unread]
        if everything.indexes.pre and not indexes.pre:
            notes.append(NotChecked(str(self._path), "--pre is not followed, since only some of the installs have it"))
        return replace(
            everything,
            requirements=remaining.requirements,
            sources=remaining.sources,
            indexes=indexes,
            unread=tuple(dict.fromkeys(notes)),
        )

    def read(self, command: NotebookCommand) -> None:
        where = f"{self._path}, cell {command.cell}, line {command.line}"
        if command.is_passed_over:
            if "pip" in command.text:
                self._note(where, "it is left out, for the installs in another branch of its `if`")
        elif len(command.text) > MAX_COMMAND_LENGTH:
            self._note(where, f"it is left out: it is longer than the limit of {MAX_COMMAND_LENGTH} characters")
        else:
            try:
                self._follow(split_commands(command.text), where)
            except ValueError as error:
                self._note(where, f"it is left out: {excerpt(str(error), 200)}")

    def _follow(self, commands: list[list[str]], where: str) -> None:
        folder = self._folder
        for words in commands:
            if words[0] == "cd":
                folder = folder / words[-1]
                if len(commands) == 1:  # `%cd x` lasts, and the one in `!cd x && ...` does not
                    self._folder = folder
            elif is_conda_install(words):
                self._note(where, "conda's packages stay out of the lock")
            elif pip := read_pip_command(words):
                if pip.uninstalls:
                    self._order.uninstall(pip.specs)
                else:
                    self._install(pip, folder, where)

    def _install(self, pip: PipCommand, folder: Path, where: str) -> None:
        if any(has_variable(place) for option in _PLACES for place in pip.values(option)):
            # On the default index, the same names may be someone else's packages.
            self._note(where, "it is left out: its index is known only when the notebook runs")
            return
        parts = [self._spec(spec, folder, where) for spec in pip.specs if spec not in _INSTALLERS]
        settings = {"--config-settings": [each for each in pip.values("--config-settings") if not has_variable(each)]}
        parts = [with_own_options(part, settings, where) for part in parts]
        parts += [self._file(name, folder, where) for name in pip.values("--requirement")]
        parts += [as_constraints(self._file(name, folder, where)) for name in pip.values("--constraint")]
        wanted = Requirements.joined(parts)
        if not (wanted.requirements or wanted.sources):
            return

        for option, reason in _NOT_FOLLOWED.items():
            if option in pip.options:
                self._note(where, reason)
        self._installs.append(Requirements.joined([self._index_options(pip, folder, where), wanted]))
        self._order.install(wanted, upgrades=bool(pip.options.keys() & {"--upgrade", "--force-reinstall"}))

    def _spec(self, spec: str, folder: Path, where: str) -> Requirements:
        if has_variable(spec):
            return self._leave_out(spec, "it is known only when the notebook runs", where)
        try:
            wanted = read_spec(spec, where, folder)
        except InputError as error:  # a notebook goes on after a failed install, so its author may never have noticed
            self._note(where, str(error).removeprefix(f"{where}: "))
            return Requirements()
        if wanted.missing:
            return self._leave_out(spec, "it is not here before the notebook runs", where)
        return wanted

    def _file(self, name: str, folder: Path, where: str) -> Requirements:
        """Return what the file after `-r` or `-c` asks for."""
        if has_variable(name):
            return self._leave_out(name, "it is known only when the notebook runs", where)
        text = self._written.get(os.path.normpath(name))
        if text is not None:
            return parse_requirements(text, folder / name, f"{self._path}, {name}, line", fetch=self._fetch)
        # os.path, since pathlib raises if the name is too long.
        if "://" not in name and not os.path.isfile(folder / name):  # noqa: PTH113
            return self._leave_out(name, "it is not here before the notebook runs", where)
        return read_options({"--requirement": [name]}, folder, where, fetch=self._fetch)

    def _index_options(self, pip: PipCommand, folder: Path, where: str) -> Requirements:
        options = {}
        for option in (*_PLACES, *_SETTINGS):
            values = [value for value in pip.values(option) if not is_torch_index(value)]
            if len(values) < len(pip.values(option)):
                self._note(where, "PyTorch's index is passed over: the lock takes the build that suits the target")
            if values:
                options[option] = values
        return read_options(options, folder, where)

    def _leave_out(self, word: str, reason: str, where: str) -> Requirements:
        self._note(where, f"{excerpt(word, 80)} is left out: {reason}")
        return Requirements()

    def _note(self, where: str, reason: str) -> None:
        self._notes.append(NotChecked(where, reason))
