"""Reading the files that describe a run."""

import re
from collections.abc import Sequence
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.run.plan import RunPlan
from ftenv.core.run.run import Run
from ftenv.core.run.script import Script
from ftenv.core.run.setting import Table
from ftenv.database.packages import Packages
from ftenv.readers.run.deepspeed import named_config
from ftenv.readers.run.documents import read_document
from ftenv.readers.run.script import read_script

_DISTRIBUTED_TYPE = re.compile(r"no|multi_[a-z]+|fsdp|deepspeed|megatron_lm|xla|tpu|mps|(?:data|model)_parallel")
_DEEPSPEED_KEYS = {"zero_optimization", "train_batch_size", "train_micro_batch_size_per_gpu"}
_DEEPSPEED_SECTIONS = ("fp16", "bf16", "optimizer")


def read_plan(configs: Sequence[Path], script: Path | None, dataset_rows: int | None, packages: Packages) -> RunPlan:
    if dataset_rows is not None and dataset_rows < 0:
        raise InputError(f"--dataset-rows must be 0 or more, not {dataset_rows}")
    tables: dict[str, Table] = {}
    for path in dict.fromkeys(configs):
        table = read_document(path)
        kind = _kind(table, path)
        if kind in tables:
            raise InputError(f"{tables[kind].place.file} and {path} both configure {kind}; give those of one run")
        tables[kind] = table
    launch, source = tables.get("accelerate"), read_script(script) if script else Script()
    deepspeed, unread = (tables["DeepSpeed"], []) if "DeepSpeed" in tables else named_config(launch, source)
    return RunPlan(Run(launch, deepspeed, source, dataset_rows), tuple(unread))


def _kind(table: Table, path: Path) -> str:
    if kind := table.entries.get("distributed_type"):
        if kind.value is not False and not _DISTRIBUTED_TYPE.fullmatch(kind.text):
            raise InputError(f"{kind.place}: distributed_type must be NO, MULTI_GPU, FSDP, DEEPSPEED or the like")
        return "accelerate"
    if _DEEPSPEED_KEYS & table.entries.keys() or any(
        isinstance(table.get(key).value, Table) for key in _DEEPSPEED_SECTIONS
    ):
        return "DeepSpeed"
    raise InputError(
        f"{path} is neither an accelerate config, which has distributed_type, "
        "nor a DeepSpeed config, which has zero_optimization or a batch size"
    )
