"""One locked package."""

from typing import Annotated

from msgspec import Meta
from packaging.version import Version

from ftenv.core.record import Record

Name = Annotated[str, Meta(pattern=r"\A[a-z0-9]+(-[a-z0-9]+)*\Z")]


class Pin(Record, frozen=True):
    name: Name
    version: Version | None = None
    """None only for a source whose URL does not tell."""
    url: Annotated[str, Meta(pattern=r"\A[^-\n\r][^\n\r]*\Z")] | None = None
    editable: bool = False
    via: tuple[Name, ...] = ()
    hashes: tuple[Annotated[str, Meta(pattern=r"\A\w+:[0-9a-f]+\Z")], ...] = ()
    config_settings: tuple[Annotated[str, Meta(pattern=r"\A[^=\n\r]+=[^\n\r]*\Z")], ...] = ()
    """KEY=VALUE, for its build backend."""

    @property
    def requirement(self) -> str:
        """As a line of a requirements file, without hashes."""
        if self.url is None:
            return f"{self.name}=={self.version}"
        if self.editable:
            return f"-e {self.url}"
        is_folder = self.url.startswith("file:") and not self.hashes
        return self.url if is_folder or "://" not in self.url else f"{self.name} @ {self.url}"

    @property
    def hashed_requirement(self) -> str:
        return " \\\n    ".join([self.requirement, *(f"--hash={digest}" for digest in self.hashes)])
