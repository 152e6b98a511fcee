"""pip's requirements files."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urljoin

from packaging.utils import canonicalize_name

from ftenv.core.errors import InputError, UnreachableError
from ftenv.core.files import read_text
from ftenv.core.finding import NotChecked
from ftenv.core.indexes import Indexes
from ftenv.core.requirements import ConfigSetting, Requirements
from ftenv.core.secrets.text import excerpt, scrub
from ftenv.core.secrets.variables import expand
from ftenv.core.urls import local_path, location
from ftenv.readers.requirements.options import parse_options
from ftenv.readers.requirements.specs import read_spec, with_plain_variables

MAX_DEPTH = 20
_COMMENT = re.compile(r"(?:^|\s)#.*")
_FIRST_OPTION = re.compile(r"(?:^|\s)-")
_OF_A_REQUIREMENT = ("--editable", "--hash", "--config-settings")
_NOT_FOLLOWED = ("--only-final", "--global-option", "--install-option")

Options = dict[str, list[str]]

Fetch = Callable[[str], str]
"""Returns the text at a URL that a file includes. Without one, reading is offline."""


def read_requirements(path: Path, *, fetch: Fetch | None = None) -> Requirements:
    """`path` and the files that it includes."""
    return parse_requirements(read_text(path), path, f"{path}, line", fetch=fetch)


def parse_requirements(text: str, path: Path, label: str, *, fetch: Fetch | None = None) -> Requirements:
    """Text from `path`. In a message, `label` comes before a line's number."""
    # pip finds a local package from the folder where it is run, which for requirements/train.txt is the one above.
    bases = (path.parent, Path(), path.parent / "..")
    return _File(path, (path.resolve(),), bases, fetch).parse(text, label)


@dataclass(frozen=True)
class _File:
    place: Path | str
    """Its path, or its URL."""
    chain: tuple[Path | str, ...]
    """The files that led to it, and itself."""
    bases: tuple[Path, ...]
    fetch: Fetch | None

    def parse(self, text: str, label: str) -> Requirements:
        return Requirements.joined([self._line(line, f"{label} {number}") for number, line in _lines(text)])

    def _line(self, line: str, where: str) -> Requirements:
        line = with_plain_variables(line).replace("\N{NO-BREAK SPACE}", " ")
        first_option = _FIRST_OPTION.search(line)
        if first_option is None:
            return read_spec(line, where, *self.bases)
        try:
            options = parse_options(line[first_option.start() :])
        except ValueError as error:
            raise InputError(f"{where}: {excerpt(str(error), 200)}") from None
        specs = [line[: first_option.start()], *(f"-e {place}" for place in options.get("--editable", ()))]
        if specs := [spec for spec in specs if spec]:
            wanted = Requirements.joined([read_spec(spec, where, *self.bases) for spec in specs])
            return _with_own_options(wanted, options, where)
        parts = [self._settings(options), _passed_over(options.keys() & _NOT_FOLLOWED, where)]
        parts += [self._included(name, where) for name in options.get("--requirement", ())]
        for name in options.get("--constraint", ()):
            inner = self._included(name, where)
            parts.append(
                replace(inner, requirements=(), sources=(), constraints=inner.requirements + inner.constraints)
            )
        return Requirements.joined(parts)

    def _settings(self, options: Options) -> Requirements:
        def listed(name: str) -> tuple[str, ...]:
            items = (item for value in options.get(name, ()) for item in value.split(","))
            return tuple(item for item in items if item not in ("", ":none:"))

        written = [
            link for name in ("--index-url", "--extra-index-url", "--find-links") for link in options.get(name, ())
        ]
        urls = {link: self._location(link) for link in written}
        indexes = Indexes(
            index_url=next((urls[link] for link in reversed(options.get("--index-url", ()))), None),
            extra_index_urls=tuple(urls[link] for link in options.get("--extra-index-url", ())),
            find_links=tuple(urls[link] for link in options.get("--find-links", ())),
            no_index="--no-index" in options,
            trusted_hosts=tuple(options.get("--trusted-host", ())),
            no_binary=listed("--no-binary"),
            only_binary=listed("--only-binary"),
            pre="--pre" in options or bool(listed("--all-releases")),
        )
        return Requirements(
            indexes=indexes, fixed=frozenset(urls[link] for link in urls if link.startswith(("/", "file:/")))
        )

    def _location(self, link: str) -> str:
        """As in pip, a folder is beside this file if it is there."""
        bases = [self.place.parent, *self.bases] if isinstance(self.place, Path) else self.bases
        # os.path, since pathlib raises if the name is too long.
        return location(link, next((base for base in bases if os.path.exists(base / link)), bases[0]))  # noqa: PTH110

    def _included(self, name: str, where: str) -> Requirements:
        place: Path | str
        if name.startswith("file:"):
            place = local_path(name)
        elif "://" in expand(name):
            place = name
        else:
            place = self.place.parent / name if isinstance(self.place, Path) else urljoin(self.place, name)
        if isinstance(place, Path) and not os.path.isfile(place):  # noqa: PTH113
            raise InputError(f"{where}: {excerpt(name, 200)} is not a file")
        identity, shown = place.resolve() if isinstance(place, Path) else place, scrub(str(place))
        if identity in self.chain:
            raise InputError(f"{shown} includes itself")
        if len(self.chain) >= MAX_DEPTH:
            raise InputError(f"{shown} is included more than {MAX_DEPTH} files deep")
        inner = replace(self, place=place, chain=(*self.chain, identity))
        return inner.parse(inner._text(where), f"{shown}, line")

    def _text(self, where: str) -> str:
        if isinstance(self.place, Path):
            return read_text(self.place)
        if self.fetch is None:
            raise UnreachableError(f"{where}: {scrub(self.place)} is not fetched when ftenv is offline")
        return self.fetch(self.place)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that says something, joined with its continuations and without its comment, and where it starts."""
    pieces: list[str] = []
    for number, line in enumerate([*text.splitlines(), ""], start=1):
        is_comment = line.lstrip().startswith("#")
        if line.endswith("\\") and not is_comment:
            pieces.append(line.strip("\\"))
            continue
        whole = _COMMENT.sub("", "".join([*pieces, "" if is_comment else line])).strip()
        if whole:
            yield number - len(pieces), whole
        pieces = []


def _with_own_options(wanted: Requirements, options: Options, where: str) -> Requirements:
    """Hashes are dropped, as the lock gets its own."""
    packages = [*(canonicalize_name(each.name) for each in wanted.requirements), *(each.url for each in wanted.sources)]
    settings = []
    for assignment in options.get("--config-settings", ()):
        if not re.fullmatch(r"[^=]+=.*", assignment):
            raise InputError(f"{where}: --config-settings takes KEY=VALUE")
        settings += [ConfigSetting(package, assignment) for package in packages]
    others = _passed_over(options.keys() - _OF_A_REQUIREMENT, where)
    return Requirements.joined([wanted, Requirements(config_settings=tuple(settings)), others])


def _passed_over(names: set[str], where: str) -> Requirements:
    notes = []
    for name in sorted(names):
        if name in _NOT_FOLLOWED:
            notes.append(NotChecked(where, f"{name} is not followed"))
        else:
            notes.append(NotChecked(where, f"as in pip, {name} counts only on a line of its own"))
    return Requirements(unread=tuple(notes))
