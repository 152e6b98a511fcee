"""Reading the files that describe a run."""

from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.core.run.framework import FrameworkConfig
from ftenv.core.run.plan import RunPlan
from ftenv.core.run.run import Run
from ftenv.core.run.script import Script
from ftenv.core.run.setting import Table
from ftenv.database.packages import Packages
from ftenv.readers.code.files import SourceFile
from ftenv.readers.run.configs import RunConfigs
from ftenv.readers.run.deepspeed import find_named_file, named_config
from ftenv.readers.run.documents import read_document
from ftenv.readers.run.script import read_script


def read_plan(configs: RunConfigs, script: SourceFile | None, dataset_rows: int | None, packages: Packages) -> RunPlan:
    """Return the run that these files describe. A script's own settings come before a framework's file."""
    if dataset_rows is not None and dataset_rows < 0:
        raise InputError(f"--dataset-rows must be 0 or more, not {dataset_rows}")
    unread: list[NotChecked] = []
    framework = None
    if len(configs.frameworks) > 1:
        reason = f"{len(configs.frameworks)} files each describe one; name one alone with --config"
        unread.append(NotChecked("the settings of a run", reason))
    elif configs.frameworks and script is None:
        framework = configs.frameworks[0]

    launch = configs.launch
    source = read_script(script, packages) if script else Script()
    if framework:
        launch = launch or _named_launch(framework)
        source = framework.script

    deepspeed = configs.deepspeed
    if deepspeed is None:
        deepspeed, missing = named_config(launch, source)
        unread += missing

    run = Run(launch=launch, deepspeed=deepspeed, script=source, rows=dataset_rows, framework=framework)
    return RunPlan(run, tuple(unread))


def _named_launch(framework: FrameworkConfig) -> Table | None:
    name = framework.launcher.value if framework.launcher else None
    path = find_named_file(name, named_in=Path(framework.file)) if isinstance(name, str) else None
    return read_document(path) if path else None
