"""Specifiers and pip's requirements files."""

import contextlib
import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, Self

from packaging.requirements import Requirement

from ftenv.errors import InputError
from ftenv.files import read_text
from ftenv.indexes import Indexes, location
from ftenv.model import NotChecked
from ftenv.secrets import scrub

MAX_DEPTH = 20
MAX_LENGTH = 4000
_URL = re.compile(r"[a-z+]+://\S+")
_ARCHIVES = (".whl", ".tar.gz", ".zip")


@dataclass(frozen=True)
class Wanted:
    requirements: tuple[Requirement, ...] = ()
    sources: tuple[str, ...] = ()
    """URLs given without a name, `-e ` first if editable. Paths become file URLs."""
    constraints: tuple[Requirement, ...] = ()
    indexes: Indexes = field(default_factory=Indexes)
    python: str | None = None
    """The X.Y that an environment.yml asks for."""
    unread: tuple[NotChecked, ...] = ()
    """What the files ask for that the lock leaves out."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            tuple(dict.fromkeys(item for part in parts for item in part.requirements)),
            tuple(dict.fromkeys(item for part in parts for item in part.sources)),
            tuple(dict.fromkeys(item for part in parts for item in part.constraints)),
            reduce(or_, (part.indexes for part in parts), Indexes()),
            next((part.python for part in parts if part.python), None),
            tuple(item for part in parts for item in part.unread),
        )


def read_spec(text: str, where: str, base: Path) -> Wanted:
    """One requirement, or a URL or path with an optional `-e `. `where` starts the message if it is none of them."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"{where}: the requirement is longer than the limit of {MAX_LENGTH} characters")
    text = text.strip().replace("\N{NO-BREAK SPACE}", " ").replace("\t", " ")
    prefix = "-e " * text.startswith("-e ")
    text = text.removeprefix(prefix).lstrip()
    if not text.isprintable():
        raise InputError(f"{where}: {scrub(text)!r} contains a control character")
    if _URL.fullmatch(text):
        return Wanted(sources=(prefix + text,))
    if prefix or text.startswith((".", "/")) or (text.endswith(_ARCHIVES) and "@" not in text):
        path, bracket, extras = text.partition("[")
        if not os.path.exists(base / path):  # noqa: PTH110 - pathlib raises if the name is too long
            raise InputError(f"{where}: {scrub(path)} does not exist")
        return Wanted(sources=(f"{prefix}{location(path, base)}{bracket}{extras}",))
    try:
        requirement = Requirement(text)
        if requirement.marker:
            requirement.marker.evaluate()  # some markers parse, yet compare nothing
        return Wanted(requirements=(requirement,))
    except (ValueError, RecursionError) as error:
        hint = " (pins are written with ==)" if re.match(r"[\w.-]+ *(= *| )\d", text) else ""
        reason = str(error).splitlines()[0]
        raise InputError(f"{where}: {scrub(text)[:200]!r} is not a requirement{hint}: {reason}") from None


def read_listed(specs: Sequence[str], path: Path) -> Wanted:
    """Specifiers that a TOML file lists."""
    text = read_text(path)

    def where(spec: str) -> str:
        start = max(text.find(f'"{spec}"'), text.find(f"'{spec}'"))
        return f"{path}, line {len(text[: start + 1].splitlines())}" if start >= 0 else str(path)

    return Wanted.joined([read_spec(spec, where(spec), path.parent) for spec in specs])


def read_requirements(path: Path, parents: tuple[Path, ...] = ()) -> Wanted:
    """`path` and the files that it includes. A local package is found from the outermost file's folder."""
    if path.resolve() in parents:
        raise InputError(f"{path} includes itself")
    if len(parents) >= MAX_DEPTH:
        raise InputError(f"{path} is included more than {MAX_DEPTH} files deep")
    return parse_requirements(read_text(path), path, f"{path}, line", parents)


def parse_requirements(lines: str, path: Path, label: str, parents: tuple[Path, ...] = ()) -> Wanted:
    """Text from `path`. In a message, `label` comes before a line's number."""
    import pip_requirements_parser as pip_format

    base, parts = (parents[0] if parents else path).parent, []
    for line in pip_format.preprocess(lines):
        if isinstance(line, pip_format.CommentLine):
            continue
        where = f"{label} {line.line_number}"
        text, options = _split(line.line, where)
        if text:
            parts.append(read_spec(text, where, base))
        if options:
            parts += [read_spec(f"-e {source}", where, base) for source in options.editables]
            parts.append(Wanted(indexes=_indexes(options, path.parent)))
            parts += [_included(name, where, path, parents) for name in options.requirements]
            for name in options.constraints:
                inner = _included(name, where, path, parents)
                parts.append(Wanted(constraints=inner.requirements + inner.constraints, indexes=inner.indexes))
    return Wanted.joined(parts)


def _included(name: str, where: str, path: Path, parents: tuple[Path, ...]) -> Wanted:
    if not os.path.isfile(path.parent / name):  # noqa: PTH113 - pathlib raises if the name is too long
        raise InputError(f"{where}: {scrub(name)} is not a local file")
    return read_requirements(path.parent / name, (*parents, path.resolve()))


def _split(line: str, where: str) -> tuple[str, Any]:
    """The line's requirement and its options. Hashes are dropped: the lock gets its own."""
    import pip_requirements_parser as pip_format

    if not re.search(r"(^|\s)-", line):
        return line, None
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            text, options, rest = pip_format.get_line_parser()(line.replace("\t", " "))
    except (pip_format.OptionParsingError, ValueError) as error:
        raise InputError(f"{where}: {scrub(str(error)).rpartition('error: ')[2].strip()}") from None
    if rest:
        raise InputError(f"{where}: unexpected {scrub(' '.join(rest))!r}")
    return text, options


def _indexes(options: Any, folder: Path) -> Indexes:
    return Indexes(
        index_url=options.index_url,
        extra_index_urls=tuple(options.extra_index_urls),
        find_links=tuple(location(link, folder) for link in options.find_links),
        no_index=options.no_index,
        trusted_hosts=tuple(options.trusted_hosts),
        no_binary=tuple(options.no_binary),
        only_binary=tuple(options.only_binary),
        pre=options.pre,
    )
