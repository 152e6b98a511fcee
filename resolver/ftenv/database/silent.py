"""What is known of failures that raise no exception: the files of `silent/`, which explain each table."""

from collections.abc import Iterable
from typing import Annotated, TypeVar

from msgspec import Meta

from ftenv.core.record import Record
from ftenv.database.answers import GeneralAnswer, check_patterns
from ftenv.database.folders import Folders
from ftenv.database.parsed import read_one
from ftenv.database.rules import Text

_Count = Annotated[int, Meta(ge=1)]
_Positive = Annotated[float, Meta(gt=0)]


class LossLimits(Record, frozen=True):
    lasting_lines: _Count
    overflow_lines: _Count
    rounds_to_zero_below: _Positive
    fall_that_shows_learning: _Positive
    tolerance: _Positive
    least_factor: _Positive
    least_factor_without_count: _Positive
    largest_vocabulary: _Count
    usual_loss_per_miss: _Positive
    above_blind_guess: _Positive
    high_loss: _Positive


class LossAnswers(Record, frozen=True):
    nan: GeneralAnswer
    nan_eval_loss: GeneralAnswer
    zero_loss: GeneralAnswer
    zero_gradients: GeneralAnswer
    zero_advantages: GeneralAnswer
    inflated_loss: GeneralAnswer


class LossFacts(Record, frozen=True):
    limits: LossLimits
    answers: LossAnswers
    features: dict[str, tuple[Text, ...]]

    @property
    def patterns(self) -> Iterable[str]:
        return [pattern for patterns in self.features.values() for pattern in patterns]


class WaitingPoint(GeneralAnswer, frozen=True):
    """A place where runs hang."""

    frames: tuple[Text, ...] = ()
    busy_frames: tuple[Text, ...] = ()
    last_lines: tuple[Text, ...] = ()
    passing_lines: tuple[Text, ...] = ()
    between_ranks: bool = False


class HangFacts(Record, frozen=True):
    complaints: tuple[Text, ...]
    timeouts: tuple[Text, ...]
    waits: tuple[WaitingPoint, ...]
    in_training: GeneralAnswer
    anywhere: GeneralAnswer

    @property
    def patterns(self) -> Iterable[str]:
        patterns = [*self.complaints, *self.timeouts]
        for wait in self.waits:
            patterns += [*wait.frames, *wait.busy_frames, *wait.last_lines, *wait.passing_lines]
        return patterns


class AbortFacts(Record, frozen=True):
    markers: dict[str, Text]
    in_package: GeneralAnswer
    anywhere: GeneralAnswer

    @property
    def patterns(self) -> Iterable[str]:
        return self.markers.values()


_Facts = TypeVar("_Facts", LossFacts, HangFacts, AbortFacts)


def read_loss_facts(folders: Folders) -> LossFacts:
    return _read("losses", LossFacts, folders)


def read_hang_facts(folders: Folders) -> HangFacts:
    return _read("hangs", HangFacts, folders)


def read_abort_facts(folders: Folders) -> AbortFacts:
    return _read("aborts", AbortFacts, folders)


SILENT_READERS = (read_loss_facts, read_hang_facts, read_abort_facts)


def _read(name: str, schema: type[_Facts], folders: Folders) -> _Facts:
    path = folders.file_or_bundled(f"silent/{name}.toml")
    facts = read_one(path, schema)
    check_patterns(facts.patterns, path)
    return facts
