"""Image names, by Docker's grammar. Nothing that passes can be taken for an option or an instruction."""

import re

from ftenv.core.errors import InputError
from ftenv.core.secrets.text import excerpt

_HOST = r"(?:[a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(?::[0-9]+)?"
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    rf"(?P<repository>(?:{_HOST}/)?{_PART}(?:/{_PART})*)(?P<tag>:\w[\w.-]{{0,127}})?(?P<digest>@sha256:[0-9a-f]{{64}})?",
    re.ASCII,
)
_MAX_LENGTH = 500


def checked_reference(text: str, what: str) -> str:
    """An image to read, which may be named by its digest."""
    _parse(text, what)
    return text


def checked_tag(text: str, what: str) -> str:
    """A name to give an image, with its tag spelled out."""
    parts = _parse(text, what)
    if parts["digest"]:
        raise InputError(f"{what}: an image cannot be given a digest as its name")
    return f"{parts['repository']}{parts['tag'] or ':latest'}"


def _parse(text: str, what: str) -> re.Match[str]:
    parts = _REFERENCE.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if parts is None:
        shown = excerpt(text.rpartition("@")[2] if re.search(r":.*@(?!sha256)", text) else text, 80)  # not a login
        raise InputError(f"{what}: {shown!a} is not an image name, which is [HOST[:PORT]/]lower-case-name[:TAG]")
    return parts
