"""The user's pip and uv settings. Neither tool reads the other's, so ftenv carries them across."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from ftenv.core.errors import InputError
from ftenv.core.files import read_toml, validate
from ftenv.core.indexes import Indexes
from ftenv.core.secrets.urls import without_login
from ftenv.core.urls import location

_TRUE = ("1", "true", "yes", "on")


def unseen_by(own: Indexes, other: Indexes) -> Indexes:
    """What to hand a tool whose settings are `own`: the other tool's, unless it has an index of its own."""
    return Indexes() if own.names_an_index else other


def pip_settings() -> Indexes:
    """From pip's configuration files and PIP_* variables."""
    # pip has no public reader, and `pip config list` takes a quarter of a second. pip-tools uses this one too.
    from pip._internal.configuration import Configuration
    from pip._internal.exceptions import ConfigurationError

    configuration = Configuration(isolated=False)
    try:
        configuration.load()
    except ConfigurationError as error:
        raise InputError(f"pip's settings cannot be read: {error}") from None
    found: dict[str, str] = {key: value for _, values in configuration.items() for key, value in values.items()}

    def setting(name: str) -> str:
        keys = (f"{section}.{name}" for section in (":env:", "install", "global"))
        return next((found[key].strip() for key in keys if key in found), "")

    # pip passes over a missing folder, where uv would stop.
    links = [os.path.expanduser(link) for link in setting("find-links").split()]  # noqa: PTH111 - some are URLs
    return Indexes(
        index_url=setting("index-url") or None,
        extra_index_urls=tuple(setting("extra-index-url").split()),
        find_links=tuple(location(link, Path()) for link in links if "://" in link or Path(link).exists()),
        no_index=setting("no-index").lower() in _TRUE,
        trusted_hosts=tuple(setting("trusted-host").split()),
        cert=setting("cert") or None,
    )


class _UvIndex(Struct):
    url: str
    name: str = ""
    default: bool = False
    explicit: bool = False

    @classmethod
    def parse(cls, text: str) -> "_UvIndex":
        """From a variable's NAME=URL, or URL."""
        ((name, url),) = re.findall(r"\A(?:([\w.-]+)=)?(.*)", text)
        return cls(url, name)

    @property
    def address(self) -> str:
        """With the login that uv takes from UV_INDEX_<NAME>_USERNAME and _PASSWORD."""
        prefix = f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', self.name.upper())}"
        user, password = (quote(os.environ.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD"))
        return without_login(self.url).replace("://", f"://{user}:{password}@", 1) if user or password else self.url


class _UvTable(Struct, rename="kebab"):
    index: tuple[_UvIndex, ...] = ()
    index_url: str | None = None
    extra_index_url: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    exclude_newer: object = None
    constraint_dependencies: tuple[str, ...] = ()
    override_dependencies: tuple[str, ...] = ()
    pip: "_UvTable | None" = None


class _Tools(Struct):
    uv: _UvTable | None = None


class _Pyproject(Struct):
    tool: _Tools | None = None


def uv_settings() -> Indexes:
    """From uv's configuration files and UV_* variables."""
    settings = Indexes()
    for path, table in _uv_files():
        for level in filter(None, (table, table.pip)):
            entries = [entry for entry in level.index if not entry.explicit]
            settings |= Indexes(
                index_url=next((entry.address for entry in entries if entry.default), level.index_url),
                extra_index_urls=(*(entry.address for entry in entries if not entry.default), *level.extra_index_url),
                find_links=tuple(location(link, path.parent) for link in level.find_links),
                no_index=level.no_index,
            )
    env = os.environ.get
    extra = f"{env('UV_INDEX', '')} {env('UV_EXTRA_INDEX_URL', '')}".split()
    return settings | Indexes(
        index_url=_UvIndex.parse(env("UV_DEFAULT_INDEX", "")).address or env("UV_INDEX_URL"),
        extra_index_urls=tuple(_UvIndex.parse(entry).address for entry in extra),
        find_links=tuple(location(link, Path()) for link in env("UV_FIND_LINKS", "").split(",") if link),
    )


def uv_has_limits() -> bool:
    """Whether uv's settings keep it from some releases."""
    tables = [level for _, table in _uv_files() for level in (table, table.pip) if level]
    stated = [each.exclude_newer or each.constraint_dependencies or each.override_dependencies for each in tables]
    return any((*stated, *map(os.environ.get, ("UV_EXCLUDE_NEWER", "UV_CONSTRAINT", "UV_OVERRIDE"))))


def _uv_files() -> Iterator[tuple[Path, _UvTable]]:
    """System, user and project settings: the weakest first."""
    env = os.environ.get
    system = [*env("XDG_CONFIG_DIRS", "/etc/xdg").split(os.pathsep), "/etc"]
    user = env("XDG_CONFIG_HOME") or env("APPDATA") or Path.home() / ".config"
    levels = [
        [Path(folder, "uv", "uv.toml") for folder in system],
        [Path(user, "uv", "uv.toml")],
        [folder / name for folder in (Path.cwd(), *Path.cwd().parents) for name in ("uv.toml", "pyproject.toml")],
    ]
    if chosen := env("UV_CONFIG_FILE"):
        levels = [[Path(chosen)]]
    elif env("UV_NO_CONFIG", "").lower() in _TRUE:
        levels = []
    for candidates in levels:
        for path in filter(os.path.isfile, candidates):
            if table := _uv_table(path):
                yield path, table
                break


def _uv_table(path: Path) -> _UvTable | None:
    if path.name != "pyproject.toml":
        return validate(read_toml(path), _UvTable, path)
    tools = validate(read_toml(path), _Pyproject, path).tool
    return tools.uv if tools else None
