"""Running the steps of an image's validation in order."""

import dataclasses
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from ftenv.commands.smoke.causes import failure_causes
from ftenv.commands.validate_image import steps
from ftenv.commands.validate_image.contents import ImageContents, contents_of
from ftenv.commands.validate_image.gpus import GpuChoice, choose_gpus, nccl_variables
from ftenv.commands.validate_image.result import StepOutcome, Validation, ValidationStep
from ftenv.commands.validate_image.runtime import gpu_runtime
from ftenv.commands.validate_image.training import container_launcher, training_step, why_no_gpu
from ftenv.core.environment import Environment
from ftenv.core.finding import Report
from ftenv.core.lock import Lock
from ftenv.core.reporter import Reporter
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import Database
from ftenv.database.images import read_image_knowledge
from ftenv.database.scenarios import IN_EVERY_SCENARIO
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.target import resolve_target
from ftenv.system.containers.runner import JobRunner
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.machine.host import detect_host
from ftenv.system.machine.nvml import survey_driver
from ftenv.system.smoke.plan import SmokePlan, plan_for
from ftenv.system.smoke.result import SmokeResult
from ftenv.system.smoke.run import run_smoke
from ftenv.system.smoke.scenarios import chosen_scenarios, framework_scenarios, promised_scenarios

_DRIVER_VERSION = re.compile(r"[0-9]{3}(\.[0-9]+){0,2}")


@dataclass(frozen=True)
class Demands:
    """What an image is validated for."""

    lock: Lock | None = None
    """The lock that the image was just built from. Without it, the image is anyone's, and may differ from its own."""
    flags: TargetFlags = field(default_factory=TargetFlags)
    python: str | None = None
    """The image's interpreter, if it has none of the usual names."""
    cpu: bool = False
    """Whether to train on the CPU even if there are GPUs."""
    gpus: int = 0
    """The fewest GPUs that it must train on."""
    nvcc: bool = False
    """Whether it must have an nvcc that works."""
    timeout: float = 600
    scenarios: tuple[str, ...] | None = None
    """As `smoke --scenario` names them. By default, those of the lock's features and of the image's frameworks."""


@dataclass(frozen=True)
class Validator:
    runner: JobRunner
    database: Database
    reporter: Reporter

    def validate(self, demands: Demands) -> Validation:
        """Check the image's contents and, if they pass, train in it."""
        self.reporter.progress(f"Validating image {self.runner.name}")
        self.reporter.detail("Reading the image's packages, kernels and compilers")
        contents = contents_of(self.runner, demands.python)
        lock = demands.lock or contents.lock
        choice = choose_gpus(contents.facts.gpus, survey_driver(detect_host()).devices, os.environ)
        target = self._target(_machine(contents, choice), lock, demands.flags)
        environment = self._environment(contents.interpreter, lock)
        report = evaluate(environment, target, self.database)

        # Only an image that was just built is held to its lock, and must have a compiler.
        on_problem: StepOutcome = "failed" if demands.lock else "warned"
        checks = [
            steps.packages(contents, lock, on_problem),
            steps.doctor(report, target),
            steps.torch_kernels(contents, target),
            steps.bitsandbytes_kernels(contents, target, environment.allowed),
            steps.c_compiler(contents, on_problem),
            steps.nvcc(contents, target, self.database, required=demands.nvcc),
            gpu_runtime(contents, target, self.database, on_cpu=demands.cpu),
        ]
        for check in checks:
            self.reporter.detail(str(check))

        last_step, training = self._train(demands, contents, choice, environment, target, checks)
        self.reporter.detail(str(last_step))
        if training and training.failed:
            causes = failure_causes(training, environment, target, self.database)
            report = Report.of(*causes, *report.findings, *report.not_checked)
        return Validation(
            interpreter=contents.interpreter,
            target=target,
            steps=(*checks, last_step),
            report=report,
            training=training,
        )

    def _target(self, machine: Target, lock: Lock | None, flags: TargetFlags) -> Target:
        """Return what the image is judged for.

        The GPUs are those of the flags, else the lock's, else the engine's. The rest is the image's own.
        """
        target = resolve_target(flags, lock.target if lock else machine, self.database.hardware)
        return replace(target, arch=machine.arch, glibc=machine.glibc, python=machine.python)

    def _environment(self, interpreter: Interpreter, lock: Lock | None) -> Environment:
        """Return the image's packages, with the features that the lock asks for and the findings that it allows."""
        features = lock.request.features if lock else ()
        allowed = lock.request.allow if lock else ()
        return dataclasses.replace(
            interpreter.environment,
            features=self.database.features.expand(features),
            allowed=frozenset(allowed),
        )

    def _train(
        self,
        demands: Demands,
        contents: ImageContents,
        choice: GpuChoice,
        environment: Environment,
        target: Target,
        checks: Sequence[ValidationStep],
    ) -> tuple[ValidationStep, SmokeResult | None]:
        """Return the training step, and the result of the smoke train if it was started."""
        machine = _machine(contents, choice)
        if demands.cpu:
            cpu_reason: str | None = "--cpu was given"
        else:
            cpu_reason = why_no_gpu(contents, environment, target, machine, self.database)
        plan = plan_for(Target() if cpu_reason else machine)

        if obstacle := _obstacle(contents.interpreter, checks, demands.gpus, plan, cpu_reason):
            return obstacle, None

        self.reporter.progress(f"Training on {plan.describe()}")
        launches = self.database.launches
        frameworks = framework_scenarios(launches, contents.interpreter.packages, demands.scenarios or ())
        if demands.scenarios:
            scenarios = chosen_scenarios(demands.scenarios, (), (), frameworks)
        else:
            scenarios = (*promised_scenarios(environment.features), *frameworks)
        self.reporter.detail(f"Running the scenarios {', '.join(scenarios)}")
        nccl = nccl_variables(os.environ, read_image_knowledge(self.database.folders).nccl)
        launcher = container_launcher(self.runner, contents, {**nccl, **choice.variables})
        result = run_smoke(
            contents.interpreter, plan, demands.timeout, launcher, scenarios=scenarios, launches=launches
        )
        return training_step(result, cpu_reason), result


def _machine(contents: ImageContents, choice: GpuChoice) -> Target:
    """Return the machine as a container of the image sees it on this engine, with only the chosen GPUs."""
    facts = contents.facts
    driver = _DRIVER_VERSION.match(facts.driver or "")
    return Target(
        gpus=choice.gpus or None,
        driver=driver[0] if driver else None,
        arch=facts.arch,
        glibc=facts.glibc,
        python=contents.interpreter.python,
    )


def _obstacle(
    interpreter: Interpreter,
    checks: Sequence[ValidationStep],
    required_gpus: int,
    plan: SmokePlan,
    cpu_reason: str | None,
) -> ValidationStep | None:
    """Return a training step that says why the smoke train is not started, or None if it can be."""
    missing = [name for name in IN_EVERY_SCENARIO if name not in interpreter.packages]
    if missing:
        return ValidationStep("training", "failed", f"the image lacks {', '.join(missing)}")
    if any(check.outcome == "failed" for check in checks):
        return ValidationStep("training", "skipped", "an earlier check failed")
    if required_gpus > plan.gpus:
        reason = cpu_reason or f"it would train on {plan.describe()}"
        return ValidationStep("training", "failed", f"{required_gpus} GPU(s) are required, but {reason}")
    return None
