"""Judging an environment, live or pasted."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from ftenv.commands.doctor.suppress import Applied, suppress
from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, Report
from ftenv.core.suppression import Suppression
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import Database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.fixes.wording import with_checked_fixes
from ftenv.judge.target import resolve_target
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.machine.detect import detect_machine

if TYPE_CHECKING:
    from ftenv.core.run.plan import RunPlan


@dataclass(frozen=True)
class Examination:
    environment: Environment
    target: Target
    report: Report
    executable: Path | None = None
    noticed: tuple[Finding, ...] = ()
    """The part of the report that comes from detecting the GPUs."""
    suppressions: tuple[Applied, ...] = ()
    counted: bool = True
    """False when pasted text names the GPU's model, and nothing says how many there are."""


def examine(
    interpreter: Interpreter,
    flags: TargetFlags,
    features: frozenset[str],
    database: Database,
    plan: RunPlan | None = None,
) -> Examination:
    """An installed environment, on this machine unless `flags` name other GPUs."""
    machine = detect_machine(database.hardware)
    local = structs.replace(machine.target, python=interpreter.python)
    target = resolve_target(flags, local, database.hardware)
    is_here = _is_same_machine(flags, local, target)
    environment = replace(interpreter.environment, features=features, host=machine.host if is_here else None)
    environment, report = _judge(environment, target, database, plan, counted=is_here or _counts(flags))
    noticed = machine.findings if is_here and (target.gpus or not flags.names_a_gpu) else ()
    report = Report.of(*report.findings, *noticed, *report.not_checked)
    return Examination(environment, target, report, interpreter.executable, noticed)


def examine_reports(
    texts: Mapping[str, str],
    flags: TargetFlags,
    features: frozenset[str],
    database: Database,
    plan: RunPlan | None = None,
) -> Examination:
    """Pasted texts of one environment, by their names, with `flags` over them. This machine is not consulted."""
    from ftenv.commands.doctor.reports import read_together

    pasted, remarks = read_together(texts, database)
    said, target = pasted.target, resolve_target(flags, pasted.target, database.hardware)
    is_same = _is_same_machine(flags, said, target)
    if not (said.gpus or is_same):  # the flags supply the GPUs that the text leaves out
        is_same, arch = True, target.arch if flags.arch else said.arch or target.arch
        target = structs.replace(
            target, driver=target.driver or said.driver, glibc=target.glibc or said.glibc, arch=arch
        )
    features |= database.features.expand(pasted.features)
    counted = _counts(flags) or bool(is_same and said.gpus and pasted.counted)
    verdicts = []
    for reading in pasted.readings:
        environment = replace(reading, features=features, host=pasted.host if is_same else None)
        verdicts.append(_judge(environment, target, database, plan, counted=counted))
    # The fixes are worked out for the worst reading, and every reading's findings count.
    environment, _ = max(verdicts, key=lambda verdict: len(verdict[1].errors))
    findings = [finding for _, report in verdicts for finding in report.findings]
    not_checked = [each for _, report in verdicts for each in report.not_checked]
    report = Report.of(*findings, *remarks, *not_checked, *pasted.doubts)
    return Examination(environment, target, report, counted=counted or pasted.counted or not target.gpus)


def conclude(diagnosis: Examination, suppressions: Iterable[Suppression], database: Database) -> Examination:
    """Without what is suppressed, and with checked fixes for the rest."""
    report, applied = suppress(diagnosis.report, suppressions, datetime.date.today())
    report = with_checked_fixes(report, diagnosis.environment, diagnosis.target, database)
    return replace(diagnosis, report=report, suppressions=applied)


def _is_same_machine(flags: TargetFlags, base: Target, target: Target) -> bool:
    return not flags.names_a_gpu or target.gpus in ((), base.gpus)


def _counts(flags: TargetFlags) -> bool:
    """Whether the flags say how many GPUs there are, and not only their model."""
    return bool(flags.gpus or flags.instance or "," in (flags.gpu or "") or (flags.gpu or "").lower() == "cpu")


def _judge(
    environment: Environment, target: Target, database: Database, plan: RunPlan | None, *, counted: bool
) -> tuple[Environment, Report]:
    if plan:
        environment = environment.with_run(plan, target, gpus_are_counted=counted)
    return environment, evaluate(environment, target, database)
