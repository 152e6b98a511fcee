"""The one evaluator: facts in, findings out. It does no I/O.

Every condition is true, false or unknown. What is unknown is reported as not checked, or as a
conditional warning, and never as fine.
"""

from dataclasses import replace
from typing import TypeGuard

from ftenv.check._bitsandbytes import check_bitsandbytes
from ftenv.check._companions import check_companions
from ftenv.check._contracts import check_contracts, newer_than_known
from ftenv.check._features import check_features
from ftenv.check._flash_attn import check_flash_attn
from ftenv.check._gpus import check_gpus
from ftenv.check._host import check_host, needs_nvcc
from ftenv.check._libraries import check_libraries
from ftenv.check._requirements import check_duplicates, check_requirements, is_declared
from ftenv.check._rules import check_rules, rule_finding
from ftenv.check._subject import Subject
from ftenv.check._torch import check_torch, obstacles, runnable, with_assumed_driver
from ftenv.check._triton import check_triton
from ftenv.knowledge import COMPANIONS, Knowledge
from ftenv.model import Environment, Finding, NotChecked, Report, Target

__all__ = [
    "Subject",
    "check",
    "is_declared",
    "needs_nvcc",
    "newer_than_known",
    "obstacles",
    "overridable",
    "rule_finding",
    "runnable",
    "with_assumed_driver",
]

_CHECKS = (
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


def check(environment: Environment, target: Target, knowledge: Knowledge) -> Report:
    subject = Subject(environment, target, knowledge)
    results = [result for part in _CHECKS for result in part(subject)]
    results += check_contracts(subject, told={result.id for result in results if _is_error(result)})
    return Report.of(*(_overridden(result, environment) for result in results))


def overridable(knowledge: Knowledge) -> set[str]:
    """The ids that may be allowed. A torch that cannot run on the target may not."""
    computed = {f"{name}-{part}-mismatch" for name in (*COMPANIONS, "flash-attn") for part in ("torch", "cuda")}
    computed |= {"bitsandbytes-cuda-library-missing", "bitsandbytes-gpu-unsupported"}
    computed |= {f"{feature}-not-in-gpu" for feature in knowledge.features.gpu}
    return computed | {rule.id for rule in knowledge.rules} | {contract.id for contract in knowledge.contracts}


def _is_error(result: Finding | NotChecked) -> TypeGuard[Finding]:
    return isinstance(result, Finding) and result.severity == "error"


def _overridden(result: Finding | NotChecked, environment: Environment) -> Finding | NotChecked:
    if not isinstance(result, Finding) or result.id not in environment.allowed:
        return result
    severity = "warning" if result.severity == "error" else result.severity
    return replace(result, severity=severity, title=f"{result.title} (allowed)", remedies=())
