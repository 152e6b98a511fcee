"""What an environment is to be used for: the run that configs and a script describe, and what code and model need."""

import os
from dataclasses import dataclass, replace

from ftenv.commands.code import CodeRequest, read_needs
from ftenv.commands.doctor.request import DoctorRequest
from ftenv.core.code import CodeNeeds
from ftenv.core.environment import Environment
from ftenv.core.finding import NotChecked
from ftenv.core.run.plan import RunPlan
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.readers.code.files import SourceFile
from ftenv.readers.code.layout import absolute
from ftenv.readers.code.read import Code
from ftenv.readers.run.configs import RunConfigs, read_configs
from ftenv.readers.run.plan import read_plan


@dataclass(frozen=True)
class Work:
    run: RunPlan
    code: CodeNeeds | None

    def done_in(self, environment: Environment, target: Target, *, gpus_are_counted: bool) -> Environment:
        environment = environment.with_run(self.run, target, gpus_are_counted=gpus_are_counted)
        return environment.with_code(self.code) if self.code else environment


def read_work(request: DoctorRequest, database: Database) -> Work:
    configs = read_configs(request.configs, database.configs)
    if not (request.scripts or request.models or configs.frameworks):
        return Work(read_plan(configs, None, request.dataset_rows, database.packages), None)

    # Without a framework's file, the others are left to the run, which reads them together with the script.
    shown = configs if configs.frameworks else RunConfigs()
    read = read_needs(CodeRequest(request.scripts, request.models, configs=shown), database)
    configs = replace(configs, frameworks=read.configs.frameworks)
    candidates = (read.code.training or read.code.programs) if read.code else ()
    if configs.frameworks:  # a script that does not train is only a plugin of the framework's
        candidates = read.code.training if read.code else ()
    script = _as_named(candidates[0], request) if len(candidates) == 1 else None
    run = read_plan(configs, script, request.dataset_rows, database.packages)
    if read.code and len(read.code.training) > 1:
        run = replace(run, unread=(*run.unread, _several_runs(read.code)))
    if run.run.framework:
        implied = database.features.expand(run.features & read.needs.features)
        return Work(run, replace(read.needs, features=implied))
    if script and read.code and not configs.frameworks and not read.code.supporting and not read.code.launches:
        # The run has read all that shows a feature, and it knows the configs and the dataset besides.
        return Work(run, replace(read.needs, features=frozenset(), hinted=frozenset()))
    return Work(run, read.needs)


def _as_named(source: SourceFile, request: DoctorRequest) -> SourceFile:
    """Return the script under a name that leads to it from here, as do then those of the files that it names."""
    for path in request.scripts:
        if absolute(path) == source.path:
            return replace(source, label=str(path))
    return replace(source, label=os.path.relpath(source.path))


def _several_runs(code: Code) -> NotChecked:
    reason = f"{len(code.training)} files train, such as {code.training[0].label}; name one alone with --script"
    return NotChecked("the settings of a run", reason)
