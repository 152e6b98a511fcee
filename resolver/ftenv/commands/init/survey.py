"""Finding a project's training code, its framework's configs and its list of requirements."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ftenv.commands.configs import found_configs
from ftenv.commands.lock.project import projects_own
from ftenv.commands.lock.reading import is_file_name
from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.database.database import Database
from ftenv.database.packages import Packages
from ftenv.readers.code.files import is_file
from ftenv.readers.code.layout import absolute, label_in
from ftenv.readers.code.read import search_folder
from ftenv.readers.requirements.notebook import has_installs


def training_code(folder: Path, database: Database) -> tuple[tuple[str, ...], tuple[NotChecked, ...]]:
    """Return the scripts and notebooks that train, or that launch what does; and the files that could not be read."""
    if not folder.is_dir():
        return (), ()
    try:
        code = search_folder(folder, database)
    except InputError as error:  # it is too large to be one project's
        return (), (NotChecked("the project's code", str(error)),)
    sources = [*code.training, *code.launching]
    names = sorted({label_in(absolute(folder), source.path) for source in sources if is_file(source.path)})
    return tuple(names), code.unread


def framework_files(folder: Path, database: Database) -> tuple[tuple[str, ...], list[NotChecked]]:
    """Return the project's config files for a training framework, or a note on why they are left out."""
    try:
        configs, notes = found_configs([folder], database)
    except InputError:  # it is too large, as `training_code` has said
        return (), []
    return tuple(sorted(label_in(absolute(folder), Path(config.file)) for config in configs)), notes


def requirement_lists(folder: Path, scripts: Sequence[str], packages: Packages) -> tuple[str, ...]:
    """Return the project's own list; else one that is beside its code; else a notebook that has pip cells."""
    if own := projects_own(folder, packages):
        return (own,)
    nearest_first = sorted(scripts, key=lambda script: script.count("/"))
    for script in nearest_first:
        for parent in PurePosixPath(script).parents[:-1]:
            own = projects_own(folder / parent, packages)
            if own and is_file_name(own):
                return (f"{parent}/{own}",)
    # Each notebook sets up a runtime of its own, so the pins of two need not agree.
    for script in nearest_first:
        if script.lower().endswith(".ipynb") and has_installs(folder / script):
            return (script,)
    return ()
