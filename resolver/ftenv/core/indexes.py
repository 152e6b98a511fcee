"""The index options that pip and uv share."""

import shlex
from collections.abc import Callable
from typing import Self

from msgspec.structs import asdict, replace

from ftenv.core.record import Record
from ftenv.core.secrets.urls import without_login
from ftenv.core.urls import local_path


class Indexes(Record, frozen=True):
    """The options of a requirements file that say where to look."""

    index_url: str | None = None
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    trusted_hosts: tuple[str, ...] = ()
    no_binary: tuple[str, ...] = ()
    only_binary: tuple[str, ...] = ()
    pre: bool = False
    cert: str | None = None

    def __or__(self, other: Self) -> Self:
        """Both sets of options; `other` wins where only one can."""
        merged = asdict(self)
        for name, value in asdict(other).items():
            old = merged[name]
            merged[name] = tuple(dict.fromkeys(old + value)) if isinstance(value, tuple) else value or old
        return type(self)(**merged)

    def under(self, stated: Self) -> Self:
        """These settings with a file's options over them. As in pip, its --index-url replaces all of their indexes."""
        settings = replace(self, extra_index_urls=()) if stated.index_url else self
        # pip passes over a missing folder, where uv would stop.
        links = tuple(link for link in stated.find_links if not link.startswith("file:") or local_path(link).exists())
        return settings | replace(stated, find_links=links)

    @property
    def names_an_index(self) -> bool:
        return bool(self.index_url or self.extra_index_urls or self.no_index)

    def mapped(self, change: Callable[[str], str]) -> Self:
        """With `change` applied to every URL."""
        return replace(
            self,
            index_url=self.index_url and change(self.index_url),
            extra_index_urls=tuple(map(change, self.extra_index_urls)),
            find_links=tuple(map(change, self.find_links)),
        )

    def with_credentials(self, url: str) -> str:
        """`url` as these settings have it, if they differ from it only by credentials."""
        own = (self.index_url or "", *self.extra_index_urls, *self.find_links)
        return next((each for each in own if without_login(each).rstrip("/") == url.rstrip("/")), url)

    def lines(self) -> list[str]:
        """For a requirements file, which keeps credentials off the command line."""
        return [
            *(["--no-index"] if self.no_index else []),
            *([f"--index-url {self.index_url}"] if self.index_url else []),
            *(f"--extra-index-url {url}" for url in self.extra_index_urls),
            *(f"--find-links {url if '://' in url else shlex.quote(url)}" for url in self.find_links),
            *(f"--no-binary {name}" for name in self.no_binary),
            *(f"--only-binary {name}" for name in self.only_binary),
        ]

    def trust_flags(self) -> list[str]:
        """uv accepts these only on its command line."""
        return [*(f"--trusted-host={host}" for host in self.trusted_hosts), *[f"--cert={self.cert}"] * bool(self.cert)]
