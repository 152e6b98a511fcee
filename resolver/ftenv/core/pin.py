"""One locked package."""

from typing import Annotated

from msgspec import Meta
from packaging.version import Version

from ftenv.core.record import Record

Name = Annotated[str, Meta(pattern=r"\A[a-z0-9]+(-[a-z0-9]+)*\Z")]
_Url = Annotated[str, Meta(pattern=r"\A[^-\n\r][^\n\r]*\Z")]
_Hash = Annotated[str, Meta(pattern=r"\A\w+:[0-9a-f]+\Z")]
_Assignment = Annotated[str, Meta(pattern=r"\A[^=\n\r]+=[^\n\r]*\Z")]


class AgainstTorch(Record, frozen=True):
    """How an sdist whose build imports torch is built: inside the environment, with no isolation."""

    tools: tuple[Name, ...]
    """The packages that must be installed first."""
    cuda: bool = False
    """Whether it has CUDA code, which needs nvcc."""
    requirements_unknown: bool = False
    """Whether its requirements could not be read, so that it was taken to need only torch."""


class Pin(Record, frozen=True):
    name: Name
    version: Version | None = None
    """None only for a source whose URL does not tell."""
    url: _Url | None = None
    editable: bool = False
    via: tuple[Name, ...] = ()
    """The packages that need it."""
    hashes: tuple[_Hash, ...] = ()
    config_settings: tuple[_Assignment, ...] = ()
    """KEY=VALUE, for its build backend."""
    against_torch: AgainstTorch | None = None

    @property
    def requirement(self) -> str:
        """The pin as a line of a requirements file, without hashes."""
        if self.url is None:
            return f"{self.name}=={self.version}"
        if self.editable:
            return f"-e {self.url}"
        is_folder = self.url.startswith("file:") and not self.hashes
        if is_folder or "://" not in self.url:
            return self.url
        return f"{self.name} @ {self.url}"

    @property
    def hashed_requirement(self) -> str:
        """The pin for a requirements file, with each hash on a line of its own."""
        options = [f"--hash={digest}" for digest in self.hashes]
        return " \\\n    ".join([self.requirement, *options])
