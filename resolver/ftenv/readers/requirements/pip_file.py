"""Reads pip's requirements files."""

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
_REQUIREMENT_OPTIONS = ("--editable", "--hash", "--config-settings")
_LOCATION_OPTIONS = ("--index-url", "--extra-index-url", "--find-links")
_OPTIONS_NOT_FOLLOWED = ("--only-final", "--global-option", "--install-option")

_Options = dict[str, list[str]]

Fetch = Callable[[str], str]
"""Returns the text at a URL that a file includes. Without one, reading is offline."""


def read_requirements(path: Path, *, fetch: Fetch | None = None) -> Requirements:
    """Return what `path` and the files that it includes ask for."""
    return parse_requirements(read_text(path), path, f"{path}, line", fetch=fetch)


def parse_requirements(text: str, path: Path, label: str, *, fetch: Fetch | None = None) -> Requirements:
    """Return what `text`, which came from `path`, asks for. In a message, `label` comes before a line's number."""
    # pip finds a local package from the folder where it is run, which for requirements/train.txt is the one above.
    bases = (path.parent, Path(), path.parent / "..")
    file = _RequirementsFile(place=path, chain=(path.resolve(),), bases=bases, fetch=fetch)
    return file.parse(text, label)


def read_options(options: _Options, folder: Path, where: str, *, fetch: Fetch | None = None) -> Requirements:
    """Return the settings and the included files of a `pip install` that is run in `folder` with these options."""
    command_line = _RequirementsFile(place=folder / "-", chain=(), bases=(folder,), fetch=fetch)
    return command_line.line_of_options(options, where)


