"""What building and validating an image know by name: `images.toml`."""

from typing import Annotated

from msgspec import Meta
from packaging.version import Version

from ftenv.core.finding import Evidence
from ftenv.core.record import Record
from ftenv.database.folders import Folders
from ftenv.database.parsed import read_one

_SomeEvidence = Annotated[tuple[Evidence, ...], Meta(min_length=1)]
_VariableName = Annotated[str, Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_]*\Z")]


class LayerMembers(Record, frozen=True):
    """The packages that have a layer chosen for them by name. The file explains each list."""

    torch: tuple[str, ...]
    cuda_prefixes: tuple[str, ...]
    training: tuple[str, ...]


class CompiledInImage(Record, frozen=True):
    """What a package needs in order to compile in an image's build, where there is no GPU."""

    evidence: _SomeEvidence
    architectures_variable: _VariableName | None = None
    """The environment variable that tells it which GPU families to compile for, as in `80;90`."""
    needs_git_before: Version | None = None
    """The first release that builds without git."""


class GccLimit(Record, frozen=True):
    """The newest major version of gcc with which an older nvcc can build torch's extensions."""

    cuda_before: Version
    newest_gcc: int
    evidence: _SomeEvidence


class NvccSources(Record, frozen=True):
    first_wheels: Version
    """The first CUDA whose nvcc is published as a wheel."""
    images: dict[str, str]
    """For each earlier CUDA, an image that has its nvcc."""
    evidence: _SomeEvidence


class ImageKnowledge(Record, frozen=True):
    layers: LayerMembers
    compiled: dict[str, CompiledInImage]
    titles: dict[str, str]
    gcc_limits: tuple[GccLimit, ...]
    nvcc: NvccSources

    def newest_gcc(self, cuda: Version) -> int | None:
        """Return the newest gcc that this CUDA's nvcc works with, or None if no limit is known."""
        limits = [limit.newest_gcc for limit in self.gcc_limits if cuda < limit.cuda_before]
        return min(limits, default=None)

    def title(self, package: str) -> str:
        """Return the package's name as a message spells it."""
        return self.titles.get(package, package)


def read_image_knowledge(folders: Folders) -> ImageKnowledge:
    return read_one(folders.file_or_bundled("images.toml"), ImageKnowledge)
