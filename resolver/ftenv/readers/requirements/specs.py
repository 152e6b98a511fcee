"""One requirement, in any form that pip takes."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from packaging.markers import Marker
from packaging.requirements import Requirement

from ftenv.core.errors import InputError
from ftenv.core.files import read_text
from ftenv.core.finding import NotChecked
from ftenv.core.requirements import Requirements, Source
from ftenv.core.secrets.text import excerpt, scrub
from ftenv.core.secrets.variables import VARIABLE, expand, watch
from ftenv.core.urls import local_path, location

MAX_LENGTH = 4000
_ARCHIVES = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz", ".tar.xz", ".txz")
_URL = re.compile(r"(?i)[a-z+]+://|file:|\$\{")
_NAMED = re.compile(r"(?P<name>[A-Za-z0-9][\w.-]* *(?:\[[^\]]*\])?) *@ *(?P<place>.+)")
_UNDECODED = "[\udc80-\udcff]"  # how Python holds the bytes of a name in another encoding
_OTHER_VCS = ("hg+", "svn+", "bzr+")
_PROJECT_FILES = ("pyproject.toml", "setup.py")


def read_spec(text: str, where: str, *bases: Path) -> Requirements:
    """A requirement, or a URL or path with an optional `-e `. `where` starts the message if it is none of them.

    A path starts from the first of `bases` that has a package there.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"{where}: the requirement is longer than the limit of {MAX_LENGTH} characters")
    text = with_plain_variables(text).strip().replace("\N{NO-BREAK SPACE}", " ").replace("\t", " ")
    editable = text.startswith("-e ")
    text = text.removeprefix("-e ").lstrip()
    if not text.isprintable():
        problem = "is not UTF-8" if re.search(_UNDECODED, text) else "contains a control character"
        raise InputError(f"{where}: {excerpt(text, 200)!a} {problem}")
    try:
        return _parsed(text, where, bases, editable=editable)
    except (ValueError, RecursionError) as error:
        hint = " (pins are written with ==)" if re.match(r"[\w.-]+ *(= *| )\d", text) else ""
        if unset := [name for name in VARIABLE.findall(text) if not os.environ.get(name)]:
            hint = f" ({unset[0]} is not set)"
        reason = scrub(str(error)).splitlines()[0]
        raise InputError(f"{where}: {excerpt(text, 200)!r} is not a requirement{hint}: {reason}") from None


def read_listed(specs: Sequence[str], path: Path) -> Requirements:
    """Specifiers that a TOML file lists."""
    text = read_text(path)

    def where(spec: str) -> str:
        start = max(text.find(f'"{spec}"'), text.find(f"'{spec}'"))
        return f"{path}, line {len(text[: start + 1].splitlines())}" if start >= 0 else str(path)

    return Requirements.joined([read_spec(spec, where(spec), path.parent) for spec in specs])


def with_plain_variables(line: str) -> str:
    """Expands the variables that hold a version, a path or a file's name.

    Any other part of a remote URL may be a secret, so there the variable stays, for the installer to expand.
    """

    def expanded(word: re.Match[str]) -> str:
        whole = expand(word[0])
        first_word = whole.strip().partition(" ")[0]  # a variable may hold a whole line
        if "://" not in first_word or "file://" in first_word:
            return whole
        place, question_mark, query = word[0].partition("?")
        folder, slash, name = place.rpartition("/")
        if name.endswith(_ARCHIVES) and "/" not in expand(name):
            name = expand(name)
        url = f"{folder}{slash}{name}{question_mark}{query}"
        watch(url)
        return url

    return re.sub(r"\S+", expanded, line) if "${" in line else line


def _parsed(text: str, where: str, bases: Sequence[Path], *, editable: bool) -> Requirements:
    named = _NAMED.fullmatch(text)
    place = named["place"] if named else text
    # A URL may hold a semicolon, so there a space has to stand beside the one that starts a marker.
    place, *rest = re.split(r" ;|; " if _URL.match(place) else ";", place, maxsplit=1)
    place, marker = place.strip(), _marker("".join(rest))
    if not (named or editable or _URL.match(place) or _looks_like_a_path(place)):
        requirement = Requirement(place)
        requirement.marker = marker
        return Requirements((requirement,))
    if place.startswith(_OTHER_VCS):
        raise InputError(f"{where}: uv takes packages from git, and from no other version control; name an archive")

    unread = []
    if not _URL.match(place) or place.lower().startswith("file:"):
        url, extras, fixed = _local(place, where, bases)
    else:
        url, extras, fixed = _remote(place, editable=editable), "", False
        if editable:
            editable = False
            reason = "it is locked at a commit, and not editable. To edit it, clone it and name the folder with -e"
            unread.append(NotChecked(f"-e {scrub(place)}", reason))
    places = frozenset([url] if fixed else [])
    if named and not editable:
        requirement = Requirement(f"{named['name']} @ {url}")
        requirement.marker = marker
        return Requirements((requirement,), unread=tuple(unread), fixed=places)
    if named:
        extras = "".join(named["name"].partition("[")[1:])
    return Requirements(sources=(Source(url, editable, extras, str(marker or "")),), unread=tuple(unread), fixed=places)


def _marker(text: str) -> Marker | None:
    if not text.strip():
        return None
    marker = Marker(text.strip())
    marker.evaluate()  # some markers parse, yet compare nothing
    return marker


def _looks_like_a_path(text: str) -> bool:
    path = text.partition("[")[0]
    return path.startswith(".") or "/" in path or path.lower().endswith(_ARCHIVES)


def _remote(place: str, *, editable: bool) -> str:
    """The URL as uv takes it."""
    if " " in place:
        raise ValueError("a URL has no spaces")
    if editable and not place.startswith(("git+", "git://", "${")):
        raise ValueError("only a folder or a git URL can be editable")
    return f"git+{place}" if editable and place.startswith("git://") else place


def _local(place: str, where: str, bases: Sequence[Path]) -> tuple[str, str, bool]:
    """The file URL of a path or a file: URL, its extras, and whether it was written as an absolute path."""
    place, _, fragment = place.partition("#")
    path, bracket, extras = place.partition("[")
    extras = bracket + extras or "".join(re.findall(r"egg=[\w.-]+(\[.*?\])", fragment))
    if path.lower().startswith("file:"):
        path = re.sub(r"(?i)\Afile:(//(localhost)?)?", "", unquote(path))
    path = re.sub(r"\A/?\$\{PROJECT_ROOT\}", ".", path)  # as uv and PDM write it
    # os.path, since pathlib raises if the name is too long.
    existing = [base for base in bases if os.path.exists(base / path)]  # noqa: PTH110
    if not existing:
        raise InputError(f"{where}: {excerpt(path, 200)} does not exist")
    packages = [base for base in existing if _is_a_package(base / path)]
    if inner := re.search(r"subdirectory=([^&]+)", fragment):
        path = f"{path}/{inner[1]}" if (existing[0] / path).is_dir() else path
    url = location(path, (packages or existing)[0])
    if re.search(_UNDECODED, str(local_path(url))):
        raise InputError(f"{where}: {str(local_path(url))!a} is not UTF-8; rename it, since uv cannot open it")
    return url, extras, Path(path).is_absolute()


def _is_a_package(path: Path) -> bool:
    return path.is_file() or any((path / name).is_file() for name in _PROJECT_FILES)