@dataclass(frozen=True)
class _RequirementsFile:
    """One file. In its methods, `where` names the line for messages."""

    place: Path | str
    """Its path, or its URL."""
    chain: tuple[Path | str, ...]
    """The files that led to it, and itself."""
    bases: tuple[Path, ...]
    """The folders from which a relative path may start."""
    fetch: Fetch | None

    def parse(self, text: str, label: str) -> Requirements:
        parts = [self._parse_line(line, f"{label} {number}") for number, line in logical_lines(text)]
        return Requirements.joined(parts)

    def _parse_line(self, line: str, where: str) -> Requirements:
        line = with_plain_variables(line).replace("\N{NO-BREAK SPACE}", " ")
        first_option = _FIRST_OPTION.search(line)
        if first_option is None:
            return read_spec(line, where, *self.bases)
        try:
            options = parse_options(line[first_option.start() :])
        except ValueError as error:
            raise InputError(f"{where}: {excerpt(str(error), 200)}") from None

        specs = []
        if before_options := line[: first_option.start()]:
            specs.append(before_options)
        for place in options.get("--editable", ()):
            specs.append(f"-e {place}")
        if not specs:
            return self.line_of_options(options, where)
        wanted = Requirements.joined([read_spec(spec, where, *self.bases) for spec in specs])
        return with_own_options(wanted, options, where)

    def line_of_options(self, options: _Options, where: str) -> Requirements:
        """Return the settings and the included files of a line that has no requirement."""
        not_followed = options.keys() & _OPTIONS_NOT_FOLLOWED
        parts = [self._index_settings(options), _notes_on(not_followed, where)]
        for name in options.get("--requirement", ()):
            parts.append(self._include(name, where))
        for name in options.get("--constraint", ()):
            parts.append(as_constraints(self._include(name, where)))
        return Requirements.joined(parts)

    def _index_settings(self, options: _Options) -> Requirements:
        urls: dict[str, list[str]] = {option: [] for option in _LOCATION_OPTIONS}
        absolute = set()
        for option in _LOCATION_OPTIONS:
            for written in options.get(option, ()):
                url = self._url_of(written)
                urls[option].append(url)
                if written.startswith(("/", "file:/")):
                    absolute.add(url)

        index_urls = urls["--index-url"]
        indexes = Indexes(
            index_url=index_urls[-1] if index_urls else None,
            extra_index_urls=tuple(urls["--extra-index-url"]),
            find_links=tuple(urls["--find-links"]),
            no_index="--no-index" in options,
            trusted_hosts=tuple(options.get("--trusted-host", ())),
            no_binary=_package_list(options, "--no-binary"),
            only_binary=_package_list(options, "--only-binary"),
            pre="--pre" in options or bool(_package_list(options, "--all-releases")),
        )
        return Requirements(indexes=indexes, fixed=frozenset(absolute))

    def _url_of(self, link: str) -> str:
        """Return an index or a folder of links as a URL. As in pip, a folder is beside this file if it is there."""
        bases = list(self.bases)
        if isinstance(self.place, Path):
            bases.insert(0, self.place.parent)
        for base in bases:
            # os.path, since pathlib raises if the name is too long.
            if os.path.exists(base / link):  # noqa: PTH110
                return location(link, base)
        return location(link, bases[0])

    def _include(self, name: str, where: str) -> Requirements:
        """Return what the file after `-r` or `-c` asks for."""
        place = self._place_of(name)
        identity = place
        if isinstance(place, Path):
            if not os.path.isfile(place):  # noqa: PTH113
                raise InputError(f"{where}: {excerpt(name, 200)} is not a file")
            identity = place.resolve()

        shown = scrub(str(place))
        if identity in self.chain:
            raise InputError(f"{shown} includes itself")
        if len(self.chain) >= MAX_DEPTH:
            raise InputError(f"{shown} is included more than {MAX_DEPTH} files deep")
        included = replace(self, place=place, chain=(*self.chain, identity))
        return included.parse(included._text(where), f"{shown}, line")

    def _place_of(self, name: str) -> Path | str:
        """Return the path or the URL of a file that this one includes."""
        if name.startswith("file:"):
            return local_path(name)
        if "://" in expand(name):
            return name
        if isinstance(self.place, Path):
            return self.place.parent / name
        return urljoin(self.place, name)

    def _text(self, where: str) -> str:
        if isinstance(self.place, Path):
            return read_text(self.place)
        if self.fetch is None:
            raise UnreachableError(f"{where}: {scrub(self.place)} is not fetched when ftenv is offline")
        return self.fetch(self.place)


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that says something, joined with its continuations and without its comment.

    The number is that of the line on which it starts.
    """
    continued: list[str] = []
    lines = [*text.splitlines(), ""]  # the empty one ends a continuation at the end of the file
    for number, line in enumerate(lines, start=1):
        if line.lstrip().startswith("#"):
            line = ""
        if line.endswith("\\"):
            continued.append(line.strip("\\"))
            continue
        joined = "".join(continued) + line
        content = _COMMENT.sub("", joined).strip()
        if content:
            yield number - len(continued), content
        continued = []


def _package_list(options: _Options, option: str) -> tuple[str, ...]:
    """Return the packages that an option such as `--no-binary a,b` names."""
    items = ",".join(options.get(option, ())).split(",")
    return tuple(item for item in items if item not in ("", ":none:"))


def as_constraints(included: Requirements) -> Requirements:
    constraints = included.requirements + included.constraints
    return replace(included, requirements=(), sources=(), constraints=constraints)


def with_own_options(wanted: Requirements, options: _Options, where: str) -> Requirements:
    """Add the options on a requirement's own line. Hashes are dropped, as the lock gets its own."""
    packages: list[str] = [canonicalize_name(requirement.name) for requirement in wanted.requirements]
    packages += [source.url for source in wanted.sources]
    settings = []
    for assignment in options.get("--config-settings", ()):
        if not re.fullmatch(r"[^=]+=.*", assignment):
            raise InputError(f"{where}: --config-settings takes KEY=VALUE")
        settings += [ConfigSetting(package, assignment) for package in packages]
    notes = _notes_on(options.keys() - _REQUIREMENT_OPTIONS, where)
    return Requirements.joined([wanted, Requirements(config_settings=tuple(settings)), notes])


def _notes_on(ignored_options: set[str], where: str) -> Requirements:
    """Return a note for each option that is passed over."""
    notes = []
    for name in sorted(ignored_options):
        if name in _OPTIONS_NOT_FOLLOWED:
            notes.append(NotChecked(where, f"{name} is not followed"))
        else:
            notes.append(NotChecked(where, f"as in pip, {name} counts only on a line of its own"))
    return Requirements(unread=tuple(notes))
