"""How findings are worded for an AMD GPU or a ROCm torch: `hardware/rocm.toml`, which explains each key."""

from ftenv.core.record import Record
from ftenv.database.answers import GeneralAnswer, check_patterns
from ftenv.database.folders import Folders
from ftenv.database.parsed import read_one
from ftenv.database.rules import Text


class RocmWording(Record, frozen=True):
    nvidia_only: Text
    nvidia_titles: Text
    keep_build: Text
    words: dict[str, Text]
    cuda_only: GeneralAnswer
    other_build: GeneralAnswer
    no_device: GeneralAnswer


def read_rocm_wording(folders: Folders) -> RocmWording:
    path = folders.file_or_bundled("hardware/rocm.toml")
    wording = read_one(path, RocmWording)
    check_patterns([wording.nvidia_only, wording.nvidia_titles], path)
    return wording
