"""Reads one requirement, in any form that pip takes."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from packaging.markers import Marker
from packaging.requirements import Requirement

from ftenv.core.errors import InputError
from ftenv.core.files import read_text
from ftenv.core.finding import NotChecked
from ftenv.core.requirements import MissingPath, Requirements, Source
from ftenv.core.secrets.text import excerpt, scrub
from ftenv.core.secrets.urls import without_login
from ftenv.core.secrets.variables import VARIABLE, expand, watch
from ftenv.core.urls import local_path, location
from ftenv.readers.requirements.not_packages import as_meant

MAX_LENGTH = 4000
_ARCHIVES = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz", ".tar.xz", ".txz")
_URL = re.compile(r"(?i)[a-z+]+://|file:|\$\{")
_NAMED = re.compile(r"(?P<name>[A-Za-z0-9][\w.-]* *(?:\[[^\]]*\])?) *@ *(?P<place>.+)")
_UNDECODED = "[\udc80-\udcff]"  # how Python holds the bytes of a name in another encoding
_OTHER_VCS = ("hg+", "svn+", "bzr+")
_PROJECT_FILES = ("pyproject.toml", "setup.py")
_MISWRITTEN_PIN = re.compile(r"[\w.-]+ *(= *| )\d")


@dataclass(frozen=True)
class _Place:
    """Where a package that is not from an index comes from."""

    url: str
    editable: bool = False
    extras: str = ""
    """With their brackets."""
    is_absolute: bool = False
    """Whether it was written as an absolute path."""
    notes: tuple[NotChecked, ...] = ()
    missing: tuple[MissingPath, ...] = ()


def read_spec(text: str, where: str, *bases: Path) -> Requirements:
    """Read a requirement, or a URL or path with an optional `-e `.

    `where` starts the message if the text is none of them. A path starts from the first of `bases` that has a
    package there. One that is nowhere is listed in `missing`.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"{where}: the requirement is longer than the limit of {MAX_LENGTH} characters")
    text = with_plain_variables(text).strip()
    text = text.replace("\N{NO-BREAK SPACE}", " ").replace("\t", " ")
    editable = text.startswith("-e ")
    text = text.removeprefix("-e ").lstrip()
    if not text.isprintable():
        problem = "is not UTF-8" if re.search(_UNDECODED, text) else "contains a control character"
        raise InputError(f"{where}: {excerpt(text, 200)!a} {problem}")
    try:
        return _parse(text, where, bases, editable=editable)
    except (ValueError, RecursionError) as error:
        reason = scrub(str(error)).splitlines()[0]
        raise InputError(f"{where}: {excerpt(text, 200)!r} is not a requirement{_hint(text)}: {reason}") from None


def _hint(text: str) -> str:
    """Return the likely mistake in a text that is not a requirement, with a leading space, or else nothing."""
    for variable in VARIABLE.findall(text):
        if not os.environ.get(variable):
            return f" ({variable} is not set)"
    if _MISWRITTEN_PIN.match(text):
        return " (pins are written with ==)"
    return ""


def read_listed(specs: Sequence[str], path: Path) -> Requirements:
    """Read the requirements that the TOML file at `path` lists."""
    text = read_text(path)
    parts = [read_spec(spec, _where_listed(spec, text, path), path.parent) for spec in specs]
    return Requirements.joined(parts)


def _where_listed(spec: str, text: str, path: Path) -> str:
    """Return the file's name, with the number of the line if the text has `spec` in quotes."""
    start = max(text.find(f'"{spec}"'), text.find(f"'{spec}'"))
    if start == -1:
        return str(path)
    number = len(text[: start + 1].splitlines())
    return f"{path}, line {number}"


def with_plain_variables(line: str) -> str:
    """Expand the variables that hold a version, a path or a file's name.

    Any other part of a remote URL may be a secret, so there the variable stays, for the installer to expand.
    """
    if "${" not in line:
        return line
    return re.sub(r"\S+", lambda word: _expand_word(word[0]), line)


def _expand_word(word: str) -> str:
    expanded = expand(word)
    first_word = expanded.strip().partition(" ")[0]  # a variable may hold a whole line
    is_remote_url = "://" in first_word and "file://" not in first_word
    if not is_remote_url:
        return expanded
    address, question_mark, query = word.partition("?")
    folder, slash, file_name = address.rpartition("/")
    if file_name.endswith(_ARCHIVES) and "/" not in expand(file_name):
        file_name = expand(file_name)
    url = f"{folder}{slash}{file_name}{question_mark}{query}"
    watch(url)
    return url


