"""Reading a solver's answer, which is a requirements file.

uv can also answer with a pylock.toml, but that does not say which package needs which. To write one, uv also
downloads every file for which the index lists no hash.
"""

import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from ftenv.core.pin import Pin

_CONTINUATION = re.compile(r"\\\n|\n(?= +# via)")
_COMMENT_OR_OPTION = re.compile(r"#|-(?!e )")
_PARENT = re.compile(r"([\w.-]+)(\[.*\])?")
_RELEASE = re.compile(r"(?P<name>[\w.-]+)(?:\[.*?\])?===?(?P<version>[^\s;]+)")
_SOURCE = re.compile(r"(?P<editable>-e )?(?:(?P<name>[\w.-]+)(?:\[.*?\])? @ )?(?P<url>\S+?)(?:\[.*?\])?(?:\s|$)")


def read_answer(path: Path, provided: Collection[Pin] = ()) -> tuple[Pin, ...]:
    """Return the file's pins, sorted by name. The `provided` pins take the place of their stand-ins."""
    provided_names = {pin.name for pin in provided}
    pins = []
    text = _CONTINUATION.sub(" ", path.read_text(encoding="utf-8"))
    for line in map(str.strip, text.splitlines()):
        if not line or _COMMENT_OR_OPTION.match(line):
            continue
        pin = _parse_line(line)
        if pin.editable or pin.name not in provided_names:
            pins.append(pin)
    pins.extend(provided)
    return tuple(sorted(pins, key=lambda pin: pin.name))


def _parse_line(line: str) -> Pin:
    requirement, _, annotation = line.partition("# via ")
    via = _parents(annotation)
    hashes = tuple(sorted(set(re.findall(r"--hash=(\S+)", requirement))))
    if release := _RELEASE.match(requirement):
        return Pin(canonicalize_name(release["name"]), Version(release["version"]), via=via, hashes=hashes)

    source = _SOURCE.match(requirement)
    assert source, "any text that starts with a word matches"
    url = re.sub(r"file:/(?!/)", "file:///", source["url"])  # pip shortens a local repository's
    name, version = _name_and_version_in(url)
    return Pin(
        name=canonicalize_name(source["name"] or name),
        version=version,
        url=url,
        editable=bool(source["editable"]),
        via=via,
        hashes=hashes,
    )


def _parents(annotation: str) -> tuple[str, ...]:
    """Return the packages in a `# via` comment, without the files that it also names."""
    names = set()
    for entry in annotation.split(", "):
        if parent := _PARENT.fullmatch(entry.strip()):
            names.add(canonicalize_name(parent[1]))
    return tuple(sorted(names))


def _name_and_version_in(url: str) -> tuple[str, Version | None]:
    last_part = unquote(Path(urlsplit(url).path).name)
    if last_part.endswith(".whl"):
        name, version, _, _ = parse_wheel_filename(last_part)
        return name, version
    # The solvers do not print the name of every local project. Until uv is asked for it, the folder's stands in.
    words = re.findall(r"[A-Za-z0-9]+", last_part)
    return "-".join(words) or "local", None
