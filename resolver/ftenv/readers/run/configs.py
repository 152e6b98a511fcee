"""The files that `--config` names, told apart by what they hold; and the frameworks' files in a project."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.run.framework import FrameworkConfig
from ftenv.core.run.setting import Table
from ftenv.database.configs import ConfigFormats
from ftenv.readers.code.files import files_under
from ftenv.readers.run.documents import read_document
from ftenv.readers.run.frameworks import framework_config

MAX_FILES_TRIED = 200
_SEARCH_DEPTH = 4
_YAML_SUFFIXES = (".yaml", ".yml")

_DISTRIBUTED_TYPE = re.compile(r"no|multi_[a-z]+|fsdp|deepspeed|megatron_lm|xla|tpu|mps|(?:data|model)_parallel")
_DEEPSPEED_KEYS = {"zero_optimization", "train_batch_size", "train_micro_batch_size_per_gpu"}
_DEEPSPEED_SECTIONS = ("fp16", "bf16", "optimizer")


@dataclass(frozen=True)
class RunConfigs:
    launch: Table | None = None
    """accelerate's."""
    deepspeed: Table | None = None
    frameworks: tuple[FrameworkConfig, ...] = ()
    """Each describes a run of its own."""


def read_configs(paths: Sequence[Path], formats: ConfigFormats) -> RunConfigs:
    """Return the configs at `paths`, which come in any order. Raises InputError for a file that is none."""
    tables: dict[str, Table] = {}
    frameworks = []
    for path in dict.fromkeys(paths):
        table = read_document(path)
        if config := framework_config(table, formats, is_named=True):
            frameworks.append(config)
            continue
        tool = _configured_tool(table)
        if tool is None:
            raise _no_config(table, formats)
        if tool in tables:
            raise InputError(f"{tables[tool].place.file} and {path} both configure {tool}; give those of one run")
        tables[tool] = table
    return RunConfigs(tables.get("accelerate"), tables.get("DeepSpeed"), tuple(frameworks))


def find_framework_configs(paths: Iterable[Path], formats: ConfigFormats) -> Iterator[FrameworkConfig]:
    """Yield the frameworks' files among `paths`, and in those of them that are folders. Any other is passed over."""
    files: list[Path] = []
    for path in paths:
        files += files_under(path, depth=_SEARCH_DEPTH) if path.is_dir() else [path]
    candidates = [file for file in dict.fromkeys(files) if file.suffix.lower() in _YAML_SUFFIXES]
    for file in candidates[:MAX_FILES_TRIED]:
        with suppress(InputError):
            if config := framework_config(read_document(file), formats, is_named=False):
                yield config


def _configured_tool(table: Table) -> str | None:
    if kind := table.entries.get("distributed_type"):
        # YAML reads an unquoted NO as false.
        if kind.value is not False and not _DISTRIBUTED_TYPE.fullmatch(kind.text):
            raise InputError(f"{kind.place}: distributed_type must be NO, MULTI_GPU, FSDP, DEEPSPEED or the like")
        return "accelerate"

    has_deepspeed_key = any(key in table.entries for key in _DEEPSPEED_KEYS)
    has_deepspeed_section = any(isinstance(table.get(key).value, Table) for key in _DEEPSPEED_SECTIONS)
    return "DeepSpeed" if has_deepspeed_key or has_deepspeed_section else None


def _no_config(table: Table, formats: ConfigFormats) -> InputError:
    kinds = [f"{each.name}'s has {each.model} and {each.marks[0].replace(' ', ', ')}" for each in formats.frameworks]
    return InputError(
        f"{table.place.file} is neither an accelerate config, which has distributed_type, "
        "nor a DeepSpeed config, which has zero_optimization or a batch size, "
        f"nor a framework's: for example, {'; '.join(kinds)}"
    )
