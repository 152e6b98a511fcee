"""The two things that `ftenv smoke` tests, and what each prints."""

from dataclasses import dataclass, replace
from pathlib import Path

from ftenv import smoke
from ftenv.cli._output import Output, report_data
from ftenv.cli._scenarios import smoke_data, smoke_junit, watching
from ftenv.cli._validation import show_validation, validation_data
from ftenv.doctor import Diagnosis, examine
from ftenv.errors import FtenvError, InputError
from ftenv.knowledge import Knowledge
from ftenv.lock import LOCK_NAME, read_lock
from ftenv.machine import Interpreter, TargetFlags, active_python, inspect, venv_python
from ftenv.model import Report, Target
from ftenv.writing import write_together


@dataclass(frozen=True)
class Trial:
    output: Output
    knowledge: Knowledge
    scenarios: tuple[str, ...] | None
    cpu: bool
    require_gpus: int
    timeout: float
    record: Path | None
    junit: Path | None

    def of_environment(
        self, folder: Path | None, python: Path | None, nodes: smoke.Nodes, ranks: int | None, model: str | None
    ) -> int:
        output, interpreter = self.output, inspect(python or _synced(folder))
        lock = (folder or Path()) / LOCK_NAME
        stated = read_lock(lock).request.features if lock.exists() and (folder or not python) else ()
        scenarios = self.scenarios or smoke.chosen((), self.knowledge.features.expand(stated))
        machine = examine(interpreter, TargetFlags(gpu="cpu" if self.cpu else None), frozenset(), self.knowledge)
        plan = self._plan(machine, nodes, ranks)
        output.say(f"Training with {interpreter.executable} on {plan.describe()}")
        if plan.device == "cpu" and not self.cpu:
            reasons = [finding.title for finding in machine.noticed] or ["no GPU is visible"]
            output.say(f"No GPU is used: {'; '.join(reasons)}.", "yellow")
        model = str(Path(model).absolute()) if model and Path(model).is_dir() else model  # the ranks start elsewhere
        with watching(output) as watcher:
            result = smoke.run(
                interpreter, plan, self.timeout, scenarios=scenarios, model=model, keep_going=True, watcher=watcher
            )
        report = Report(smoke.causes(result, machine.environment, machine.target, self.knowledge))
        self._show(result, report)
        self._keep(interpreter, machine.target, result, result.error, report)
        output.document({**smoke_data(interpreter, result), **report_data(report)})
        return 1 if result.error else 0

    def of_image(self, name: str, python: Path | None, flags: TargetFlags) -> int:
        # Docker's client takes longer to import than most commands take to run.
        from ftenv.containers import Engine, checked_reference
        from ftenv.validation import Demands, Validator

        output, name = self.output, checked_reference(name, "--image")
        demands = Demands(None, flags, python.as_posix() if python else None, self.cpu, self.require_gpus)
        demands = replace(demands, timeout=self.timeout, scenarios=self.scenarios)
        with Engine() as engine, output.waiting("Validating"):
            image = engine.obtain(name, output.progress)
            validation = Validator(engine, image, self.knowledge, output.progress).validate(demands)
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

    def _plan(self, machine: Diagnosis, nodes: smoke.Nodes, ranks: int | None) -> smoke.Plan:
        most = smoke.plan_for(machine.target)
        if most.gpus and (ranks or 0) > most.ranks:
            raise InputError(f"--nproc-per-node is {ranks}, and this node has {most.ranks} GPU(s) to use")
        plan = replace(most, nodes=nodes, ranks=ranks or most.ranks)
        if self.require_gpus > plan.gpus:
            raise FtenvError(f"{self.require_gpus} GPU(s) are required, and {plan.gpus} can be used", machine.noticed)
        return plan

    def _show(self, result: smoke.Result, report: Report) -> None:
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
        self, interpreter: Interpreter, target: Target, result: smoke.Result | None, error: str | None, report: Report
    ) -> None:
        if self.junit:
            write_together({self.junit: smoke_junit(result, error, report.errors)})
        # A failure makes no new stack, but one that is already recorded must not hide it.
        if self.record and result and (not error or (result.failed and result.passed and self.record.exists())):
            smoke.record(self.record, interpreter, result, str(target.arch), self.knowledge)


def _synced(folder: Path | None) -> Path:
    """What `ftenv sync` made; or, away from any lock, the active environment."""
    if folder is None and not Path(LOCK_NAME).exists():
        return active_python()
    python = venv_python((folder or Path()) / ".venv")
    if not python.exists():
        raise InputError(f"there is no {python}; run `ftenv sync`, or name an environment with --python")
    return python