def _parse(text: str, where: str, bases: Sequence[Path], *, editable: bool) -> Requirements:
    """Raises ValueError for a text that is not a requirement."""
    named = _NAMED.fullmatch(text)
    written, marker = _split_marker(named["place"] if named else text)
    is_direct = named or editable or _URL.match(written) or _looks_like_a_path(written)
    if not is_direct:
        return as_meant(_requirement(written, marker), where)
    if written.startswith(_OTHER_VCS):
        raise InputError(f"{where}: uv takes packages from git, and from no other version control; name an archive")

    if _URL.match(written) and not written.lower().startswith("file:"):
        place = _remote_place(written, editable=editable)
    else:
        place = _local_place(written, where, bases, editable=editable)
    fixed = frozenset([place.url] if place.is_absolute else [])

    if named and not place.editable:
        requirement = _requirement(f"{named['name']} @ {place.url}", marker)
        return Requirements(requirements=(requirement,), unread=place.notes, fixed=fixed, missing=place.missing)
    extras = _split_extras(named["name"])[1] if named else place.extras
    source = Source(url=place.url, editable=place.editable, extras=extras, marker=str(marker or ""))
    return Requirements(sources=(source,), unread=place.notes, fixed=fixed, missing=place.missing)


def _requirement(text: str, marker: Marker | None) -> Requirement:
    requirement = Requirement(text)
    requirement.marker = marker
    return requirement


def _split_marker(text: str) -> tuple[str, Marker | None]:
    """Return the text before the marker, and the marker if there is one."""
    # A URL may hold a semicolon, so there a space has to stand beside the one that starts a marker.
    separator = r" ;|; " if _URL.match(text) else ";"
    before, *after = re.split(separator, text, maxsplit=1)
    condition = "".join(after).strip()
    if not condition:
        return before.strip(), None
    marker = Marker(condition)
    marker.evaluate()  # some markers parse, yet compare nothing
    return before.strip(), marker


def _split_extras(text: str) -> tuple[str, str]:
    """Return the text before the extras, and the extras with their brackets."""
    before, bracket, rest = text.partition("[")
    return before, bracket + rest


def _looks_like_a_path(text: str) -> bool:
    path, _ = _split_extras(text)
    return path.startswith(".") or "/" in path or path.lower().endswith(_ARCHIVES)


def _remote_place(written: str, *, editable: bool) -> _Place:
    """Return a remote URL as uv takes it, which is never editable."""
    if " " in written:
        raise ValueError("a URL has no spaces")
    if not editable:
        return _Place(url=written)
    if not written.startswith(("git+", "git://", "${")):
        raise ValueError("only a folder or a git URL can be editable")
    url = f"git+{written}" if written.startswith("git://") else written
    reason = "it is locked at a commit, and not editable. To edit it, clone it and name the folder with -e"
    return _Place(url=url, notes=(NotChecked(f"-e {scrub(written)}", reason),))


def _local_place(written: str, where: str, bases: Sequence[Path], *, editable: bool) -> _Place:
    """Return a path or a file: URL as an absolute file URL. A login is dropped: in a path nothing would scrub it."""
    address, _, fragment = without_login(written).partition("#")
    path, extras = _split_extras(address)
    if not extras:
        extras = "".join(re.findall(r"egg=[\w.-]+(\[.*?\])", fragment))
    if path.lower().startswith("file:"):
        path = re.sub(r"(?i)\Afile:(//(localhost)?)?", "", unquote(path))
    path = re.sub(r"\A/?\$\{PROJECT_ROOT\}", ".", path)  # as uv and PDM write it

    # os.path, since pathlib raises if the name is too long.
    existing = [base for base in bases if os.path.exists(base / path)]  # noqa: PTH110
    is_absolute = Path(path).is_absolute()
    if not existing:
        url = location(path, bases[0])
        missing = MissingPath(url, path, where)
        return _Place(url=url, editable=editable, extras=extras, is_absolute=is_absolute, missing=(missing,))
    with_a_package = [base for base in existing if _is_a_package(base / path)]
    base = with_a_package[0] if with_a_package else existing[0]

    subdirectory = re.search(r"subdirectory=([^&]+)", fragment)
    if subdirectory and (existing[0] / path).is_dir():
        path = f"{path}/{subdirectory[1]}"
    url = location(path, base)
    full_path = str(local_path(url))
    if re.search(_UNDECODED, full_path):
        raise InputError(f"{where}: {full_path!a} is not UTF-8; rename it, since uv cannot open it")
    return _Place(url=url, editable=editable, extras=extras, is_absolute=is_absolute)


def _is_a_package(path: Path) -> bool:
    return path.is_file() or any((path / name).is_file() for name in _PROJECT_FILES)
