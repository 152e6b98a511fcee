"""Writing a recipe as a folder that `docker build` takes."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ftenv.commands.build_image.fetch import fetch, pip_options
from ftenv.commands.build_image.recipe import Recipe
from ftenv.core.errors import InputError
from ftenv.core.folders import cache_folder
from ftenv.core.writing import is_marked

Say = Callable[[str], None]
_BUNDLE = "ca.pem"  # the one file that not every recipe has
_MARK = r"\A# Written by `ftenv build`"


@contextmanager
def temporary_context(recipe: Recipe, say: Say) -> Iterator[Path]:
    """Beside the downloads, so that gigabytes of wheels are linked and not copied."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="context-", dir=cache_folder()) as scratch:
        _write(recipe, Path(scratch), os.link, say)
        yield Path(scratch)


def write_context(recipe: Recipe, folder: Path, say: Say) -> None:
    """Replaces what an earlier call wrote, once the new files are complete. The user's own files there stay."""
    dockerfile, needed = folder / "Dockerfile", {"layers", *recipe.files}
    earlier = set[str]()
    if is_marked(dockerfile, _MARK):
        earlier = needed - {_BUNDLE}
        if is_marked(dockerfile, _BUNDLE):
            earlier.add(_BUNDLE)
    if folder.is_file() or any((folder / name).exists() for name in needed - earlier):
        raise InputError(f"{folder} has files that the context would overwrite; name another folder with -o")
    own = needed | earlier
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        _write(recipe, new, shutil.copyfile, say)
        old.mkdir()
        for name in own:
            for source, destination in ((folder, old), (new, folder)):
                if (source / name).exists():
                    (source / name).rename(destination / name)


def _write(recipe: Recipe, folder: Path, place: Callable[[Path, Path], object], say: Say) -> None:
    files = dict(recipe.files)
    for name, pins in recipe.layers.items():
        layer = folder / "layers" / name
        layer.mkdir(parents=True)
        if recipe.index:
            lines = ["--no-index", "--find-links .", *fetch(pins, recipe.index, layer, place, say)]
        else:
            links = recipe.lock.torch_links if any(pin.version and pin.version.local for pin in pins) else ()
            lines = [f"--find-links {link}" for link in links]
            lines += [" ".join([pin.hashed_requirement, *pip_options(pin.config_settings)]) for pin in pins]
        files[f"layers/{name}/requirements.txt"] = "\n".join([*lines, ""])
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    # Modes are part of Docker's cache key, and the image's user must be able to read what is copied in.
    for path in folder.rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)
