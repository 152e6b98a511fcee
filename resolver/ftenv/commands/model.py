"""Finding what a model needs: in its folder, in the Hugging Face cache, on the hub, or else from its name."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from ftenv.core.errors import InputError, UnreachableError
from ftenv.core.files import read_limited
from ftenv.core.finding import NotChecked
from ftenv.core.model import ModelFacts, ModelSource
from ftenv.core.secrets.text import scrub
from ftenv.database.database import Database
from ftenv.readers.model_config import ADAPTER_CONFIG_NAME, CONFIG_NAME, MAX_KB, ModelConfig, parse_model_config
from ftenv.readers.model_name import may_be_hub_id
from ftenv.system.hub.cache import cached_snapshot
from ftenv.system.hub.configs import hub_config

# The tests of os.path answer False where pathlib's raise: for a name that is too long, or a folder that is closed.
_exists = os.path.exists
_is_file = os.path.isfile
_is_folder = os.path.isdir


@dataclass(frozen=True)
class FoundModel:
    facts: ModelFacts | None
    """None if nothing is known."""
    code: tuple[Path, ...] = ()
    """The files in the model's folder that its `auto_map` names."""
    notes: tuple[NotChecked, ...] = ()


def find_model(name: str, folders: Sequence[Path], database: Database, *, offline: bool, is_named: bool) -> FoundModel:
    """Return what is known of a hub id, a folder or a config.json. A relative path starts from each of `folders`.

    `is_named` says that the user gave the name, so that a missing or broken path raises InputError. For a name that
    was found in a script, that is only a note.
    """
    finder = _Finder(tuple(folders), database, offline)
    return finder.find(name, is_named=is_named)


@dataclass(frozen=True)
class _Finder:
    folders: tuple[Path, ...]
    database: Database
    offline: bool
    follows_adapters: bool = True

    def find(self, name: str, *, is_named: bool) -> FoundModel:
        if scrub(name) != name or "://" in name:
            # Such a name is neither sent nor stored.
            reason = "a URL or a token is not a model's name; give a hub id such as Qwen/Qwen3-8B, or a folder"
            if is_named:
                raise InputError(f"model {scrub(name)}: {reason}")
            return FoundModel(None, notes=(_note(scrub(name), reason),))
        try:
            return self._from_config(name)
        except UnreachableError as error:
            return self._from_family(name, str(error))
        except InputError as error:
            if is_named:
                raise InputError(f"model {name}: {error}") from None
            return self._from_family(name, str(error))

    def _from_config(self, name: str) -> FoundModel:
        """Raises InputError for a path that is missing or broken, and UnreachableError if the hub is of no help."""
        if not name.strip():
            raise InputError("the name is empty")
        paths = self._existing_paths(name)
        for path in paths:
            if file := _config_file(path):
                return self._described(name, _read_config(file), "folder", file.parent)
        if paths and _is_folder(paths[0]):
            raise InputError(f"the folder has no {CONFIG_NAME} or {ADAPTER_CONFIG_NAME}")
        if paths:
            raise InputError(f"only a model's {CONFIG_NAME} is read; give that file or its folder")
        if not may_be_hub_id(name):
            raise InputError("there is no such file or folder")

        if config := _cached_config(name):
            return self._described(name, config, "cache")
        self._refuse_likely_path(name)
        return self._described(name, hub_config(name, offline=self.offline), "hub")

    def _existing_paths(self, name: str) -> list[Path]:
        path = Path(os.path.expanduser(name)) if name.isprintable() else Path(name)  # noqa: PTH111 (pathlib's raises)
        candidates = [path] if path.is_absolute() else [folder / path for folder in self.folders]
        return [candidate for candidate in candidates if _exists(candidate)]

    def _refuse_likely_path(self, name: str) -> None:
        """Raise for a name that has the form of a hub id, but may well be a folder that is yet to be made."""
        owner, slash, _ = name.partition("/")
        has_family = self.database.models.guess(name) is not None
        if not slash and not has_family:
            raise InputError("there is no such file or folder, and a hub id has the form owner/name")
        if slash and self._existing_paths(owner):
            reason = f"there is no such folder in {owner}/, and a name that may be a path is not sent to the hub"
            raise UnreachableError(reason) if has_family else InputError(reason)

    def _described(self, name: str, config: ModelConfig, source: ModelSource, folder: Path | None = None) -> FoundModel:
        if config.base_model:
            return self._from_base_model(name, config.base_model, folder)

        code = []
        if folder:
            files = [folder / f"{module}.py" for module in config.own_modules]
            code = [file for file in files if _is_file(file)]
        notes = []
        if config.model_type is None:
            notes.append(_note(name, f"its {CONFIG_NAME} has no model_type"))
        if config.remote_classes and (not code or len(code) < len(config.own_modules)):
            notes.append(_note(name, "it has code of its own, which is read only from a local folder"))
        if config.quantization and not self.database.models.knows_quantization(config.quantization):
            notes.append(_note(name, f"the packages that {config.quantization} quantization needs are not known"))
        facts = ModelFacts(
            name=name,
            model_type=config.model_type,
            source=source,
            quantization=config.quantization,
            has_remote_code=bool(config.remote_classes),
            text_type=config.text_type,
            rope_type=config.rope_type,
        )
        return FoundModel(facts, tuple(code), tuple(notes))

    def _from_base_model(self, name: str, base_model: str, folder: Path | None) -> FoundModel:
        """Return the facts of an adapter's base model, under the adapter's name."""
        if not self.follows_adapters:
            raise UnreachableError("it is an adapter too")
        folders = (*self.folders, folder) if folder else self.folders
        finder = _Finder(folders, self.database, self.offline, follows_adapters=False)
        # The base is often a path on the machine that trained the adapter, so its absence is no mistake of the user's.
        base = finder.find(base_model, is_named=False)
        notes = tuple(_note(name, f"it is an adapter for {note.subject}: {note.reason}") for note in base.notes)
        facts = replace(base.facts, name=name) if base.facts else None
        return FoundModel(facts, base.code, notes)

    def _from_family(self, name: str, why_unread: str) -> FoundModel:
        guess = self.database.models.guess(name)
        if guess is None:
            return FoundModel(None, notes=(_note(name, f"{why_unread}; its name is of no known family"),))
        reason = f"{why_unread}, so its name was taken to mean the {guess.model_type} family"
        if guess.quantization:
            reason += f", quantized with {guess.quantization}"
        return FoundModel(guess, notes=(_note(name, reason),))


def _config_file(path: Path) -> Path | None:
    """Return the config that `path` is or holds."""
    if _is_folder(path):
        candidates = [path / CONFIG_NAME, path / ADAPTER_CONFIG_NAME]
    elif path.suffix.lower() == ".json":
        candidates = [path]
    else:
        return None
    return next(filter(_is_file, candidates), None)


def _read_config(file: Path) -> ModelConfig:
    return parse_model_config(read_limited(file, MAX_KB), file.name)


def _cached_config(hub_id: str) -> ModelConfig | None:
    snapshot = cached_snapshot(hub_id)
    file = _config_file(snapshot) if snapshot else None
    if file is None:
        return None
    try:
        return _read_config(file)
    except InputError:  # a download that was cut short is not the user's mistake, and the hub may have the rest
        return None


def _note(name: str, reason: str) -> NotChecked:
    return NotChecked(f"model {name}", reason)
