"""Reading the files that describe a run."""

import re
from collections.abc import Sequence
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.core.run.plan import RunPlan
from ftenv.core.run.run import Run
from ftenv.core.run.script import Script
from ftenv.core.run.setting import Table
from ftenv.database.packages import Packages
from ftenv.readers.code.files import SourceFile
from ftenv.readers.run.deepspeed import named_config
from ftenv.readers.run.documents import read_document
from ftenv.readers.run.script import read_script

_DISTRIBUTED_TYPE = re.compile(r"no|multi_[a-z]+|fsdp|deepspeed|megatron_lm|xla|tpu|mps|(?:data|model)_parallel")
_DEEPSPEED_KEYS = {"zero_optimization", "train_batch_size", "train_micro_batch_size_per_gpu"}
_DEEPSPEED_SECTIONS = ("fp16", "bf16", "optimizer")


def read_plan(
    configs: Sequence[Path], script: SourceFile | None, dataset_rows: int | None, packages: Packages
) -> RunPlan:
    """Return the run that these files describe. `configs` are accelerate's and DeepSpeed's, in any order."""
    if dataset_rows is not None and dataset_rows < 0:
        raise InputError(f"--dataset-rows must be 0 or more, not {dataset_rows}")
    tables = _read_configs(configs)
    launch = tables.get("accelerate")
    source = read_script(script, packages) if script else Script()

    deepspeed = tables.get("DeepSpeed")
    unread: list[NotChecked] = []
    if deepspeed is None:
        deepspeed, unread = named_config(launch, source)

    run = Run(launch=launch, deepspeed=deepspeed, script=source, rows=dataset_rows)
    return RunPlan(run, tuple(unread))


def _read_configs(paths: Sequence[Path]) -> dict[str, Table]:
    """Return each config by the name of the tool that it configures."""
    tables: dict[str, Table] = {}
    for path in dict.fromkeys(paths):
        table = read_document(path)
        tool = _configured_tool(table, path)
        if tool in tables:
            raise InputError(f"{tables[tool].place.file} and {path} both configure {tool}; give those of one run")
        tables[tool] = table
    return tables


def _configured_tool(table: Table, path: Path) -> str:
    if kind := table.entries.get("distributed_type"):
        # YAML reads an unquoted NO as false.
        if kind.value is not False and not _DISTRIBUTED_TYPE.fullmatch(kind.text):
            raise InputError(f"{kind.place}: distributed_type must be NO, MULTI_GPU, FSDP, DEEPSPEED or the like")
        return "accelerate"

    has_deepspeed_key = any(key in table.entries for key in _DEEPSPEED_KEYS)
    has_deepspeed_section = any(isinstance(table.get(key).value, Table) for key in _DEEPSPEED_SECTIONS)
    if has_deepspeed_key or has_deepspeed_section:
        return "DeepSpeed"
    raise InputError(
        f"{path} is neither an accelerate config, which has distributed_type, "
        "nor a DeepSpeed config, which has zero_optimization or a batch size"
    )
