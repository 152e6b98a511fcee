"""The two things that `ftenv smoke` tests, and what each prints."""

from dataclasses import dataclass, replace
from pathlib import Path

from ftenv.cli.output import Output
from ftenv.cli.scenarios import smoke_data, smoke_junit, watching
from ftenv.cli.validation import show_validation
from ftenv.commands.doctor.examine import Examination, examine
from ftenv.commands.smoke.causes import failure_causes
from ftenv.commands.validate_image.result import validation_data
from ftenv.core.errors import FtenvError, InputError
from ftenv.core.finding import Report
from ftenv.core.finding_data import report_data
from ftenv.core.lock import LOCK_NAME
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.core.writing import write_together
from ftenv.database.database import Database
from ftenv.readers.lockfile import read_lock
from ftenv.system.interpreters.find import active_python, venv_python
from ftenv.system.interpreters.interpreter import Interpreter, inspect_interpreter
from ftenv.system.smoke.nodes import Nodes
from ftenv.system.smoke.plan import SmokePlan, plan_for
from ftenv.system.smoke.record import record_stack
from ftenv.system.smoke.result import SmokeResult
from ftenv.system.smoke.run import run_smoke
from ftenv.system.smoke.scenarios import chosen_scenarios


@dataclass(frozen=True)
class Trial:
    output: Output
    database: Database
    scenarios: tuple[str, ...] | None
    cpu: bool
    require_gpus: int
    timeout: float
    record: Path | None
    junit: Path | None

    def of_environment(
        self, folder: Path | None, python: Path | None, nodes: Nodes, ranks: int | None, model: str | None
    ) -> int:
        output, interpreter = self.output, inspect_interpreter(python or _synced(folder))
        lock = (folder or Path()) / LOCK_NAME
        stated = read_lock(lock).request.features if lock.exists() and (folder or not python) else ()
        scenarios = self.scenarios or chosen_scenarios((), self.database.features.expand(stated))
        machine = examine(interpreter, TargetFlags(gpu="cpu" if self.cpu else None), frozenset(), self.database)
        plan = self._plan(machine, nodes, ranks)
        output.say(f"Training with {interpreter.executable} on {plan.describe()}")
        if plan.device == "cpu" and not self.cpu:
            reasons = [finding.title for finding in machine.noticed] or ["no GPU is visible"]
            output.say(f"No GPU is used: {'; '.join(reasons)}.", "yellow")
        model = str(Path(model).absolute()) if model and Path(model).is_dir() else model  # the ranks start elsewhere
        with watching(output) as watcher:
            result = run_smoke(
                interpreter, plan, self.timeout, scenarios=scenarios, model=model, keep_going=True, watcher=watcher
            )
        report = Report(failure_causes(result, machine.environment, machine.target, self.database))
        self._show(result, report)
        self._keep(interpreter, machine.target, result, result.error, report)
        output.document({**smoke_data(interpreter, result), **report_data(report)})
        return 1 if result.error else 0

    def of_image(self, name: str, python: Path | None, flags: TargetFlags) -> int:
        # Docker's client takes longer to import than most commands take to run.
        from ftenv.commands.validate_image.validator import Demands, Validator
        from ftenv.system.containers.engine import DockerEngine
        from ftenv.system.containers.names import checked_reference

        output, name = self.output, checked_reference(name, "--image")
        demands = Demands(None, flags, python.as_posix() if python else None, self.cpu, self.require_gpus)
        demands = replace(demands, timeout=self.timeout, scenarios=self.scenarios)
        with DockerEngine() as engine, output.working("Validating"):
            image = engine.obtain(name, output.progress)
            validation = Validator(engine, image, self.database, output.progress).validate(demands)
        show_validation(validation, output)
        error, training = validation.error, validation.training
        if error:
            output.say(f"FAILED: {error}", "bold red")
        else:
            output.say(f"PASSED: {name}, on {validation.trained_on}", "bold green")
        self._keep(validation.interpreter, validation.target, training, error, validation.report)
        data = smoke_data(validation.interpreter, training) if training else {}
        output.document({**data, "ok": not error, "error": error, "image": image.id, **validation_data(validation)})
        return 1 if error else 0

    def _plan(self, machine: Examination, nodes: Nodes, ranks: int | None) -> SmokePlan:
        most = plan_for(machine.target)
        if most.gpus and (ranks or 0) > most.ranks:
            raise InputError(f"--nproc-per-node is {ranks}, and this node has {most.ranks} GPU(s) to use")
        plan = replace(most, nodes=nodes, ranks=ranks or most.ranks)
        if self.require_gpus > plan.gpus:
            raise FtenvError(f"{self.require_gpus} GPU(s) are required, and {plan.gpus} can be used", machine.noticed)
        return plan

    def _show(self, result: SmokeResult, report: Report) -> None:
        outcomes = [each.outcome for each in result.scenarios]
        counts = ", ".join(
            f"{outcomes.count(name)} {name}" for name in ("failed", "passed", "skipped") if name in outcomes
        )
        self.output.report(report)
        if result.log:
            self.output.say(f"\nEach rank's log is in {result.log.parent}")
        verdict = f"on {result.plan.describe()} in {result.seconds:.0f} s ({counts})"
        if result.error:
            self.output.say(f"FAILED {verdict}: {result.error}", "bold red")
        else:
            self.output.say(f"PASSED {verdict}", "bold green")

    def _keep(
        self, interpreter: Interpreter, target: Target, result: SmokeResult | None, error: str | None, report: Report
    ) -> None:
        if self.junit:
            write_together({self.junit: smoke_junit(result, error, report.errors)})
        # A failure makes no new stack, but one that is already recorded must not hide it.
        if self.record and result and (not error or (result.failed and result.passed and self.record.exists())):
            record_stack(self.record, interpreter, result, str(target.arch), self.database)


def _synced(folder: Path | None) -> Path:
    """What `ftenv sync` made; or, away from any lock, the active environment."""
    if folder is None and not Path(LOCK_NAME).exists():
        return active_python()
    python = venv_python((folder or Path()) / ".venv")
    if not python.exists():
        raise InputError(f"there is no {python}; run `ftenv sync`, or name an environment with --python")
    return python
