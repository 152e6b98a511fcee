"""Running every check of the evaluator on one environment."""

from dataclasses import replace

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, NotChecked, Report
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.judge.evaluator.bitsandbytes import check_bitsandbytes
from ftenv.judge.evaluator.companions import check_companions
from ftenv.judge.evaluator.contracts import check_contracts
from ftenv.judge.evaluator.engines import check_engines
from ftenv.judge.evaluator.features import check_features
from ftenv.judge.evaluator.gpus import check_gpus
from ftenv.judge.evaluator.host import check_host
from ftenv.judge.evaluator.libraries import check_libraries
from ftenv.judge.evaluator.partitions import joined
from ftenv.judge.evaluator.prebuilt_wheels import check_prebuilt_wheels
from ftenv.judge.evaluator.requirements import check_duplicates, check_listed_requirements, check_requirements
from ftenv.judge.evaluator.rules import check_rules
from ftenv.judge.evaluator.subject import Results, Subject
from ftenv.judge.evaluator.toolchain import check_toolchain
from ftenv.judge.evaluator.torch import check_torch
from ftenv.judge.evaluator.triton import check_triton

_CHECKS = (
    check_torch,
    check_gpus,
    check_companions,
    check_bitsandbytes,
    check_engines,
    check_prebuilt_wheels,
    check_features,
    check_rules,
    check_triton,
    check_toolchain,
    check_libraries,
    check_duplicates,
    check_requirements,
    check_listed_requirements,
    check_host,
)


def evaluate(environment: Environment, target: Target, database: Database, *, run_checks: bool = True) -> Report:
    """Return all that is wrong with the environment on the target, and all that could not be checked.

    Without `run_checks`, a run's settings are not checked against one another and the machine. Rules still see them.
    Each partition of a cluster is judged on its own.
    """
    if not target.partitions:
        return _evaluate(Subject(environment, target, database), run_checks=run_checks)
    reports = {}
    for name, node in target.nodes.items():
        reports[name] = _evaluate(Subject(environment, node, database, cluster=target), run_checks=run_checks)
    return joined(reports)


def _evaluate(subject: Subject, *, run_checks: bool) -> Report:
    environment = subject.environment
    results: list[Finding | NotChecked] = []
    if run_checks:
        results += _check_run(subject)
    results += _check_code(subject)
    for check in _CHECKS:
        results += check(subject)
    fired = {result.id for result in results if isinstance(result, Finding) and result.severity == "error"}
    results += check_contracts(subject, fired)
    if subject.is_rocm:
        results = _on_rocm(results, subject)
    return Report.of(*(_overridden(result, environment) for result in results))


def overridable(database: Database) -> set[str]:
    """Return the ids that a user may allow. Those of a torch that cannot run on the target are not among them."""
    ids = {"bitsandbytes-cuda-library-missing", "bitsandbytes-gpu-unsupported"}
    ids.update(["triton-gpu-unsupported", "triton-driver-too-old"])
    for name in (*database.packages.companions, *database.packages.compiled_on_install):
        ids.add(f"{name}-torch-mismatch")
        ids.add(f"{name}-cuda-mismatch")
    for name in database.packages.engines:
        faults = ("torch-mismatch", "cuda-mismatch", "gpu-unsupported", "driver-too-old", "glibc-too-old")
        ids.update(f"{name}-{fault}" for fault in faults)
    ids.update(f"{feature}-not-in-gpu" for feature in database.features.gpu)
    ids.update(rule.id for rule in database.rules)
    ids.update(contract.id for contract in database.contracts)
    for name in database.mined:
        ids.update([f"code-{name}", f"code-{name}-perhaps"])
    return ids


def _check_run(subject: Subject) -> Results:
    if subject.environment.run:
        from ftenv.judge.evaluator.run.checks import check_run  # most calls have no run

        yield from check_run(subject.environment.run, subject)


def _check_code(subject: Subject) -> Results:
    if subject.environment.code:
        from ftenv.judge.evaluator.code import check_code  # most calls have no code

        yield from check_code(subject.environment.code, subject)


def _on_rocm(results: list[Finding | NotChecked], subject: Subject) -> list[Finding | NotChecked]:
    from ftenv.judge.evaluator.rocm import with_rocm  # most calls are about NVIDIA's GPUs

    return with_rocm(results, subject)


def _overridden(result: Finding | NotChecked, environment: Environment) -> Finding | NotChecked:
    """Return the result, which no longer blocks if the user has allowed it."""
    if not isinstance(result, Finding) or result.id not in environment.allowed:
        return result
    severity = "warning" if result.severity == "error" else result.severity
    return replace(result, severity=severity, title=f"{result.title} (allowed)", remedies=())
