"""The one evaluator: facts in, findings out. It does no I/O.

Every condition is true, false or unknown. What is unknown is reported as not checked, or as a
conditional warning, and never as fine.
"""

from dataclasses import replace
from typing import TypeGuard

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, NotChecked, Report
from ftenv.core.target import Target
from ftenv.database.builds import COMPANIONS
from ftenv.database.database import Database
from ftenv.judge.evaluator.bitsandbytes import check_bitsandbytes
from ftenv.judge.evaluator.companions import check_companions
from ftenv.judge.evaluator.contracts import check_contracts
from ftenv.judge.evaluator.features import check_features
from ftenv.judge.evaluator.flash_attn import check_flash_attn
from ftenv.judge.evaluator.gpus import check_gpus
from ftenv.judge.evaluator.host import check_host
from ftenv.judge.evaluator.libraries import check_libraries
from ftenv.judge.evaluator.requirements import check_duplicates, check_requirements
from ftenv.judge.evaluator.rules import check_rules
from ftenv.judge.evaluator.subject import Results, Subject
from ftenv.judge.evaluator.torch import check_torch
from ftenv.judge.evaluator.triton import check_triton


def _check_run(subject: Subject) -> Results:
    if subject.environment.run:
        from ftenv.judge.evaluator.run.checks import check_run  # most calls have no run

        yield from check_run(subject.environment.run, subject)


_CHECKS = (
    _check_run,
    check_torch,
    check_gpus,
    check_companions,
    check_bitsandbytes,
    check_flash_attn,
    check_features,
    check_rules,
    check_triton,
    check_libraries,
    check_duplicates,
    check_requirements,
    check_host,
)


def evaluate(environment: Environment, target: Target, database: Database) -> Report:
    subject = Subject(environment, target, database)
    results = [result for part in _CHECKS for result in part(subject)]
    results += check_contracts(subject, told={result.id for result in results if _is_error(result)})
    return Report.of(*(_overridden(result, environment) for result in results))


def overridable(database: Database) -> set[str]:
    """The ids that may be allowed. A torch that cannot run on the target may not."""
    computed = {f"{name}-{part}-mismatch" for name in (*COMPANIONS, "flash-attn") for part in ("torch", "cuda")}
    computed |= {"bitsandbytes-cuda-library-missing", "bitsandbytes-gpu-unsupported"}
    computed |= {f"{feature}-not-in-gpu" for feature in database.features.gpu}
    return computed | {rule.id for rule in database.rules} | {contract.id for contract in database.contracts}


def _is_error(result: Finding | NotChecked) -> TypeGuard[Finding]:
    return isinstance(result, Finding) and result.severity == "error"


def _overridden(result: Finding | NotChecked, environment: Environment) -> Finding | NotChecked:
    if not isinstance(result, Finding) or result.id not in environment.allowed:
        return result
    severity = "warning" if result.severity == "error" else result.severity
    return replace(result, severity=severity, title=f"{result.title} (allowed)", remedies=())
