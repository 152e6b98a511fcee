"""Running the checks in order, and choosing where to train."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ftenv.commands.smoke.causes import failure_causes
from ftenv.commands.validate_image import steps
from ftenv.commands.validate_image.contents import Contents, contents_of
from ftenv.commands.validate_image.result import Outcome, Validation, ValidationStep
from ftenv.core.environment import Environment
from ftenv.core.finding import Report
from ftenv.core.lock import Lock
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import Database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.target import resolve_target
from ftenv.system.containers.engine import DockerEngine, DockerImage
from ftenv.system.containers.job import SCRATCH, Job, run_job
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.smoke.launch import LOG_NAME, command_for, settings_for
from ftenv.system.smoke.plan import SmokePlan, plan_for
from ftenv.system.smoke.rank_files import RANK_FILE_PATTERNS
from ftenv.system.smoke.result import SmokeResult
from ftenv.system.smoke.run import REQUIRED, Launcher, run_smoke
from ftenv.system.smoke.scenarios import promised_scenarios

_PORT = 29500  # the container has a network of its own


@dataclass(frozen=True)
class Demands:
    lock: Lock | None = None
    """The lock that the image was just built from. Without it, the image is anyone's, and may differ from its own."""
    flags: TargetFlags = field(default_factory=TargetFlags)
    python: str | None = None
    cpu: bool = False
    gpus: int = 0
    nvcc: bool = False
    timeout: float = 600
    scenarios: tuple[str, ...] | None = None
    """By default, those that the lock's features promise."""


@dataclass(frozen=True)
class Validator:
    engine: DockerEngine
    image: DockerImage
    database: Database
    say: Callable[[str], None]

    def validate(self, demands: Demands) -> Validation:
        self.say(f"Validating image {self.image.short_id}")
        contents = contents_of(self.engine, self.image, demands.python)
        interpreter, lock = contents.interpreter, demands.lock or contents.lock
        own = {"arch": contents.facts.arch, "glibc": contents.facts.glibc, "python": interpreter.python}
        driver = re.match(r"[0-9]{3}(\.[0-9]+){0,2}", contents.facts.driver or "")
        here = Target(contents.facts.gpus or None, driver[0] if driver else None, **own)  # type: ignore[arg-type]
        target = replace(resolve_target(demands.flags, lock.target if lock else here, self.database.hardware), **own)
        environment = dataclasses.replace(
            interpreter.environment,
            features=self.database.features.expand(lock.request.features if lock else ()),
            allowed=frozenset(lock.request.allow if lock else ()),
        )
        report = evaluate(environment, target, self.database)
        otherwise: Outcome = "failed" if demands.lock else "warned"
        done = [
            steps.packages(contents, lock, otherwise),
            steps.doctor(report, target),
            steps.torch_kernels(contents, target),
            steps.bitsandbytes_kernels(contents, target, environment.allowed),
            steps.c_compiler(contents, otherwise),
            steps.nvcc(contents, target, required=demands.nvcc),
        ]
        why_not = "--cpu was given" if demands.cpu else self._why_no_gpu(contents, environment, target, here)
        plan = plan_for(Target() if why_not else here)
        if lacking := [name for name in REQUIRED if name not in interpreter.packages]:
            step, result = ValidationStep("training", "failed", f"the image lacks {', '.join(lacking)}"), None
        elif any(step.outcome == "failed" for step in done):
            step, result = ValidationStep("training", "skipped", "an earlier check failed"), None
        elif demands.gpus > plan.gpus:
            found = why_not or f"the engine offers {plan.describe()}"
            step, result = (
                ValidationStep("training", "failed", f"{demands.gpus} GPU(s) are required, but {found}"),
                None,
            )
        else:
            self.say(f"Training on {plan.describe()}")
            scenarios = demands.scenarios or promised_scenarios(environment.features)
            result = run_smoke(interpreter, plan, demands.timeout, self._launcher(contents), scenarios=scenarios)
            step = _training(result, why_not)
        if result and result.failed:
            causes = failure_causes(result, environment, target, self.database)
            report = Report.of(*causes, *report.findings, *report.not_checked)
        return Validation(interpreter, target, (*done, step), report, result)

    def _why_no_gpu(self, contents: Contents, environment: Environment, target: Target, here: Target) -> str | None:
        if target.gpus == ():
            return "the image is for the CPU"
        if not here.gpus:
            return (
                f"the engine offers none ({contents.no_gpus_because or contents.facts.nvml_error or 'NVML lists none'})"
            )
        # A runner's GPU that is not the target's says nothing against the image.
        errors = [each for each in evaluate(environment, here, self.database).errors if each.category == "hardware"]
        return f"this machine's are not the target, and cannot run it ({errors[0].title})" if errors else None

    def _launcher(self, contents: Contents) -> Launcher:
        def launch(
            python: Interpreter, plan: SmokePlan, script: Sequence[str], out: Path, timeout: float
        ) -> int | None:
            job = Job(
                command_for(python, plan, script, _PORT),
                timeout,
                {"OMP_NUM_THREADS": "1", **settings_for(python, plan, SCRATCH)},
                gpus=plan.gpus > 0 and not contents.no_gpus_because,
                results=RANK_FILE_PATTERNS,
            )
            ran = run_job(self.engine, self.image, job, out)
            (out / LOG_NAME).write_bytes(ran.output)
            return ran.status

        return launch


def _training(result: SmokeResult, why_no_gpu: str | None) -> ValidationStep:
    if result.error:
        kept = f". Each rank's log is in {result.log.parent}" if result.log else ""
        return ValidationStep("training", "failed", f"on {result.plan.describe()}, {result.error}{kept}")
    parts = [
        f"{', '.join(result.passed)} on {result.plan.describe()}",
        *(f"skipped {each}" for each in result.skipped),
        *([f"no GPU was used, as {why_no_gpu}"] if why_no_gpu else []),
    ]
    return ValidationStep("training", "passed", "; ".join(parts))
