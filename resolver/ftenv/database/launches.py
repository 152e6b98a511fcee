"""How the smoke train starts each framework: `smoke/NAME.toml`, named after its package."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from msgspec import Meta
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Evidence
from ftenv.core.record import Record

LAUNCHES_FOLDER = "smoke"
_MADE_BY_THE_SCENARIO = ("model", "data/train.jsonl")

_NotEmpty = Annotated[str, Meta(min_length=1)]
_Module = Annotated[str, Meta(pattern=r"\A[A-Za-z_]\w*(\.[A-Za-z_]\w*)*\Z")]
_Variables = dict[Annotated[str, Meta(pattern=r"\A[A-Za-z_]\w*\Z")], str]


class _Conditional(Record, frozen=True, kw_only=True):
    when: dict[str, SpecifierSet] = {}  # noqa: RUF012
    """Each of these packages is installed, at a release in its range."""

    def fits(self, packages: Mapping[str, Version | None]) -> bool:
        for name, releases in self.when.items():
            version = packages.get(name)
            if version is None or not releases.contains(version, prereleases=True):
                return False
        return True


class EntryModules(_Conditional, frozen=True):
    """What is imported when the framework is not trained, or only with a caveat."""

    modules: Annotated[tuple[_Module, ...], Meta(min_length=1)]


class TrainingCommand(_Conditional, frozen=True):
    """One way to train. It starts in a folder that has a tiny Llama in `model`, and `data/train.jsonl`."""

    command: Annotated[tuple[_NotEmpty, ...], Meta(min_length=1)]
    examples: Annotated[tuple[dict[str, Any], ...], Meta(min_length=1)]
    """The rows of the dataset, which are repeated."""
    state: _NotEmpty
    """A pattern for the trainer_state.json that holds the losses."""
    weights: _NotEmpty
    """A pattern for the safetensors file of the trained model or adapter."""
    files: dict[str, str] = {}  # noqa: RUF012
    """The text of each other file that the command needs, by its path."""
    variables: _Variables = {}  # noqa: RUF012
    only_on: Literal["cpu", "cuda"] | None = None
    caveat: str | None = None
    """What this training leaves untried. It is shown beside the result, and the entry modules are imported as well."""

    def __post_init__(self) -> None:
        for text in (*self.files, self.state, self.weights):
            path = PurePosixPath(text)
            if path.is_absolute() or ".." in path.parts or not path.parts:
                raise ValueError(f"the path {text!r} is not inside the scenario's folder")
            if any(path.is_relative_to(own) for own in _MADE_BY_THE_SCENARIO):
                raise ValueError(f"the path {text!r} is one that the scenario makes itself")


class FrameworkLaunch(Record, frozen=True):
    imports: Annotated[tuple[EntryModules, ...], Meta(min_length=1)]
    """All that fit are imported, in order."""
    evidence: Annotated[tuple[Evidence, ...], Meta(min_length=1)]
    trainings: tuple[TrainingCommand, ...] = ()
    """The first that fits is run."""
    why_untrained: str | None = None
    """Why there are no `trainings`."""
    only_beside: tuple[str, ...] = ()
    """Unless its scenario is named, it runs only where these packages are installed too."""
    no_gpu: tuple[_NotEmpty, ...] = ()
    """Patterns for the errors by which it says only that there is no GPU."""
    variables: _Variables = {}  # noqa: RUF012
    cpu_variables: _Variables = {}  # noqa: RUF012
    """These are added where there is no GPU."""
